"""Would the server admit each workload's pod today? The running ones passed older rules."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from kdoctor.checks.upgrade.gates import pod_gates
from kdoctor.checks.upgrade.returning import pod_security, quotas
from kdoctor.checks.upgrade.returning.inputs import lacks_a_class_or_account
from kdoctor.checks.upgrade.returning.successors import (
    keeps_its_revision,
    next_spec,
    replaced,
)
from kdoctor.checks.upgrade.sampling import THE_REST, unlike_first
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.facts.admission.records import last_written
from kdoctor.facts.workloads.drained import Replicas, draining
from kdoctor.facts.workloads.pod_creation import explained
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Due, Finding, Result, Severity, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Fetch, Replacement, Replacements
from kdoctor.model.refs import minor_of, namespace_ref
from kdoctor.model.refusal import DryRunResult, asked_of_a_quota
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import count, some
from kdoctor.resources.drains import QUOTAS, names_of
from kdoctor.resources.pod_gates import GATES

CODES = {
    "pod-not-admitted": Code(
        "The workload's pods run, but the server would refuse a new one: because of Pod Security, "
        "a policy, a webhook, a LimitRange or a quota. It is a warning if no dry run confirms it, "
        "or if the refusal may be meant only for you and not for the controller.",
        "Change the pod's template or the rule before the drain.",
    ),
}
_LIMIT_RANGES = names_of("limitranges")
INPUTS: tuple[Fetch, ...] = (QUOTAS, _LIMIT_RANGES, *GATES)
_ALL_UP_TO = 300  # workloads. Of more, only a sample is tried, since each takes 10 ms of CPU.
_SAMPLE, _SECONDS = 150, 20
_IN_A_DRAIN = 1000, 60  # likewise
_WITH_TEMPLATES = {
    *(("apps", kind) for kind in ("ReplicaSet", "StatefulSet", "DaemonSet")),
    *(("batch", "Job"), ("", "ReplicationController")),
}
_BEYOND_THE_LIMIT = DryRunResult("untested", THE_REST)


def run(snapshot: Snapshot) -> Iterator[Result]:
    workloads = replaced(snapshot)
    trials = _trials(snapshot)
    tried = [(each, _trial_of(snapshot, each, trials)) for each in workloads]
    yield from all_of(_judged(snapshot, *pair) for pair in tried)
    untried = (pair for pair in tried if pair[1].outcome in ("forbidden", "untested"))
    for (reason, why), pairs in grouped(untried, lambda e: (e[1].outcome, e[1].message)).items():
        refs = list(dict.fromkeys(each.ref for each, _ in pairs))
        which = str(refs[0]) if len(refs) == 1 else count(len(refs), "workload")
        why = "a dry run needs the right to create pods" if reason == "forbidden" else why
        yield Untested(None, reason, f"whether the server admits new pods of {which} ({why}).")
    by_user = [each.name for each in pod_gates(snapshot, "CREATE") if each.asks_who]
    if by_user and any(trial.outcome == "accepted" for _, trial in tried):
        says = f"whether {some(by_user)} admits a pod from its controller (it looks at the user)."
        yield Untested(None, "untested", says, minor=True)


def _trials(snapshot: Snapshot) -> dict[str, DryRunResult] | None:
    if not (workloads := replaced(snapshot)):
        return {}
    most = len(workloads) if len(workloads) <= _ALL_UP_TO else _SAMPLE
    most, seconds = _IN_A_DRAIN if draining(snapshot) else (most, _SECONDS)
    query = Replacements((), seconds)
    if not snapshot.asked(query):
        likeliest = sorted(unlike_first(snapshot, workloads), key=lambda e: _rank(snapshot, e))
        query = replace(query, wanted=tuple(_wanted(snapshot, e) for e in likeliest[:most]))
    found: dict[str, DryRunResult] | None = snapshot.answer(query).value
    return found


def _rank(snapshot: Snapshot, each: Replicas) -> tuple[bool, bool]:
    """What seems to break a rule, and then what is older than a rule of its namespace."""
    born = max(pod.metadata.creation_timestamp or snapshot.now for pod in each.everywhere)
    ruled = _last_rules(snapshot).get(each.ref.namespace)
    return not _by_reading(snapshot, each), not (ruled and born <= ruled)


@derived
def _last_rules(snapshot: Snapshot) -> dict[str | None, datetime]:
    rules = (each.metadata for query in (QUOTAS, _LIMIT_RANGES) for each in snapshot.objects(query))
    times = ((meta.namespace, last_written(meta) or snapshot.now) for meta in rules)
    return dict(sorted(times, key=lambda each: each[1]))


def _wanted(snapshot: Snapshot, each: Replicas) -> Replacement:
    has_template = each.controller and each.controller.key[:2] in _WITH_TEMPLATES
    is_current = has_template and not keeps_its_revision(snapshot, each.pod)
    return Replacement(each.pod.object, each.controller if is_current else None)


def _trial_of(
    snapshot: Snapshot, each: Replicas, trials: dict[str, DryRunResult] | None
) -> DryRunResult:
    if trials is None:
        return DryRunResult("untested", "no dry run could be made")
    wanted = _wanted(snapshot, each)
    trial = trials.get(wanted.key, _BEYOND_THE_LIMIT)
    if wanted.template is None and trial.refusal.by == "server" and trial.refusal.has("invalid"):
        # A webhook has probably injected its container a second time.
        return DryRunResult("untested", "an operator makes the pod, and a copy is not valid")
    return trial


def _judged(snapshot: Snapshot, each: Replicas, trial: DryRunResult) -> Iterator[Finding]:
    if trial.outcome == "refused":
        if found := _refused(snapshot, each, trial):
            yield found
            return
    elif trial.outcome != "accepted" and (cause := _by_reading(snapshot, each)):
        unsure = "no dry run confirms it, and the server may exempt the pod or change it first"
        yield _finding(each, "warning", "probably cannot", cause, unsure)
        return
    yield from _by_the_target(snapshot, each)


def _refused(snapshot: Snapshot, each: Replicas, trial: DryRunResult) -> Finding | None:
    refusal = trial.refusal
    if refusal.by == "server" and refusal.missing and lacks_a_class_or_account(snapshot, each):
        return None  # which is reported also without a dry run
    asked = asked_of_a_quota(trial.message) if refusal.has("quota") else {}
    if asked and quotas.fits_once_evicted(each.pod, asked):
        other = quotas.overdrawn(snapshot, each.pod)  # the server names only the first
        return _finding(each, "error", "cannot", other) if other else None
    cause = explained(snapshot, each.ref, trial.message, refusal)
    hooks = (hook for hook in admission_webhooks(snapshot) if hook.webhook.name == refusal.webhook)
    if refusal.by == "failed-call":
        cause = replace(cause, blocked_by=tuple(hook.blocker for hook in hooks))
    if refusal.by not in ("webhook", "policy"):
        return _finding(each, "error", "cannot", cause)
    as_you = "the dry run was made as you, and not as the controller"
    if any(e.name == refusal.name and e.asks_who for e in pod_gates(snapshot, "CREATE")):
        doubt = f"{as_you}, and {refusal.name} looks at the user"
        return _finding(each, "warning", "may not be able to", cause, doubt)
    if _wanted(snapshot, each).template is None:
        doubt = f"{as_you}, on a copy of {each.pod.object}"
        return _finding(each, "warning", "may not be able to", cause, doubt)
    return _finding(each, "error", "cannot", cause, *([as_you] if refusal.webhook else []))


def _by_reading(snapshot: Snapshot, each: Replicas) -> Cause | None:
    home = each.ref.namespace
    if broken := _violations(snapshot, each, minor_of(snapshot.cluster.version) or 0):
        level = pod_security.level_in(snapshot, home)
        says = f"its namespace enforces Pod Security's {level} level, which forbids {some(broken)}"
        cure = "Make the pod's template meet that level"
        return Cause(says, (Advice(cure, snapshot.options.kubectl("describe", each.ref)),))
    return quotas.overdrawn(snapshot, each.pod)


def _violations(snapshot: Snapshot, each: Replicas, minor: int) -> list[str]:
    spec = next_spec(snapshot, each.pod)
    return pod_security.violations(snapshot, each.ref.namespace, spec, minor)


def _by_the_target(snapshot: Snapshot, each: Replicas) -> Iterator[Finding]:
    """A namespace that names no version of the standards gets those of the server."""
    now, target = minor_of(snapshot.cluster.version) or 0, snapshot.options.change.target_minor
    for minor in range(now + 1, (target or 0) + 1):
        if broken := _violations(snapshot, each, minor):
            if _violations(snapshot, each, now):
                return  # and yet it is admitted, so it is exempt
            home = namespace_ref(each.ref.namespace or "")
            pin = "label", home, "--overwrite", f"{pod_security.VERSION}=v1.{minor - 1}"
            cure = f"Change the pod's template, or keep {home} at the rules of 1.{minor - 1}"
            says = f"Pod Security in {home} will forbid {some(broken)}"
            cause = Cause(says, (Advice(cure, snapshot.options.kubectl(*pin)),))
            yield _finding(each, "error", f"from 1.{minor} on cannot", cause, due=minor)
            return


def _finding(
    each: Replicas, severity: Severity, cannot: str, cause: Cause, *evidence: str, due: int = 0
) -> Finding:
    what = "start a pod on a new node" if each.stays else "replace a pod that is evicted"
    return Finding(
        code="pod-not-admitted",
        severity=severity,
        object=each.ref,
        message=f"{each.ref} {cannot} {what}: {cause.says}.",
        evidence=(*cause.evidence, *evidence),
        details=cause.details,
        blocked_by=cause.blocked_by,
        fix=cause.manual_fix(),
        schedule=(Due(due),) if due else (),
    )
