"""Immutable fields that the last manifest had and the new one lacks.

A merge on the client removes them, while an apply by another manager keeps them and passes.
"""

from kdoctor.analysis.changes.cures import IMMUTABLE
from kdoctor.analysis.changes.incoming import applier_of
from kdoctor.analysis.changes.placing import Incoming, live_metadata
from kdoctor.analysis.changes.replaced import old_manifests, replaced_by
from kdoctor.analysis.changes.submissions import submission
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import DryRun, HelmRevision
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.outlines import HAS_IMMUTABLE_FIELDS, LastApplied, ReleaseOutlines, outline

_PURPOSE = "immutable fields that the manifests leave out"


def refusal_to_leave_out(snapshot: Snapshot, item: Incoming) -> DryRunResult | None:
    is_merged = not (
        applier_of(snapshot, item).for_object(item.marks).server_side or item.always_created
    )
    if not (item.ref.kind in HAS_IMMUTABLE_FIELDS and is_merged and live_metadata(snapshot, item)):
        return None
    # A replacement also drops what the server has filled in, so its refusal is only a hint.
    if not IMMUTABLE.search(snapshot.trial(submission(snapshot, item, "update")).message):
        return None
    patch = _removals(_last_outline(snapshot, item), item.manifest.body)
    if not patch:
        return None
    trial = snapshot.trial(
        DryRun(Write("merge-patch", item.ref, patch, version=item.manifest.version))
    )
    return trial if trial.outcome == "refused" and IMMUTABLE.search(trial.message) else None


def _last_outline(snapshot: Snapshot, item: Incoming) -> Json:
    installation, ref = replaced_by(snapshot, item), item.ref
    if old := [each for each in old_manifests(snapshot) if each.ref.key == ref.key]:
        return outline(old[0].manifest.body)
    query: LastApplied | ReleaseOutlines = LastApplied(
        item.resource.name if item.resource else "", ref.namespace, _PURPOSE
    )
    if installation and installation.record:
        query = ReleaseOutlines(HelmRevision(installation.record), _PURPOSE)
    found: Json = (snapshot.answer(query).value or {}).get(f"{ref.kind}/{ref.name}", {})
    return found


def _removals(old: Json, new: Json) -> Json:
    """As a merge patch."""
    nested = {
        k: _removals(old[k], new[k]) for k in old.keys() & new.keys() if isinstance(new[k], dict)
    }
    return dict.fromkeys(sorted(old.keys() - new.keys())) | {
        k: nested[k] for k in sorted(nested) if nested[k]
    }
