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


class CsiSource(Shape, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class DiskSpec(VolumeSpec, frozen=True):
    persistent_volume_reclaim_policy: str = ""
    csi: CsiSource | None = None


class Disk(KubeObject, frozen=True):
    """A volume, with what becomes of its storage."""

    stored_as = "Disk"
    spec: DiskSpec = DiskSpec()


DISKS = Objects("persistentvolumes", Disk, optional="what becomes of the disks behind volumes")
