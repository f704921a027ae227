"""What the finalizers that Kubernetes owns are waiting for."""

from dataclasses import dataclass

from kdoctor.analysis.deletion.holds import Hold
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.pods import Pod
from kdoctor.resources.sweep import by_owner
from kdoctor.resources.volumes import VOLUMES

_CLAIM_IN_USE = "kubernetes.io/pvc-protection"
_VOLUME_IS_BOUND = "kubernetes.io/pv-protection"


@dataclass(frozen=True)
class Wait:
    objects: list[ObjectRef]
    relation: str  # completes "Pod shop/web ..."
    cure: str


def waiting_for(snapshot: Snapshot, hold: Hold) -> Wait:
    meta = hold.entry.metadata
    if hold.finalizer == "foregroundDeletion":
        dependents = [
            entry.ref
            for entry in by_owner(snapshot).get(meta.uid, ())
            for owner in entry.metadata.owner_references
            if owner.uid == meta.uid and owner.block_owner_deletion
        ]
        return Wait(dependents, "must be deleted first", "Cure what holds its dependents")
    if hold.finalizer == _CLAIM_IN_USE:
        pods = snapshot.objects(Objects("pods", Pod, meta.namespace))
        users = [pod.object for pod in pods if pod.mounts(meta.name)]
        return Wait(users, "still mounts it", "Stop the pods that mount it, if the data may go")
    if hold.finalizer == _VOLUME_IS_BOUND:
        claims = [
            ObjectRef("", "PersistentVolumeClaim", claim.namespace, claim.name)
            for volume in snapshot.objects(VOLUMES)
            if volume.name == meta.name and (claim := volume.spec.claim_ref)
        ]
        return Wait(claims, "is bound to it", "Delete the claim, if the data may go")
    owner = hold.known.owner if hold.known else "its controller"
    return Wait([], "", f"Read the object's events and the logs of {owner}")
