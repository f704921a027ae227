"""PersistentVolumes."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape


class ClaimRef(Shape, frozen=True):
    namespace: str = ""
    name: str = ""


class VolumeSpec(Shape, frozen=True):
    claim_ref: ClaimRef | None = None


class PersistentVolume(KubeObject, frozen=True):
    stored_as = "PersistentVolume"
    spec: VolumeSpec = VolumeSpec()


VOLUMES = Objects("persistentvolumes", PersistentVolume)
