"""The Helm release that is about to be uninstalled, and what goes with it."""

from dataclasses import dataclass
from functools import cached_property

from kdoctor.analysis.installations.helm import object_ref, release_inputs, releases
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.refs import Key, ObjectRef, crd_ref, namespace_ref
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_owner


@dataclass(frozen=True)
class Departure:
    release: Release
    objects: dict[Key, ObjectRef]  # those that Helm deletes
    doomed: dict[Key, Entry]  # those that exist, and all that goes with them

    @cached_property
    def uids(self) -> set[str | None]:
        return {entry.metadata.uid for entry in self.doomed.values()}

    def takes(self, ref: ObjectRef) -> bool:
        return ref.key in self.objects or ref.key in self.doomed


def departure(snapshot: Snapshot) -> Departure | None:
    """None if no release is named, or if it may be among records that could not be read."""
    name, home = snapshot.options.change.uninstall, snapshot.options.change.home
    if not name:
        return None
    nearby = [latest for latest, _ in releases(snapshot) if home in (None, latest.namespace)]
    named = [release for release in nearby if release.name == name]
    if len(named) > 1:
        raise KdoctorError(
            f"Several Helm releases are named {name} ({some(named)}); choose with -n."
        )
    if not named:
        reasons = {snapshot.answer(query).reason for query in release_inputs(snapshot)}
        if reasons - {None, "excluded"}:
            return None
        where = f" in the namespace {home}" if home else ""
        hint = did_you_mean(name, (release.name for release in nearby))
        raise KdoctorError(f"There is no Helm release {name}{where}{hint}.")
    release = named[0]
    refs = (object_ref(snapshot, release, obj) for obj in release.objects if not obj.kept)
    objects = {ref.key: ref for ref in refs}
    return Departure(release, objects, _doomed(snapshot, objects))


def _doomed(snapshot: Snapshot, deleted: dict[Key, ObjectRef]) -> dict[Key, Entry]:
    """An object goes by itself, with its namespace or CRD, or with the last of its owners."""
    queue = [
        entry
        for entry in snapshot.entries
        if entry.ref.key in deleted
        or namespace_ref(entry.metadata.namespace or "").key in deleted
        or crd_ref(entry.resource.name).key in deleted
    ]
    gone = {entry.metadata.uid: entry for entry in queue}
    while queue:
        for dependent in by_owner(snapshot).get(queue.pop().metadata.uid, ()):
            meta = dependent.metadata
            if meta.uid not in gone and all(owner.uid in gone for owner in meta.owner_references):
                gone[meta.uid] = dependent
                queue.append(dependent)
    return {entry.ref.key: entry for entry in gone.values()}
