"""The parts of a pod's spec that a version of Kubernetes can take away, wherever pods come from."""

from dataclasses import replace

from msgspec import field

from kdoctor.checks.manifests.input.placing import given
from kdoctor.model.queries import SWEEP, Objects, Query
from kdoctor.model.refs import Location, ObjectRef, split_api_version
from kdoctor.model.shapes import KubeObject, OwnerReference, Phase, Present, Requirement, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_resource, owners_above


class _HostPath(Shape, frozen=True):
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
    host_path: _HostPath | None = None


class _Term(Shape, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()


class _Terms(Shape, frozen=True):
    node_selector_terms: tuple[_Term, ...] = ()


class _NodeAffinity(Shape, frozen=True):
    required: _Terms = field(
        default=_Terms(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class _Affinity(Shape, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()


class _Toleration(Shape, frozen=True):
    key: str = ""
    effect: str = ""


class Spec(Shape, frozen=True):
    """Of a pod, or of what has a template for one."""

    volumes: tuple[VolumeSource, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: _Affinity = _Affinity()
    tolerations: tuple[_Toleration, ...] = ()
    template: "_Template | None" = None
    job_template: "_Template | None" = None

    @property
    def of_pod(self) -> "Spec":
        inner = self.job_template or self.template
        return inner.spec.of_pod if inner else self


class _Template(Shape, frozen=True):
    spec: Spec = Spec()


class PodSource(KubeObject, frozen=True):
    stored_as = "PodSource"
    spec: Spec = Spec()
    status: Phase = Phase()


_PURPOSE = "volumes and node labels that the target removes"
_SETS = {kind: Objects(q.resource, PodSource, optional=_PURPOSE) for kind, q in POD_SETS.items()}
INPUTS: tuple[Query, ...] = (SWEEP, *_SETS.values())
_PODS = Objects("pods", PodSource, optional=_PURPOSE)
_KINDS = {*_SETS, ("", "Pod"), ("batch", "Job"), ("apps", "ReplicaSet")}
_MOST_NAMESPACES = 20
Found = tuple[ObjectRef, Spec, Location | None]


@derived
def queries(snapshot: Snapshot) -> list[tuple[tuple[str, str], Objects[PodSource]]]:
    """Pods are many, so they are read only where the sweep shows one with no template above it."""
    snapshot.need(*INPUTS)
    pods = (each.metadata for each in by_resource(snapshot).get("pods", ()))
    homes = {e.namespace or "" for e in pods if not _has_template(snapshot, e.owner_references)}
    lists = [replace(_PODS, namespace=each) for each in sorted(homes)]
    lists = lists if len(lists) <= _MOST_NAMESPACES else [_PODS]
    snapshot.need(*lists)
    return [*_SETS.items(), *((("", "Pod"), each) for each in lists)]


@derived
def in_cluster(snapshot: Snapshot) -> list[Found]:
    return [
        (each.ref(*kind), each.spec.of_pod, None)
        for kind, query in queries(snapshot)
        for each in snapshot.objects(query)
        if kind in _SETS or not _has_template(snapshot, each.metadata.owner_references)
        if each.status.phase not in ("Succeeded", "Failed")
    ]


def in_manifests(snapshot: Snapshot) -> list[Found]:
    return [
        (item.ref, source.spec.of_pod, item.manifest.location)
        for item in given(snapshot)
        if item.ref.key[:2] in _KINDS and (source := item.manifest.shaped(PodSource))
    ]


@derived
def _has_template(snapshot: Snapshot, owners: tuple[OwnerReference, ...]) -> bool:
    above = owners_above(snapshot, owners)
    return any((split_api_version(each.api_version)[0], each.kind) in _SETS for each in above)
