"""The claims of StatefulSets, the volumes of a claim, and who mounts it."""

from dataclasses import replace

from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS
from kdoctor.resources.sweep import by_key, by_resource, owners_of
from kdoctor.resources.volumes import CLAIM_SETS, DISKS, ClaimSet, VolumeReclaim

_PURPOSE = "which workloads use the data that would go"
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
    """There may be several, since retained volumes go on naming a claim of that name."""
    return _volumes_by_claim(snapshot).get((claim.namespace, claim.name), [])


def users_of(snapshot: Snapshot, claim: ObjectRef) -> list[ObjectRef]:
    """Workloads, and those pods that belong to none of them."""
    found = _mounts(snapshot, claim.namespace).get(claim.name, [])
    makers = _claim_sets(snapshot).items() if by_resource(snapshot).get(CLAIM_SETS.resource) else ()
    found = [
        *(
            ObjectRef(*k)
            for k, each in makers
            if k[2] == claim.namespace and each.makes(claim.name)
        ),
        *found,
    ]
    keys = {each.key for each in found}
    return [each for each in found if keys.isdisjoint(_owner_keys(snapshot, each))]


def _owner_keys(snapshot: Snapshot, ref: ObjectRef) -> list[Key]:
    entry = by_key(snapshot).get(ref.key)
    return [each.ref.key for each in owners_of(snapshot, entry)] if entry else []


@derived
def _claim_sets(snapshot: Snapshot) -> dict[Key, ClaimSet]:
    return {each.ref("apps", "StatefulSet").key: each for each in snapshot.objects(CLAIM_SETS)}


@derived
def _claims_by_namespace(snapshot: Snapshot) -> dict[str | None, list[Entry]]:
    return grouped(by_resource(snapshot).get(_CLAIMS, ()), lambda each: each.metadata.namespace)


@derived
def _volumes_by_claim(snapshot: Snapshot) -> dict[object, list[VolumeReclaim]]:
    volumes = snapshot.objects(DISKS)
    return grouped(volumes, lambda e: (claim := e.spec.claim_ref) and (claim.namespace, claim.name))


@derived
def _mounts(snapshot: Snapshot, namespace: str | None) -> dict[str, list[ObjectRef]]:
    """By the name of the claim."""
    sets = {k: replace(q, namespace=namespace, optional=_PURPOSE) for k, q in POD_SETS.items()}
    pods = replace(PODS, namespace=namespace, optional=_PURPOSE)
    snapshot.need(pods, *sets.values())
    specs = [
        (each.ref(*kind), (each.spec.job_template or each).spec.template.spec)
        for kind, query in sets.items()
        for each in snapshot.objects(query)
    ]
    specs += [(each.object, each.spec) for each in snapshot.objects(pods) if not each.finished]
    mounts: dict[str, list[ObjectRef]] = {}
    for ref, spec in specs:
        for source in filter(None, (each.persistent_volume_claim for each in spec.volumes)):
            mounts.setdefault(source.claim_name, []).append(ref)
    return mounts
