"""What an upgrade deletes: the objects of the replaced installation that the manifests lack."""

from dataclasses import replace
from typing import NamedTuple

from kdoctor.analysis.changes.incoming import applier_of
from kdoctor.analysis.changes.placing import given
from kdoctor.analysis.changes.replaced import old_manifests, replaced
from kdoctor.analysis.installations.applier import HELM_HOOK, Marks
from kdoctor.analysis.removals.simulation import Removal, simulate
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import by_key


class Dropped(NamedTuple):
    deleted: frozenset[Key] = frozenset()
    kept: frozenset[Key] = frozenset()


@derived
def dropped(snapshot: Snapshot) -> Dropped:
    installation, applier = replaced(snapshot), applier_of(snapshot)
    if installation is None:
        return Dropped()
    # What becomes a hook, or moves to crds/, is no longer part of the release.
    outside = applier.tool == "helm"
    staying = {
        _placed(snapshot, each.ref.key)
        for each in given(snapshot)
        if not (outside and (each.manifest.from_crds_folder or HELM_HOOK in each.marks))
    }
    never_in = {
        e.ref.key for e in old_manifests(snapshot) if outside and e.manifest.from_crds_folder
    }
    lacking = {k for k in installation.members - never_in if _placed(snapshot, k) not in staying}
    marks = _marks_of(snapshot, lacking) if lacking else {}
    kept = frozenset(key for key, each in marks.items() if applier.keeps(each))
    return Dropped(frozenset(marks) - kept, kept)


@derived
def removal_of_dropped(snapshot: Snapshot) -> Removal | None:
    installation, deleted = replaced(snapshot), dropped(snapshot).deleted
    if not (installation and deleted) or snapshot.options.change.offline:
        return None
    to_keep = applier_of(snapshot).to_keep
    return simulate(snapshot, replace(installation, objects=deleted, to_keep=to_keep))


def is_doomed(snapshot: Snapshot, key: Key) -> bool:
    removal = removal_of_dropped(snapshot)
    return removal is not None and key in removal.doomed


def _placed(snapshot: Snapshot, key: Key) -> Key:
    """Offline, nothing tells which kinds have a namespace."""
    home = snapshot.options.change.home or snapshot.default_namespace
    return key[0], key[1], key[2] or home, key[3]


def _marks_of(snapshot: Snapshot, keys: set[Key]) -> dict[Key, Marks]:
    """Of those that exist. The tools go by the live object, and not by its old manifest."""
    if snapshot.options.change.offline:
        return {
            each.ref.key: each.marks for each in old_manifests(snapshot) if each.ref.key in keys
        }
    snapshot.need(SWEEP)
    live = {key: by_key(snapshot)[key].metadata for key in keys & by_key(snapshot).keys()}
    return {key: meta.labels | meta.annotations for key, meta in live.items()}
