"""The Helm release that is about to be uninstalled, and what goes with it."""

from dataclasses import dataclass

from kdoctor.evidence.releases import object_ref, release_inputs, releases
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.refs import Key, ObjectRef, Resource, crd_ref, namespace_ref
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some


@dataclass(frozen=True)
class Departure:
    release: Release
    objects: dict[Key, ObjectRef]  # those that Helm deletes

    def takes(self, ref: ObjectRef, resource: Resource | None = None) -> bool:
        """Whether the object goes: by itself, or with its namespace or its CRD."""
        containers = [
            namespace_ref(ref.namespace or ""),
            crd_ref(resource.name if resource else ""),
        ]
        return any(each.key in self.objects for each in (ref, *containers))


def departure(snapshot: Snapshot) -> Departure | None:
    """None if no release is named, or if it may be among records that could not be read."""
    name, home = snapshot.options.uninstall, snapshot.options.home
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
    return Departure(release, {ref.key: ref for ref in refs})
