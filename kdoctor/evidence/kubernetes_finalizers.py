"""What the finalizers that Kubernetes owns are waiting for."""

from dataclasses import dataclass

from kdoctor.evidence.holds import Hold
from kdoctor.evidence.sweep import by_owner
from kdoctor.evidence.workloads import Pod
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot

_CLAIM_IN_USE = "kubernetes.io/pvc-protection"
_VOLUME_IS_BOUND = "kubernetes.io/pv-protection"


class ClaimRef(Shape, frozen=True):
    namespace: str = ""
    name: str = ""


class VolumeSpec(Shape, frozen=True):
    claim_ref: ClaimRef | None = None


class PersistentVolume(KubeObject, frozen=True):
    spec: VolumeSpec = VolumeSpec()


_VOLUMES = Objects("persistentvolumes", PersistentVolume)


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
            for volume in snapshot.objects(_VOLUMES)
            if volume.name == meta.name and (claim := volume.spec.claim_ref)
        ]
        return Wait(claims, "is bound to it", "Delete the claim, if the data may go")
    owner = hold.known.owner if hold.known else "its controller"
    return Wait([], "", f"Read the object's events and the logs of {owner}")
