"""The parts of a pod's spec that a version of Kubernetes can take away, wherever pods come from."""

from dataclasses import replace

from kdoctor.checks.manifests.input.placing import given
from kdoctor.model.queries import SWEEP, Objects, Query
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.shapes import KubeObject, OwnerReference, Phase, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.placement import Placement
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_resource, owners_above
from kdoctor.resources.volumes import VolumeSource


class Spec(Placement, frozen=True):
    """Of a pod, or of what has a template for one."""

    volumes: tuple[VolumeSource, ...] = ()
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
    return any((each.group, each.kind) in _SETS for each in above)
