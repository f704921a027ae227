"""Volume types that Kubernetes has removed, or has handed to a CSI driver."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import to_builtins

from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.upgrade.removals import pod_specs
from kdoctor.checks.upgrade.removals.apis import oldest_minor
from kdoctor.checks.upgrade.schedule import due
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Untested
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.shapes import KubeObject, Named, Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import unswept
from kdoctor.resources.volumes import ClaimRef, VolumeDetails, VolumeSource, volume_details

CODES = {
    "removed-volume-type": Code(
        "A pod or a PersistentVolume uses a volume type that the target cannot mount. It is a "
        "warning if no claim is bound to the volume, or if the cluster is past that version, so "
        "that a feature gate may be keeping it alive.",
        "Move the data to a volume of a CSI driver. For gitRepo, clone in an init container.",
    ),
    "volume-needs-csi-driver": Code(
        "The target hands volumes of this type to a CSI driver, which is not installed.",
        "Install that driver. The volume itself can stay as it is.",
    ),
}


class _End(NamedTuple):
    off: int  # by default, and a feature gate may bring it back
    gone: int
    driver: str = ""  # which takes over


# From the feature gates and pkg/api/pod/warnings.go of Kubernetes, up to 1.38.
ENDS = {
    "awsElasticBlockStore": _End(23, 25, "ebs.csi.aws.com"),
    "azureDisk": _End(23, 24, "disk.csi.azure.com"),
    "azureFile": _End(24, 26, "file.csi.azure.com"),
    "cephfs": _End(31, 31),
    "cinder": _End(21, 24, "cinder.csi.openstack.org"),
    "flocker": _End(25, 25),
    "gcePersistentDisk": _End(23, 25, "pd.csi.storage.gke.io"),
    "gitRepo": _End(33, 36),
    "glusterfs": _End(26, 26),
    "portworxVolume": _End(31, 33, "pxd.portworx.com"),
    "quobyte": _End(25, 25),
    "rbd": _End(31, 31),
    "scaleIO": _End(22, 22),
    "storageos": _End(25, 25),
    "vsphereVolume": _End(25, 26, "csi.vsphere.vmware.com"),
}


class _Drivers(Shape, frozen=True):
    drivers: tuple[Named, ...] | None = None


class CsiNode(KubeObject, frozen=True):
    stored_as = "CsiNode"
    spec: _Drivers = _Drivers()


_VOLUMES = volume_details("the types of PersistentVolumes")
_CSI_NODES = Objects("csinodes.storage.k8s.io", CsiNode, optional="which CSI drivers nodes run")


class _Use(NamedTuple):
    object: ObjectRef
    source: VolumeSource
    location: Location | None = None
    is_needed: bool = True
    claim: ClaimRef | None = None


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    specs, volumes, is_whole = pod_specs.in_manifests(snapshot), _in_manifests(snapshot), True
    if not snapshot.options.change.offline:
        snapshot.need(*pod_specs.INPUTS, _VOLUMES)
        replaced = {each.ref.key for each in given(snapshot)}
        specs += (each for each in pod_specs.in_cluster(snapshot) if each[0].key not in replaced)
        live = {use.object.key: use for use in map(_use_of, snapshot.objects(_VOLUMES))}
        volumes = [*live.values(), *(each for each in volumes if each.object.key not in live)]
        lists = (query for _, query in pod_specs.queries(snapshot))
        lacks_pods = any(each.name == "pods" for each in unswept(snapshot))
        is_whole = snapshot.has(_VOLUMES, *lists) and not lacks_pods
    uses = [_Use(ref, source, at) for ref, spec, at in specs for source in spec.volumes] + volumes
    results = {
        (use.object, name): said
        for use in uses
        for name in to_builtins(use.source)
        if name in ENDS and ENDS[name].off <= target and (said := _judged(snapshot, use, name))
    }
    yield from results.values()
    if uses and is_whole and not results:
        yield Passed(f"1.{target} can mount the type of every volume ({len(uses):,} in all).")


def _in_manifests(snapshot: Snapshot) -> list[_Use]:
    """No claim is bound to them yet."""
    return [
        _Use(item.ref, volume.spec, item.manifest.location, is_needed=False)
        for item in given(snapshot)
        if item.ref.key[:2] == ("", "PersistentVolume")
        if (volume := item.manifest.shaped(VolumeDetails))
    ]


def _use_of(volume: VolumeDetails) -> _Use:
    claim = volume.spec.claim_ref if volume.is_claimed else None
    return _Use(volume.ref("", "PersistentVolume"), volume.spec, None, volume.is_claimed, claim)


def _judged(snapshot: Snapshot, use: _Use, name: str) -> Finding | Untested | None:
    end, target = ENDS[name], snapshot.options.change.target_minor or 0
    if end.driver:
        if snapshot.options.change.offline or not snapshot.has(_CSI_NODES):
            return Untested(use.object, "unknown", f"it needs the CSI driver {end.driver}")
        nodes = snapshot.objects(_CSI_NODES)
        if any(Named(end.driver) in (each.spec.drivers or ()) for each in nodes):
            return None
        code, work = "volume-needs-csi-driver", f"Install the CSI driver {end.driver}"
        says = f"which needs the CSI driver {end.driver} from 1.{end.off} on, and no node runs it"
    else:
        code, work = "removed-volume-type", f"Replace the {name} volumes"
        says = f"which Kubernetes no longer mounts from 1.{end.off} on"
    # A manifest has yet to run, so nothing shows that it works.
    oldest = 0 if use.location else oldest_minor(snapshot)
    crossed = [minor for minor in (end.off, end.gone) if oldest < minor <= target]
    evidence = []
    if use.claim:
        evidence.append(f"it is bound to the claim {use.claim.namespace}/{use.claim.name}")
    if end.off < end.gone:
        evidence.append(f"a feature gate can keep the old way up to 1.{end.gone - 1}")
    return Finding(
        code=code,
        severity="error" if crossed and use.is_needed else "warning",
        object=use.object,
        part=name,
        location=use.location,
        message=f"{use.object} uses the volume type {name}, {says}.",
        evidence=tuple(evidence),
        details={"volumeType": name},
        fix=Fix.manual(work, notes=() if end.driver else (_instead(name),)),
        schedule=due(snapshot, min(crossed, default=end.off)),
    )


def _instead(name: str) -> str:
    if name == "gitRepo":
        return "Clone the repository into an emptyDir volume from an init container."
    return "Copy the data to a volume of a CSI driver while it can still be mounted."
