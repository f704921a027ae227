"""Why a PersistentVolumeClaim has no volume."""

from dataclasses import replace

from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.facts.workloads.missing_inputs import absence, is_absent
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import PROVISIONER, KubeObject, Phase, Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.placement import Terms
from kdoctor.resources.volumes import VolumeDetails, volume_details

_PURPOSE = "why claims have no volume"
_BY_HAND = "kubernetes.io/no-provisioner"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class _ClaimSpec(Shape, frozen=True):
    storage_class_name: str | None = None
    volume_name: str = ""


class Claim(KubeObject, frozen=True):
    stored_as = "ClaimBinding"
    spec: _ClaimSpec = _ClaimSpec()
    status: Phase = Phase()


class StorageClass(KubeObject, frozen=True):
    stored_as = "StorageClass"
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"


_CLASSES = Objects("storageclasses.storage.k8s.io", StorageClass, optional=_PURPOSE)


def _claim(snapshot: Snapshot, ref: ObjectRef) -> Claim | None:
    query = Objects("persistentvolumeclaims", Claim, ref.namespace, ref.name, optional=_PURPOSE)
    return next(iter(snapshot.objects(query)), None)


def _volume(snapshot: Snapshot, claim: Claim | None) -> VolumeDetails:
    name = claim and claim.spec.volume_name
    found = snapshot.objects(volume_details(_PURPOSE, name)) if name else ()
    return next(iter(found), VolumeDetails())


def reach_of(snapshot: Snapshot, ref: ObjectRef) -> Terms:
    """The nodes on which a claim's volume can be used."""
    return _volume(snapshot, _claim(snapshot, ref)).nodes


def why_unbound(snapshot: Snapshot, ref: ObjectRef) -> Cause | None:
    """None if it is bound or unread. It is no fault to wait for the first pod."""
    claim = _claim(snapshot, ref)
    if claim is None:
        return absence(snapshot, ref) if is_absent(snapshot, ref) else None
    if claim.metadata.deletion_timestamp:
        wait = Advice(f"Let {ref} go, and create it anew", snapshot.options.why(ref))
        return Cause(f"{ref} is being deleted", (wait,), is_fault=True)
    if claim.status.phase not in ("Pending", "Lost"):
        return None
    cause = _of_volume(snapshot, ref, claim) or _of_class(snapshot, ref, claim)
    state = "has lost its volume" if claim.status.phase == "Lost" else "has no volume"
    return replace(cause, says=f"{ref} {state}: {cause.says}" if cause.says else f"{ref} {state}")


def _of_volume(snapshot: Snapshot, ref: ObjectRef, claim: Claim) -> Cause | None:
    if not claim.spec.volume_name:
        return None
    volume = ObjectRef("", "PersistentVolume", None, claim.spec.volume_name)
    if is_absent(snapshot, volume):
        return absence(snapshot, volume)
    look = (Advice(f"See whether {volume} suits it", snapshot.options.kubectl("describe", volume)),)
    holder = _volume(snapshot, claim).spec.claim_ref
    if holder and (holder.namespace, holder.name) != (ref.namespace, ref.name):
        says = f"{volume} is reserved for the claim {holder.namespace}/{holder.name}"
        return Cause(says, look, is_fault=True)
    return Cause(_complaint(snapshot, ref) or f"it is not bound to {volume}", look, is_fault=True)


def _of_class(snapshot: Snapshot, ref: ObjectRef, claim: Claim) -> Cause:
    name, classes = claim.spec.storage_class_name, snapshot.objects(_CLASSES)
    own = next((each for each in classes if each.name == name), None)
    describe = snapshot.options.kubectl("describe", ref)
    if name and own is None and snapshot.has(_CLASSES):
        others = f"the cluster has {some(each.name for each in classes) or 'no StorageClass'}"
        return absence(snapshot, ObjectRef("storage.k8s.io", "StorageClass", None, name), others)
    if not name:
        why = "asks for no StorageClass" if name == "" else "got no default StorageClass"
        cure = "Create a PersistentVolume that suits it, or give it a StorageClass"
        says = f"it {why}, and no PersistentVolume suits it"
        return Cause(says, (Advice(cure, describe),), is_fault=True)
    if complaint := _complaint(snapshot, ref):
        return Cause(complaint, (Advice(f"Read the Events of {ref}", describe),), is_fault=True)
    if own is None:
        return Cause("", (Advice(f"Read the Events of {ref}", describe),), is_fault=True)
    is_late = own.volume_binding_mode == "WaitForFirstConsumer"
    if is_late and _SELECTED_NODE not in claim.metadata.annotations:
        return Cause(f"StorageClass {name} binds it only when a pod that uses it is scheduled")
    if own.provisioner == _BY_HAND:
        cure = f"Create a PersistentVolume of the class {name}"
        says = f"StorageClass {name} makes no volumes, and none suits it"
        return Cause(says, (Advice(cure, describe),), is_fault=True)
    # An in-tree provisioner's work has passed to a CSI driver, which the claim names.
    return _of_provisioner(
        snapshot, ref, claim.metadata.annotations.get(PROVISIONER, own.provisioner)
    )


def _of_provisioner(snapshot: Snapshot, ref: ObjectRef, name: str) -> Cause:
    driver = ObjectRef("storage.k8s.io", "CSIDriver", None, name)
    says = f"its provisioner {name} has not made one"
    if "/" not in name and is_absent(snapshot, driver):
        says += ", and no CSIDriver of that name is installed"
    cure = f"See that the provisioner {name} is installed and running"
    return Cause(says, (Advice(cure, snapshot.options.kubectl("describe", ref)),), is_fault=True)


def _complaint(snapshot: Snapshot, ref: ObjectRef) -> str:
    return next((told(each) for each in remarks_on(snapshot, ref) if each.failing), "")
