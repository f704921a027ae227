"""Operators that crash, keep restarting, cannot start, or lack a right or a type."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.controllers import operators
from kdoctor.checks.controllers.blocked.nodes import stranded_on
from kdoctor.checks.controllers.setbacks import setback_of
from kdoctor.checks.controllers.stopped import stopped_operators
from kdoctor.checks.controllers.suspects import lost_inputs, suspects
from kdoctor.facts.workloads.health import CRASHES, Failure, failure_of, other_trouble, why_down
from kdoctor.facts.workloads.logs import live_pods
from kdoctor.facts.workloads.own_pods import is_ready
from kdoctor.facts.workloads.starting import besides, why_not_started
from kdoctor.facts.workloads.turnover import turnover
from kdoctor.facts.workloads.unserved import watched_by_role
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO, Workload
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Severity, Untested
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of, where
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import pod_set_queries

CODES = {
    "controller-api-missing": Code(
        "A controller's log or termination message names a kind or an API version, and the server "
        "does not serve it.",
        "Apply the CRDs of the controller's own version. Helm never installs or upgrades those in "
        "a chart's crds/ folder after the first install.",
    ),
    "controller-api-suspected": Code(
        "A controller crashes, its log could not be read, and its role lets it watch types that "
        "the server does not serve. Roles often name optional types, so this is only a hint.",
        "Read the logs of the crashed container. If they name one of those types, apply its CRD.",
    ),
    "controller-forbidden": Code(
        "An operator's log says that the server denied it a request, and RBAC still denies it. "
        "It is a warning if the operator is ready, and may well do without that right; and info "
        "if it has also stopped asking, or does not log that as an error.",
        "Restore the role or the binding, or grant the rule that the finding gives.",
    ),
    "controller-crashing": Code(
        "A container of an operator crashes, or is ready only between one restart and the next.",
        "Fix the error at the end of the crashed container's log.",
    ),
    "controller-failing": Code(
        "An operator runs, but keeps failing at an object or at a connection, and nothing shows "
        "that it has succeeded since. It is info if the error blames the object itself.",
        "Fix what its log says. The operator then tries again by itself.",
    ),
    "controller-not-ready": Code(
        "A pod of an operator cannot be created, scheduled or started, or does not become ready, "
        "or the kubelet keeps evicting or rejecting its pods. "
        "It is a warning while a replica is ready, as when a running pod's Secret has gone; and "
        "if it is scaled to zero while new objects wait for it.",
        "Fix what the finding names, such as a missing Secret or an image that cannot be pulled.",
    ),
}
_MOST_WORKLOADS = 60  # whose logs are read


def findings(snapshot: Snapshot) -> list[Finding | Untested]:
    examined = suspects(snapshot)
    controllers = where(lambda each: _is_a_controller(snapshot, each), examined)
    own = (_examine(snapshot, each, n < _MOST_WORKLOADS) for n, each in enumerate(controllers))
    others = (_of_another(snapshot, each) for each in examined if each not in controllers)
    found: list[Finding | Untested] = all_of([*own, *others])
    failing = {e.object for e in found if not (isinstance(e, Finding) and _gives_way(e))}
    # Before an upgrade that is an error, which is reported for every workload.
    is_told = snapshot.options.change.target_minor and "upgrade" not in snapshot.options.skip
    for workload, cause in lost_inputs(snapshot):
        if workload.ref not in failing and not is_told:
            doomed = replace(cause, says=f"runs, but cannot start again: {cause.says}")
            found = [each for each in found if each.object != workload.ref]
            found.append(_finding("controller-not-ready", "warning", workload.ref, doomed))
    for workload, cause in stopped_operators(snapshot):
        found.append(_finding("controller-not-ready", "warning", workload.ref, cause))
    if beyond := [each.ref for each in controllers[_MOST_WORKLOADS:]]:
        found.append(Untested(None, "limit", f"the logs of {some(beyond)}; narrow it with -n."))
    return found


def _gives_way(finding: Finding) -> bool:
    """A node that is down may be no alarm, so it must not hide a fault of the operator's own."""
    return finding.severity == "info" or "nodes" in finding.details


def _is_a_controller(snapshot: Snapshot, workload: Workload) -> bool:
    """The subject of `why` is examined as one."""
    subject = snapshot.options.inquiry.subject
    if operators.is_operator(snapshot, workload) or (subject and subject.key == workload.ref.key):
        return True
    return operators.handles_a_finalizer(snapshot, workload)


def _of_another(snapshot: Snapshot, workload: Workload) -> Iterator[Finding]:
    """Whatever crashes for want of a kind is a controller, though no role shows it."""
    failure = failure_of(snapshot, workload.ref, False)
    if failure and failure.lack and not failure.lack.is_a_right:
        yield _of_failure(workload, failure)


def _examine(snapshot: Snapshot, workload: Workload, with_logs: bool) -> Iterator[Finding]:
    ref = workload.ref
    failure = failure_of(snapshot, ref, with_logs)
    # A denial that it may live with must not hide what does fail.
    is_minor = failure and failure.may_be_harmless and failure.lack and failure.lack.gets_by
    setback = setback_of(snapshot, workload) if with_logs and (is_minor or not failure) else None
    if failure and not (setback and setback[0] == "warning"):
        watched = [] if failure.is_explained else watched_by_role(snapshot, workload.identity)
        yield _suspected(ref, failure, watched) if watched else _of_failure(workload, failure)
        is_short = _why_short_of_pods(snapshot, workload)
        if is_short and (others := other_trouble(snapshot, ref, failure, workload.ready)):
            cause = besides(others[0].cause, others[1:])
            yield _not_ready(snapshot, workload, cause, cause)
    elif (start := _why_short_of_pods(snapshot, workload)) and _is_overdue(snapshot, ref, start):
        cause = why_down(snapshot, ref) if with_logs else start
        # A node may come back by itself, and that setback stays.
        if stranded_on(snapshot, ref) and workload.ready and setback and setback[0] == "warning":
            yield _finding("controller-failing", setback[0], ref, setback[1])
        else:
            yield _not_ready(snapshot, workload, start, cause)
    elif setback:
        yield _finding("controller-failing", setback[0], ref, setback[1])


def _not_ready(snapshot: Snapshot, workload: Workload, start: Cause, cause: Cause) -> Finding:
    ref = workload.ref
    severity: Severity = "warning" if workload.ready or _is_new(snapshot, ref, start) else "error"
    details = {"nodes": down} if (down := stranded_on(snapshot, ref)) else {}
    cause = replace(cause, says=cause.says.removeprefix(f"{ref} "))
    return _finding("controller-not-ready", severity, ref, cause, **details)


def _why_short_of_pods(snapshot: Snapshot, workload: Workload) -> Cause | None:
    """The answer takes Events and ReplicaSets, which a healthy operator is spared."""
    pods = live_pods(snapshot, workload.ref)
    has_them_all = pods and not workload.wants_more_than(len(pods)) and all(map(is_ready, pods))
    if workload.state == SCALED_TO_ZERO:  # an evicted pod outlasts that
        return None
    is_well = has_them_all and not turnover(snapshot, workload.ref)
    return None if is_well else why_not_started(snapshot, workload.ref)


def _is_overdue(snapshot: Snapshot, ref: ObjectRef, start: Cause) -> bool:
    """A new pod takes a while to pass its probes."""
    pods = [pod for pod in live_pods(snapshot, ref) if not is_ready(pod)]
    ages = [snapshot.age_of(pod.metadata) for pod in pods]
    return start.is_fault or any(age >= snapshot.options.stuck_after for age in ages)


def _is_new(snapshot: Snapshot, ref: ObjectRef, start: Cause) -> bool:
    """Just after an install, a Secret may still be on its way, as a certificate's often is."""
    if not any(each.object.kind in ("Secret", "ConfigMap") for each in start.blocked_by):
        return False
    query = pod_set_queries(snapshot.options.namespace, operators.PURPOSE).get(ref.key[:2])
    sets = snapshot.objects(query) if query else ()
    births = (e.metadata.creation_timestamp for e in sets if e.ref(*ref.key[:2]).key == ref.key)
    return any(each and snapshot.age(each) < snapshot.options.stuck_after for each in births)


def _of_failure(workload: Workload, failure: Failure) -> Finding:
    ref = workload.ref
    if lack := failure.lack:
        code = "controller-forbidden" if lack.is_a_right else "controller-api-missing"
        works = workload.ready and failure.may_be_harmless
        mild: Severity = "info" if lack.gets_by else "warning"
        return _finding(code, mild if works else "error", ref, failure.cause, **lack.details)
    severity: Severity = "warning" if failure.shows_as == "restarts" else "error"
    return _finding("controller-crashing", severity, ref, failure.cause)


def _suspected(ref: ObjectRef, failure: Failure, watched: list[str]) -> Finding:
    says = f"{failure.cause.says}, and its role names {some(watched)}, which is not served"
    summary = "See whether its log names one of these types; if so, apply that CRD"
    advice = tuple(Advice(summary, each.command) for each in failure.cause.advice)
    cause = replace(failure.cause, says=says, advice=advice)
    return _finding("controller-api-suspected", "warning", ref, cause, apis=watched)


def _finding(
    code: str, severity: Severity, ref: ObjectRef, cause: Cause, **details: object
) -> Finding:
    is_single = len(cause.advice) == 1
    return Finding(
        code=code,
        severity=severity,
        harm="component",
        object=ref,
        part=CRASHES,
        message=f"{ref} {cause.says}.",
        evidence=cause.evidence,
        details={**details, "cause": cause.says},
        blocked_by=cause.blocked_by,
        advice=() if is_single else cause.advice,
        fix=cause.manual_fix() if is_single else None,
    )
