"""PersistentVolumes, and what else decides the fate of stored data."""

from msgspec import field

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Named, Phase, Present, Shape
from kdoctor.resources.placement import Terms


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


class VolumeReclaim(KubeObject, frozen=True):
    """A volume, with what becomes of its storage."""

    stored_as = "Disk"
    spec: DiskSpec = DiskSpec()

    @property
    def is_retained(self) -> bool:
        return self.spec.persistent_volume_reclaim_policy == "Retain"


DISKS = Objects(
    "persistentvolumes", VolumeReclaim, optional="what becomes of the disks behind volumes"
)


class HostPath(Shape, frozen=True):
    path: str = ""


class VolumeSource(Shape, frozen=True):
    """Of a pod or a PersistentVolume. Only the type is kept: a source may hold a password."""

    aws_elastic_block_store: Present | None = None
    azure_disk: Present | None = None
    azure_file: Present | None = None
    cephfs: Present | None = None
    cinder: Present | None = None
    flocker: Present | None = None
    gce_persistent_disk: Present | None = None
    git_repo: Present | None = None
    glusterfs: Present | None = None
    portworx_volume: Present | None = None
    quobyte: Present | None = None
    rbd: Present | None = None
    scale_io: Present | None = field(default=None, name="scaleIO")
    storageos: Present | None = None
    vsphere_volume: Present | None = None
    host_path: HostPath | None = None


class _VolumeAffinity(Shape, frozen=True):
    required: Terms = Terms()


class _DetailedSpec(VolumeSource, frozen=True):
    claim_ref: ClaimRef | None = None
    node_affinity: _VolumeAffinity = _VolumeAffinity()
    access_modes: tuple[str, ...] = ()
    csi: Present | None = None


class VolumeDetails(KubeObject, frozen=True):
    """A volume, with its type and where it can be used."""

    stored_as = "VolumeDetails"
    spec: _DetailedSpec = _DetailedSpec()
    status: Phase = Phase()

    @property
    def nodes(self) -> Terms:
        return self.spec.node_affinity.required

    @property
    def is_released(self) -> bool:
        return self.status.phase in ("Released", "Failed")

    @property
    def is_claimed(self) -> bool:
        return not (self.is_released or self.status.phase == "Available")


def volume_details(purpose: str, name: str | None = None) -> Objects[VolumeDetails]:
    return Objects("persistentvolumes", VolumeDetails, None, name, optional=purpose)


class ClaimTemplate(Shape, frozen=True):
    metadata: Named = Named()


class Retention(Shape, frozen=True):
    when_deleted: str = "Retain"


class ClaimSetSpec(Shape, frozen=True):
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    persistent_volume_claim_retention_policy: Retention = Retention()


class ClaimSet(KubeObject, frozen=True):
    """A StatefulSet, with what becomes of its claims."""

    stored_as = "ClaimSet"
    spec: ClaimSetSpec = ClaimSetSpec()

    @property
    def deletes_claims(self) -> bool:
        return self.spec.persistent_volume_claim_retention_policy.when_deleted == "Delete"

    @property
    def stems(self) -> list[str]:
        return [f"{each.metadata.name}-{self.name}" for each in self.spec.volume_claim_templates]

    def makes(self, claim: str) -> bool:
        return stem_of(claim) in self.stems


def stem_of(claim: str) -> str:
    """The name of a StatefulSet's claim, less its ordinal."""
    stem, _, ordinal = claim.rpartition("-")
    return stem if ordinal.isdecimal() else ""


CLAIM_SETS = Objects("statefulsets.apps", ClaimSet, optional="what becomes of StatefulSets' claims")


class _Scaling(Shape, frozen=True):
    when_scaled: str | None = None


class _Ordinals(Shape, frozen=True):
    start: int | None = None


class _ScaledSpec(Shape, frozen=True):
    replicas: int | None = None
    ordinals: _Ordinals = _Ordinals()
    persistent_volume_claim_retention_policy: _Scaling = _Scaling()


class ScaledSet(KubeObject, frozen=True):
    """A StatefulSet, with what becomes of the claims that it no longer needs."""

    stored_as = "ScaledSet"
    spec: _ScaledSpec = _ScaledSpec()


SCALED_SETS = Objects("statefulsets.apps", ScaledSet, optional="StatefulSets that are scaled down")


class ContentSpec(Shape, frozen=True):
    deletion_policy: str = ""
    volume_snapshot_ref: ClaimRef = ClaimRef()


class SnapshotContent(KubeObject, frozen=True):
    stored_as = "SnapshotContent"
    spec: ContentSpec = ContentSpec()


SNAPSHOT_CONTENTS = Objects(
    "volumesnapshotcontents.snapshot.storage.k8s.io",
    SnapshotContent,
    optional="what becomes of the data in volume snapshots",
)
