"""The dry runs of one manifest, as far as they say what the real change will do."""

from msgspec.structs import replace

from kdoctor.checks.manifests.apply.left_out_fields import refusal_to_leave_out
from kdoctor.checks.manifests.apply.submissions import Waived, submission, submissions
from kdoctor.checks.manifests.crds.crd_changes import CrdChange, crd_changes
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.checks.manifests.validation.schema_fields import ANYTHING, schema_at
from kdoctor.facts.admission.refusals import timed_out
from kdoctor.model.json_fields import read_path
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot

_INVALID = 422


def trials_of(snapshot: Snapshot, item: Incoming, waived: Waived = ()) -> list[DryRunResult]:
    """None while the server knows the object's type by another schema, or not at all."""
    trials = trials_in_place(snapshot, item, waived)
    if applier_of(snapshot, item).recreates and is_update(snapshot, item) and is_invalid(trials):
        return [snapshot.trial(submission(snapshot, item, "create", waived))]
    return trials


def is_invalid(trials: list[DryRunResult]) -> bool:
    """Whether the change is refused in the way at which a tool that forces deletes the object."""
    is_refused = bool(trials) and trials[-1].outcome == "refused"
    return is_refused and (trials[0].status == _INVALID or trials[0].refusal.has("immutable"))


def trials_in_place(snapshot: Snapshot, item: Incoming, waived: Waived = ()) -> list[DryRunResult]:
    if snapshot.options.change.offline:
        return []
    if not item.brings_its_api:
        return _tried(snapshot, item, waived)
    change = crd_changes(snapshot).get(item.resource_name)
    if not (change and snapshot.discovery.serves(item.manifest.api_version, item.ref.kind)):
        return []
    trials = _tried(snapshot, item, waived)
    return trials if change.is_the_same or _holds_afterwards(change, item, trials[-1]) else []


def passes(trial: DryRunResult) -> bool:
    """A name is found to be taken only after all else has passed."""
    return trial.outcome == "accepted" or trial.refusal.has("exists")


def _tried(snapshot: Snapshot, item: Incoming, waived: Waived) -> list[DryRunResult]:
    trials: list[DryRunResult] = []
    applier = applier_of(snapshot, item)
    if drops_fields(snapshot, item):
        waived = (*waived, "unknown-field")
    for query in submissions(snapshot, item, waived):
        trial = snapshot.trial(query)
        if trial.refusal.has("modified"):  # as by a write to its status
            again = snapshot.trial(submission(snapshot, item, "update", waived))
            trial = trials[0] if trials and again.refusal.has("no-version") else again
        if applier.takes_its_old_fields and trial.refusal.managers == (applier.manager,):
            trial = snapshot.trial(submission(snapshot, item, "apply", (*waived, "conflict")))
        trials.append(trial)
        if trial.outcome != "refused" or timed_out(trial):
            break
    if trials[0].outcome == "accepted" and (
        refusal := refusal_to_leave_out(snapshot, item, waived)
    ):
        trials = [refusal]
    return trials


def with_true_warnings(snapshot: Snapshot, item: Incoming, passed: DryRunResult) -> DryRunResult:
    """An apply keeps fields that a merge on the client drops, and may get a warning for those."""
    if not passed.warnings or applier_of(snapshot, item).server_side:
        return passed
    replacement = snapshot.trial(submissions(snapshot, item)[-1])
    return replacement if replacement.outcome == "accepted" else passed


def drops_fields(snapshot: Snapshot, item: Incoming) -> bool:
    """An apply refuses an unknown field, which its tool may have taken out before."""
    applier = applier_of(snapshot, item)
    is_lenient = applier.server_side and not applier.strict
    return is_lenient and snapshot.trial(submissions(snapshot, item)[0]).refusal.has(
        "unknown-field"
    )


def _holds_afterwards(change: CrdChange, item: Incoming, trial: DryRunResult) -> bool:
    """Whether it is refused for a field whose own rules stay as they are."""
    versions = (each.versions.get(item.manifest.version) for each in (change.old, change.new))
    roots = [(each.schema.root if each else None) or ANYTHING for each in versions]
    for written, _ in trial.refusal.fields:
        path = read_path(written)
        was, now = (replace(schema_at(root, path), properties={}, items=None) for root in roots)
        if was == now != ANYTHING:
            return True
    return False
