"""Names the field for which a manifest is refused, where the server does not."""

from msgspec.structs import replace

from kdoctor.checks.manifests.apply.cures import may_be_recreated
from kdoctor.checks.manifests.apply.leftover_fields import leftover_fields
from kdoctor.checks.manifests.apply.submissions import submission
from kdoctor.checks.manifests.apply.trials import passes
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.checks.manifests.validation.live_comparison import compared
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.json_fields import show_path
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.refusal import Refusal
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted, some


def with_its_fields(
    snapshot: Snapshot, item: Incoming, finding: Finding, refusal: Refusal
) -> Finding:
    """Where the server does not name the field at fault, the live object tells."""
    if left := leftover_fields(snapshot, item, refusal):
        lines, cure = left
        message = f"{finding.message.removesuffix('.')}: {lines[0]}."
        return replace(finding, message=message, evidence=(*lines[1:], *finding.evidence), fix=cure)
    if not (refusal.has("immutable") and is_update(snapshot, item)):
        return finding
    comparison = compared(snapshot, item, [])
    paths = [show_path(each.path) for each in comparison.changes] if comparison else []
    if not paths:
        return finding
    finding = replace(finding, fix=_tried_cure(snapshot, item, finding.fix, paths))
    if all(path in dict(refusal.fields) for path in paths):
        return finding
    return replace(
        finding,
        message=f"{finding.message.removesuffix('.')}: {some(paths)} may not change.",
        details=finding.details | {"fields": paths},
    )


def _tried_cure(
    snapshot: Snapshot, item: Incoming, cure: Fix | None, paths: list[str]
) -> Fix | None:
    """Nobody is told to delete an object that could not be created again."""
    if not (cure and may_be_recreated(item)):
        return cure
    requests = DryRun(Write("delete", item.ref, {})), submission(snapshot, item, "create")
    snapshot.need(*requests)
    for verb, request in zip(("delete it", "create it again"), requests, strict=True):
        trial = snapshot.trial(request)
        if trial.outcome == "refused" and not passes(trial):
            note = f"The server would refuse to {verb}: {quoted(trial.message)}"
            return Fix.manual(f"Keep {some(paths)} as it is in the cluster", notes=(note,))
    if item.ref.kind == "StatefulSet" and any(each.startswith("spec.selector") for each in paths):
        note = "A new selector may not match its old pods. Delete those too, to have them replaced."
        return replace(cure, notes=(note, *cure.notes))
    return cure
