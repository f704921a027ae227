"""The pods of a workload, by their owners: charts give unrelated pods the same labels."""

from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import OwnerReference
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_health import PodHealth, pod_health

_PURPOSE = "why pods are not ready"


@derived
def pods_of(snapshot: Snapshot, ref: ObjectRef) -> list[PodHealth]:
    """Those that have not ended first, and then the newest. A pod has itself."""
    pods = snapshot.objects(pod_health(ref.namespace))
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
