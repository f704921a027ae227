"""What the server says to each manifest, in a dry run."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.analysis.admission.refusals import Refuser, refuser, timed_out
from kdoctor.analysis.changes.crd_changes import crd_changes
from kdoctor.analysis.changes.cures import HOLDS_DATA, IMMUTABLE, cure_for
from kdoctor.analysis.changes.incoming import applier_of, incoming, incoming_by_key
from kdoctor.analysis.changes.placing import Incoming
from kdoctor.analysis.changes.submissions import submission, submissions
from kdoctor.checks.manifests.appliers import conflict, is_conflict
from kdoctor.checks.manifests.crd_schemas import static_errors
from kdoctor.checks.manifests.obstacles import worth_a_dry_run
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.queries import DryRunResult
from kdoctor.model.refs import Resource, namespace_ref
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.namespaces import is_missing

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
        "The server could not be asked, because the dry run is forbidden or a snapshot is read. "
        "Only static checks were made.",
        "Run the check against the cluster, with the rights of whoever applies the manifests.",
    ),
    "manifest-not-tried": Code(
        "The object needs something that the manifests create or change, such as its CRD, so the "
        "server cannot judge it yet.",
        "Nothing. To have it judged, apply CRDs and namespaces first and check again.",
    ),
}
_LACKS = re.compile(r'([\w.]+) (?:"|with name )([^"\s]+)(?:" not found| was found)')
_PREAMBLE = re.compile(r"failed to create typed patch object( \(.*?\))?: ")
_EXISTS = 409


def run(snapshot: Snapshot) -> Iterator[Finding]:
    untested: dict[str, list[Incoming]] = {}
    too_early = []
    tried = for_each(lambda item: (item, _trials(snapshot, item)), worth_a_dry_run(snapshot))
    for item, trials in tried:
        # A name is found to be taken only after all else has passed.
        if trials and (trials[-1].outcome == "accepted" or _is_taken(trials[-1])):
            yield from _warnings(snapshot, item, trials[-1])
            continue
        is_refused = trials and trials[0].outcome == "refused"
        if is_refused and (rejection := _rejection(snapshot, item, trials)):
            yield rejection
        elif errors := list(static_errors(snapshot, item)):
            fix = cure_for(snapshot, item, errors[0])
            yield item.finding("manifest-rejected", "error", "would be rejected", *errors, fix=fix)
        elif trials and not is_refused:
            why = (
                "you may not apply them" if trials[0].outcome == "forbidden" else trials[0].message
            )
            untested.setdefault(why, []).append(item)
        elif not snapshot.options.change.offline:
            too_early.append(item)
    for why, those in untested.items():
        says = f"got static checks only, and no dry run: {why}"
        yield _summary("manifest-untested", "warning", those, says)
    if too_early:
        says = "cannot get a dry run until other manifests, such as CRDs, are applied"
        yield _summary("manifest-not-tried", "info", too_early, says)


def _is_taken(trial: DryRunResult) -> bool:
    return trial.status == _EXISTS and not is_conflict(trial)


def _warnings(snapshot: Snapshot, item: Incoming, trial: DryRunResult) -> Iterator[Finding]:
    is_stand_in = is_missing(snapshot, item.ref.namespace)
    for number, said in enumerate(trial.warnings):
        if not (is_stand_in and "PodSecurity" in said):
            says = f"gets a warning from the server: {quoted(said)}"
            more = {"part": f"warning:{number}", "details": {"cause": said}}
            yield item.finding("manifest-server-warning", "warning", says, **more)


def _trials(snapshot: Snapshot, item: Incoming) -> list[DryRunResult]:
    """None while the server knows the object's type by another schema, or not at all."""
    if snapshot.options.change.offline:
        return []
    if item.brings_its_api and not _keeps_its_schema(snapshot, item.resource):
        return []
    trials = []
    for query in submissions(snapshot, item):
        trials.append(trial := snapshot.trial(query))
        if trial.outcome != "refused" or timed_out(trial):
            break
    recreates = applier_of(snapshot).for_object(item.marks).recreates
    if recreates and trials[-1].outcome == "refused" and IMMUTABLE.search(trials[0].message):
        anew = snapshot.trial(submission(snapshot, item, "create"))
        return trials if item.ref.kind in HOLDS_DATA else [anew]
    return trials


def _keeps_its_schema(snapshot: Snapshot, resource: Resource | None) -> bool:
    """Whether the type's CRD exists already, and is applied again with the same schemas."""
    change = crd_changes(snapshot).get(resource.name if resource else "")
    return bool(change and change.is_the_same)


def _rejection(snapshot: Snapshot, item: Incoming, trials: list[DryRunResult]) -> Finding | None:
    """None if the refusal may not hold once the other manifests are applied."""
    first = trials[0]
    if item.resource is None:
        return None
    if is_conflict(first):
        return conflict(snapshot, item, first)
    applier = applier_of(snapshot).for_object(item.marks)
    if applier.recreates and item.ref.kind in HOLDS_DATA and IMMUTABLE.search(first.message):
        says = f"would be deleted with its data, since {applier.title} recreates what cannot change"
        fix = cure_for(snapshot, item, first.message)
        return item.finding(
            "manifest-destroys-data", "error", says, first.message, fix=fix, comes_first=True
        )
    who = refuser(snapshot, submissions(snapshot, item)[0], item.resource)
    if not who.dead and _lacks_another_manifest(snapshot, first):
        return None
    if is_missing(snapshot, item.ref.namespace) and not _holds_there(snapshot, item, first, who):
        return None
    code = "manifest-dead-webhook" if who.dead else "manifest-rejected"
    reasons = [first.message]
    # The apply's reason may be an artefact of merging, with the true one in the replacement's.
    differs = trials[-1].outcome == "refused" and trials[-1].message != first.message
    if differs and "immutable" not in first.message:
        reasons.append(f"as a replacement: {trials[-1].message}")
    reasons = [_PREAMBLE.sub("", reason) for reason in reasons]
    finding = item.finding(code, "error", f"would be rejected by {who.name}", *reasons)
    if who.dead:
        return replace(finding, blocked_by=(who.blocker,) if who.blocker else ())
    # A webhook or a policy that says the same of many objects is one cause.
    said = first.message.rpartition(" denied ")[2]
    details = {"cause": f"{who.name} denied {said}"} if who.blocker else {}
    return replace(finding, details=details, fix=cure_for(snapshot, item, " ".join(reasons), who))


def _lacks_another_manifest(snapshot: Snapshot, trial: DryRunResult) -> bool:
    return any(
        name == other.ref.name and type_name.lower().startswith(other.ref.kind.lower())
        for type_name, name in _LACKS.findall(trial.message)
        for other in incoming(snapshot)
    )


def _holds_there(snapshot: Snapshot, item: Incoming, trial: DryRunResult, who: Refuser) -> bool:
    """Whether a refusal in the stand-in namespace says anything about the one to be created."""
    name = item.ref.namespace or ""
    namespace = incoming_by_key(snapshot)[namespace_ref(name).key]
    labels = namespace.manifest.marks("labels") | {"kubernetes.io/metadata.name": name}
    for hook in admission_webhooks(snapshot):
        if who.dead and hook.blocker == who.blocker:
            return hook.webhook.namespace_selector.matches(labels)
    return not who.blocker and trial.status not in (403, 404)  # else a policy or a quota


def _summary(code: str, severity: Severity, items: list[Incoming], says: str) -> Finding:
    finding = items[0].finding(code, severity, says, some(item.ref for item in items))
    return replace(finding, message=f"{count(len(items), 'manifest')} {says}.")
