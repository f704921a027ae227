"""The claims of StatefulSets, and the volumes of a claim."""

from msgspec.structs import replace

from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, where
from kdoctor.resources.sweep import by_resource
from kdoctor.resources.volumes import CLAIM_SETS, DISKS, ClaimSet, VolumeReclaim, volume_details

_CLAIMS = "persistentvolumeclaims"


def claim_set(snapshot: Snapshot, entry: Entry) -> ClaimSet | None:
    is_one = entry.resource.name == CLAIM_SETS.resource
    return _claim_sets(snapshot).get(entry.ref.key) if is_one else None


def claims_of(snapshot: Snapshot, entry: Entry) -> list[Entry]:
    """Those that a StatefulSet made from its templates. They need not name it as their owner."""
    if not (maker := claim_set(snapshot, entry)):
        return []
    nearby = _claims_by_namespace(snapshot).get(entry.metadata.namespace, ())
    return [each for each in nearby if maker.makes(each.metadata.name)]


def claims_deleted_with(snapshot: Snapshot, entry: Entry) -> list[Entry]:
    maker = claim_set(snapshot, entry)
    return claims_of(snapshot, entry) if maker and maker.deletes_claims else []


def volumes_of(snapshot: Snapshot, claim: ObjectRef) -> list[VolumeReclaim]:
    """All that name it, unless it is known which of them are those of an earlier claim."""
    volumes = _volumes_by_claim(snapshot).get((claim.namespace, claim.name), [])
    if len(volumes) < 2:
        return volumes
    return where(lambda each: not is_released(snapshot, each.name), volumes) or volumes


def is_released(snapshot: Snapshot, volume: str) -> bool:
    """It then goes on naming its claim, and a StatefulSet uses that name again."""
    details = snapshot.objects(volume_details("a volume's claim", volume))
    return any(each.is_released for each in details)


@derived
def _claim_sets(snapshot: Snapshot) -> dict[Key, ClaimSet]:
    return {each.ref("apps", "StatefulSet").key: each for each in snapshot.objects(CLAIM_SETS)}


@derived
def _claims_by_namespace(snapshot: Snapshot) -> dict[str | None, list[Entry]]:
    return grouped(by_resource(snapshot).get(_CLAIMS, ()), lambda each: each.metadata.namespace)


@derived
def _volumes_by_claim(snapshot: Snapshot) -> dict[object, list[VolumeReclaim]]:
    given = (e for e in snapshot.options.change.manifests if e.kind == "PersistentVolume")
    new = filter(None, (each.shaped(VolumeReclaim) for each in given))
    # A tool applies before it prunes, so the manifests may take a volume's protection away.
    deleting = {e.name for e in new if e.spec.persistent_volume_reclaim_policy == "Delete"}
    volumes = (
        replace(each, spec=replace(each.spec, persistent_volume_reclaim_policy="Delete"))
        if each.name in deleting
        else each
        for each in snapshot.objects(DISKS)
    )
    return grouped(volumes, lambda e: (claim := e.spec.claim_ref) and (claim.namespace, claim.name))
