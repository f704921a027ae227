"""The workload by which people know a pod, a ReplicaSet or a Job."""

from collections.abc import Iterable

from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import OwnerReference
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import metadata_for

_PURPOSE = "which workloads pods belong to"


def first_owner(ref: ObjectRef, owners: Iterable[OwnerReference | None]) -> ObjectRef:
    """Or else the object itself."""
    refs = (ObjectRef(e.group, e.kind, ref.namespace, e.name, e.uid) for e in owners if e)
    return next(refs, ref)


def workload_behind(snapshot: Snapshot, ref: ObjectRef) -> ObjectRef:
    """The Deployment or other owner of a ReplicaSet, or the CronJob of a Job. Or else itself."""
    if ref.key[:2] not in (("apps", "ReplicaSet"), ("batch", "Job")):
        return ref
    meta = metadata_for(snapshot, ref, _PURPOSE)
    owners = meta.owner_references if meta else ()
    return first_owner(ref, (e for e in owners if ref.kind != "Job" or e.kind == "CronJob"))
