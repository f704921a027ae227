"""Immutable fields that the last manifest had and the new one lacks.

A merge on the client removes them, while an apply by another manager keeps them and passes.
"""

from kdoctor.checks.manifests.apply.submissions import Waived, submission
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.outlines import LastApplied, ReleaseOutlines, outline
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.checks.manifests.input.replaced import old_manifests, replaced_by
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import DryRun, HelmRevision
from kdoctor.model.refs import Key
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, derived

_PURPOSE = "immutable fields that the manifests leave out"
_HAVE_IMMUTABLE_FIELDS = (
    *("Deployment", "StatefulSet", "DaemonSet", "Job"),
    *("PersistentVolumeClaim", "PersistentVolume", "StorageClass"),
)


def refusal_to_leave_out(snapshot: Snapshot, item: Incoming, waived: Waived) -> DryRunResult | None:
    applier = applier_of(snapshot, item)
    is_merged = not (applier.server_side or applier.replaces or item.always_created)
    if not (
        item.ref.kind in _HAVE_IMMUTABLE_FIELDS and is_merged and live_metadata(snapshot, item)
    ):
        return None
    # A replacement also drops what the server has filled in, so its refusal is only a hint.
    if not snapshot.trial(submission(snapshot, item, "update", waived)).refusal.has("immutable"):
        return None
    patch = _removals(last_outline(snapshot, item), item.manifest.body)
    if not patch:
        return None
    trial = snapshot.trial(
        DryRun(Write("merge-patch", item.ref, patch, version=item.manifest.version))
    )
    return trial if trial.outcome == "refused" and trial.refusal.has("immutable") else None


def recorded_outline(snapshot: Snapshot, item: Incoming) -> Json | None:
    """Of the last manifest, from --replaces or from Helm's record. None if there is neither."""
    if old := _old_by_key(snapshot).get(item.ref.key):
        return outline(old.manifest.body)
    installation = replaced_by(snapshot, item)
    if installation and installation.record:
        return _own(snapshot, item, ReleaseOutlines(HelmRevision(installation.record), _PURPOSE))
    return None


def last_outline(snapshot: Snapshot, item: Incoming) -> Json:
    if (recorded := recorded_outline(snapshot, item)) is not None:
        return recorded
    return _own(snapshot, item, LastApplied(item.resource_name, item.ref.namespace, _PURPOSE))


def _own(snapshot: Snapshot, item: Incoming, query: LastApplied | ReleaseOutlines) -> Json:
    found: Json = (snapshot.answer(query).value or {}).get(f"{item.ref.kind}/{item.ref.name}", {})
    return found


@derived
def _old_by_key(snapshot: Snapshot) -> dict[Key, Incoming]:
    return {each.ref.key: each for each in old_manifests(snapshot)}


def _removals(old: Json, new: Json) -> Json:
    """As a merge patch."""
    nested = {
        k: _removals(old[k], new[k]) for k in old.keys() & new.keys() if isinstance(new[k], dict)
    }
    return dict.fromkeys(sorted(old.keys() - new.keys())) | {
        k: nested[k] for k in sorted(nested) if nested[k]
    }
