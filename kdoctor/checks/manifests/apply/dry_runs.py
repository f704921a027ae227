"""What the server says to each manifest, in a dry run."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.apply.appliers import conflict
from kdoctor.checks.manifests.apply.cures import cure_for
from kdoctor.checks.manifests.apply.fields_at_fault import with_its_fields
from kdoctor.checks.manifests.apply.obstacles import dropped_stored_versions, worth_a_dry_run
from kdoctor.checks.manifests.apply.submissions import Waived, submissions, unknown_fields
from kdoctor.checks.manifests.apply.trials import (
    drops_fields,
    is_invalid,
    passes,
    trials_in_place,
    trials_of,
    with_true_warnings,
)
from kdoctor.checks.manifests.crds.crd_schemas import static_errors
from kdoctor.checks.manifests.input.incoming import incoming, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.checks.manifests.replay import rehearsed
from kdoctor.checks.manifests.validation.without_dry_run import Reading, loss_of_fields, reading
from kdoctor.facts.admission.matching import admission_webhooks, selects_labelled_namespace
from kdoctor.facts.admission.refusals import Refuser, refuser
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.json_fields import show_path
from kdoctor.model.operations import Json
from kdoctor.model.refs import Key, namespace_ref
from kdoctor.model.refusal import DryRunResult, Fault, Refusal, own_words
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.namespaces import is_missing, namespaces_by_name

CODES = {
    "manifest-rejected": Code(
        "The API server, a webhook or an admission policy rejects the manifest.",
        "Correct the manifest. The evidence quotes the reason.",
    ),
    "manifest-server-warning": Code(
        "The server accepts the manifest with a warning: for a deprecated field, say, or for pods "
        "that their namespace's Pod Security level will refuse.",
        "Change the manifest as the warning says.",
    ),
    "manifest-untested": Code(
        "The manifest got no dry run, because you may not apply it or a snapshot is read. It was "
        "tested against the server's schema and the live object's immutable fields instead. This "
        "is a warning if one of those could not be read.",
        "Run the check against the cluster, with the right to apply the manifests, or add "
        "--rehearse.",
    ),
    "manifest-not-tried": Code(
        "The object needs something that the manifests create or change, such as its CRD, so the "
        "server cannot judge it yet.",
        "Nothing. To have it judged, add --rehearse, or apply CRDs and namespaces first.",
    ),
}
_Gap = tuple[str, Severity, str]  # a code, and what to say
_PREAMBLE = re.compile(r"failed to create typed patch object( \(.*?\))?: ")


def run(snapshot: Snapshot) -> Iterator[Finding]:
    unjudged: dict[_Gap, list[Incoming]] = {}
    judged = for_each(lambda item: (item, _judged(snapshot, item)), worth_a_dry_run(snapshot))
    for item, (findings, gap) in judged:
        yield from findings
        if gap:
            unjudged.setdefault(gap, []).append(item)
    yield from (
        _summary(code, severity, those, says) for (code, severity, says), those in unjudged.items()
    )


def _judged(snapshot: Snapshot, item: Incoming) -> tuple[list[Finding], _Gap | None]:
    trials = trials_of(snapshot, item)
    is_refused = trials and trials[0].outcome == "refused"
    if trials and passes(trials[-1]):
        return list(_warnings(snapshot, item, trials[-1])), None
    if is_refused and (rejection := _rejection(snapshot, item, trials)):
        return [rejection, *_behind(snapshot, item, trials[0], ())], None
    if errors := list(static_errors(snapshot, item)):
        fix = cure_for(snapshot, item, errors[0])
        return [
            item.finding("manifest-rejected", "error", "would be rejected", *errors, fix=fix)
        ], None
    read = Reading([]) if is_refused else _reading(snapshot, item)
    unanswered = None if is_refused else next(iter(trials), None)
    return read.findings, None if read.findings else _gap(snapshot, item, unanswered, read.lacks)


def _behind(
    snapshot: Snapshot, item: Incoming, refused: DryRunResult, waived: Waived
) -> Iterator[Finding]:
    """The server stops at its first objection, and a baseline may excuse that one."""
    fault: Fault = "conflict" if refused.refusal.has("conflict") else "unknown-field"
    if fault in waived or not refused.refusal.has(fault):
        return
    waived = (*waived, fault)
    trials = trials_of(snapshot, item, waived)
    if not trials or passes(trials[-1]):
        return
    is_another = trials[0].outcome == "refused" and not trials[0].refusal.has(*waived)
    if is_another and (rejection := _rejection(snapshot, item, trials, waived)):
        yield rejection
        yield from _behind(snapshot, item, trials[0], waived)


def _reading(snapshot: Snapshot, item: Incoming) -> Reading:
    """A rehearsal has the last word on a new object."""
    is_rehearsed = item.ref.key in _rehearsed_keys(snapshot) and not is_update(snapshot, item)
    if snapshot.options.change.offline or is_rehearsed:
        return Reading([])
    return reading(snapshot, item)


def _gap(
    snapshot: Snapshot, item: Incoming, unanswered: DryRunResult | None, lacks: str
) -> _Gap | None:
    """What is to be said of a manifest that the cluster has not judged."""
    change = snapshot.options.change
    if item.ref.key in _rehearsed_keys(snapshot):
        says = "could be rehearsed only as new, so the rules for an update are not all tested"
        return ("manifest-untested", "info", says) if is_update(snapshot, item) else None
    if unanswered:
        is_forbidden = unanswered.outcome == "forbidden"
        why = "you lack the right to apply them" if is_forbidden else unanswered.message
        if lacks:
            says = f"got no dry run ({why}), and could not be held against {lacks}"
            return "manifest-untested", "warning", says
        says = f"passed the server's schemas and immutable fields, but got no dry run: {why}"
        return "manifest-untested", "info", says
    says = "cannot get a dry run until other manifests, such as CRDs, are applied"
    return None if change.offline and not change.rehearse else ("manifest-not-tried", "info", says)


def is_judged(snapshot: Snapshot, item: Incoming) -> bool:
    """Whether the cluster has answered for it, or it has a finding even without that."""
    if item.ref.key not in _keys_worth_a_dry_run(snapshot):
        return True
    answered = any(each.outcome in ("accepted", "refused") for each in trials_of(snapshot, item))
    return answered or any(static_errors(snapshot, item)) or _reading(snapshot, item).refuses


def why_not_in_place(snapshot: Snapshot, item: Incoming) -> str:
    """The server's reason, or kdoctor's, if the change would be refused as invalid."""
    if item.ref.key not in _keys_worth_a_dry_run(snapshot) or not is_update(snapshot, item):
        return ""
    if dropped := dropped_stored_versions(snapshot, item):
        return f"it drops {some(dropped)}, which status.storedVersions still lists"
    trials = trials_in_place(snapshot, item)
    if any(each.outcome in ("accepted", "refused") for each in trials):
        return _PREAMBLE.sub("", trials[0].message) if is_invalid(trials) else ""
    return next(static_errors(snapshot, item), "") or _reading(snapshot, item).invalid


@derived
def _keys_worth_a_dry_run(snapshot: Snapshot) -> set[Key]:
    return {each.ref.key for each in worth_a_dry_run(snapshot)}


@derived
def _rehearsed_keys(snapshot: Snapshot) -> set[Key]:
    rehearsal = rehearsed(snapshot)
    return {each.ref.key for each in rehearsal.objects if each.is_tried} if rehearsal else set()


def _warnings(snapshot: Snapshot, item: Incoming, passed: DryRunResult) -> Iterator[Finding]:
    trial = with_true_warnings(snapshot, item, passed)
    if drops_fields(snapshot, item):
        yield replace(
            loss_of_fields(snapshot, item, unknown_fields(snapshot, item)), part="unknown"
        )
    for number, said in enumerate(trial.warnings):
        if not _is_moot(snapshot, item, trial.warned_of[number]):
            says = f"gets a warning from the server: {quoted(said)}"
            more = {"part": f"warning:{number}", "details": {"cause": said}}
            is_advice = not trial.warned_of[number].has("pod-security", "unknown-field")
            yield item.finding("manifest-server-warning", "warning", says, minor=is_advice, **more)


def _rejection(
    snapshot: Snapshot, item: Incoming, trials: list[DryRunResult], waived: Waived = ()
) -> Finding | None:
    """None if the refusal may not hold once the other manifests are applied."""
    first = trials[0]
    if item.resource is None:
        return None
    if first.refusal.has("conflict"):
        return conflict(snapshot, item, first)
    who = refuser(snapshot, submissions(snapshot, item, waived)[0], item.resource)
    if not who.dead and (
        _lacks_another_manifest(snapshot, first) or _is_moot(snapshot, item, first.refusal)
    ):
        return None
    if is_missing(snapshot, item.ref.namespace) and not _applies_to_new_namespace(
        snapshot, item, first, who
    ):
        return None
    code = "manifest-dead-webhook" if who.dead else "manifest-rejected"
    reasons, refusal = [first.message], first.refusal
    # The apply's reason may be an artefact of merging, with the true one in the replacement's.
    differs = trials[-1].outcome == "refused" and trials[-1].message != first.message
    if differs and not first.refusal.has("unchangeable"):
        refusal = replace(refusal, faults=refusal.faults + trials[-1].refusal.faults)
        reasons.append(f"as a replacement: {trials[-1].message}")
    reasons = [_PREAMBLE.sub("", reason) for reason in reasons]
    finding = item.finding(code, "error", f"would be rejected by {who.name}", *reasons)
    if who.dead:
        return replace(finding, blocked_by=(who.blocker,) if who.blocker else ())
    # A webhook or a policy that says the same of many objects is one cause.
    said = own_words(first.message)
    details: Json = {"cause": f"{who.name} denied the request: {said}"} if who.blocker else {}
    if fields := first.refusal.fields:  # all of them, while the message may be cut short
        details["faults"] = [f"{path}: {problem}" for path, problem in fields]
    if first.refusal.has("unknown-field"):  # an apply names only the first
        details["fields"] = list(map(show_path, unknown_fields(snapshot, item)))
    finding = replace(finding, details=details, fix=cure_for(snapshot, item, refusal, who))
    return with_its_fields(snapshot, item, finding, refusal) if not who.blocker else finding


def _is_moot(snapshot: Snapshot, item: Incoming, said: Refusal) -> bool:
    """Whether it is about a Pod Security level that the manifests set or change."""
    name, level = item.ref.namespace, "pod-security.kubernetes.io/enforce"
    new = incoming_by_key(snapshot).get(namespace_ref(name or "").key)
    old = namespaces_by_name(snapshot).get(name)
    changes = new and (
        not old or new.marks.get(level) not in (None, old.metadata.labels.get(level))
    )
    return said.has("pod-security") and bool(changes)


def _lacks_another_manifest(snapshot: Snapshot, trial: DryRunResult) -> bool:
    return any(
        name == other.ref.name and type_name.lower().startswith(other.ref.kind.lower())
        for type_name, name in trial.refusal.missing
        for other in incoming(snapshot)
    )


def _applies_to_new_namespace(
    snapshot: Snapshot, item: Incoming, trial: DryRunResult, who: Refuser
) -> bool:
    """Whether a refusal in the stand-in namespace says anything about the one to be created."""
    name = item.ref.namespace or ""
    namespace = incoming_by_key(snapshot).get(namespace_ref(name).key)
    labels = namespace.manifest.marks("labels") if namespace else {}
    for hook in admission_webhooks(snapshot):
        if who.dead and hook.blocker == who.blocker:
            return selects_labelled_namespace(hook.webhook, name, labels)
    return not who.blocker and trial.status not in (403, 404)  # else a policy or a quota


def _summary(code: str, severity: Severity, items: list[Incoming], says: str) -> Finding:
    finding = items[0].finding(code, severity, says, some(item.ref for item in items))
    return replace(finding, message=f"{count(len(items), 'manifest')} {says}.")
