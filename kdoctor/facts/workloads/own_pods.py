"""The pods of a workload, by their owners: charts give unrelated pods the same labels."""

from collections.abc import Sequence

from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject, Metadata, OwnerReference
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_health import PodHealth, pod_health
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.sweep import metadata_of, optional_listing

_PURPOSE = "why pods are not ready"


@derived
def pods_of(snapshot: Snapshot, ref: ObjectRef) -> list[PodHealth]:
    """Those that have not ended first, and then the newest. A pod has itself."""
    pods = _pods_around(snapshot, ref)
    if ref.kind == "Pod":
        return [pod for pod in pods if pod.name == ref.name]
    own = [pod for pod in pods if any(_is_of(ref, e) for e in pod.metadata.owner_references)]
    if not own and pods:
        sets = pod_sets(snapshot, ref.namespace, _PURPOSE)
        alike = (
            p
            for e in sets
            if e.ref.key == ref.key
            for p in pods
            if e.has_pod(p.object, p.metadata.labels)
        )
        own = [pod for pod in alike if not _is_anothers(pod, sets)]
    return sorted(
        own,
        key=lambda p: (has_ended(p), snapshot.age_of(p.metadata)),
    )


def _pods_around(snapshot: Snapshot, ref: ObjectRef) -> Sequence[PodHealth]:
    """If a pod has gone since the sweep, its successor may lack the label."""
    every = pod_health(ref.namespace)
    if not snapshot.asked(every) and (label := label_of(snapshot, ref)):
        pods = snapshot.objects(pod_health(ref.namespace, label))
        if {each.uid for each in _swept(snapshot, ref)} <= {each.metadata.uid for each in pods}:
            return pods
    return snapshot.objects(every)


def _swept(snapshot: Snapshot, ref: ObjectRef) -> list[Metadata]:
    pods = pods_by_namespace(snapshot).get(ref.namespace, ())
    return [pod for pod in pods if any(_is_of(ref, each) for each in pod.owner_references)]


@derived
def label_of(snapshot: Snapshot, ref: ObjectRef) -> str | None:
    """The rarest `key=value` of its template that all its pods bear, by what has been read."""
    home = snapshot.options.namespace
    if not snapshot.asked(*pod_listing(snapshot), *pod_set_queries(home).values()):
        return None
    pods, own = pods_by_namespace(snapshot).get(ref.namespace, ()), _swept(snapshot, ref)
    template = _template_labels(snapshot).get(ref.key, {}) if own else {}
    bearers = {
        f"{key}={value}": sum(pod.labels.get(key) == value for pod in pods)
        for key, value in template.items()
        if all(pod.labels.get(key) == value for pod in own)
    }
    telling = (label for label, count in bearers.items() if count < len(pods))
    return min(telling, key=bearers.__getitem__, default=None)


@derived
def _template_labels(snapshot: Snapshot) -> dict[Key, dict[str, str]]:
    sets = pod_sets(snapshot, snapshot.options.namespace, _PURPOSE)
    return {each.ref.key: each.labels for each in sets}


def pod_listing(snapshot: Snapshot) -> list[Objects[KubeObject]]:
    return optional_listing(snapshot, "pods", _PURPOSE)


@derived
def pods_by_namespace(snapshot: Snapshot) -> dict[str | None, list[Metadata]]:
    return grouped(metadata_of(snapshot, "pods", _PURPOSE), lambda each: each.namespace)


def _is_anothers(pod: PodHealth, sets: list[Workload]) -> bool:
    """A ReplicaSet that its Deployment has adopted may have any name."""
    return any(
        owner.kind != "ReplicaSet" or any(_is_of(each.ref, owner) for each in sets)
        for owner in pod.metadata.owner_references
    )


def _is_of(ref: ObjectRef, owner: OwnerReference) -> bool:
    return (ref.kind, ref.name) in (set_of(owner), (owner.kind, owner.name))


def set_of(owner: OwnerReference) -> tuple[str, str]:
    """A ReplicaSet is named for its Deployment and a hash, and a Job for its CronJob and a time."""
    above = {"ReplicaSet": "Deployment", "Job": "CronJob"}.get(owner.kind)
    return (above, owner.name.rpartition("-")[0]) if above else (owner.kind, owner.name)


def has_ended(pod: PodHealth) -> bool:
    """Or is being deleted."""
    is_evicted = pod.status.state_of("DisruptionTarget") == "True"
    return pod.has_finished or is_evicted or pod.metadata.deletion_timestamp is not None


def is_ready(pod: PodHealth) -> bool:
    return pod.status.state_of("Ready") == "True"


def revision_of(pod: PodHealth) -> str | None:
    labels = pod.metadata.labels
    return labels.get("pod-template-hash") or labels.get("controller-revision-hash")
