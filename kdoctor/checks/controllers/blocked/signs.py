"""Signs of trouble in what has been read anyway. Without one, Events and whole pods stay unread."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from kdoctor.facts.admission.records import last_written
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.resources.pod_sets import PodSet, pod_set_queries
from kdoctor.resources.scheduling import STARTS, TOLERATIONS
from kdoctor.resources.sweep import metadata_of

_UNFINISHED = "batch.kubernetes.io/job-tracking"  # a finalizer on the pods of Jobs
_AT_ONCE = timedelta(seconds=5)


def may_have_unready_pods(snapshot: Snapshot) -> bool:
    pods = filter(_may_wait, metadata_of(snapshot, "pods", STARTS))
    return bool(homes_of_unready(snapshot, pods, STARTS))


def homes_of_unready(
    snapshot: Snapshot, pods: Iterable[Metadata], purpose: str
) -> list[str | None]:
    """The namespaces that have more of these pods than their workloads report as ready."""
    unready = Counter(pod.namespace for pod in pods)
    for query in pod_set_queries(snapshot.options.namespace, purpose).values():
        for each in snapshot.objects(query):
            unready[each.metadata.namespace] -= each.status.ready
    return list(+unready)


def _may_wait(pod: Metadata) -> bool:
    """Not a static pod, nor that of a Job that has finished."""
    kinds = {each.kind for each in pod.owner_references}
    return "Node" not in kinds and ("Job" not in kinds or _UNFINISHED in pod.finalizers)


def may_have_unscheduled_pods(snapshot: Snapshot) -> bool:
    """Nobody has written the status of such a pod."""
    return not all(
        any(each.subresource or each.manager == "kubelet" for each in pod.managed_fields)
        for pod in metadata_of(snapshot, "pods", STARTS)
    )


def may_lack_pods(snapshot: Snapshot) -> bool:
    """A rollout that cannot begin leaves its Deployment ready, and its newest ReplicaSet empty."""
    types = "pods", "replicasets.apps", "jobs.batch"
    pods, replica_sets, jobs = for_each(lambda each: metadata_of(snapshot, each, STARTS), types)
    replicated = _sets(snapshot, "Deployment", "StatefulSet")
    if any(each.status.ready < (each.spec.replicas or 0) for each in replicated):
        return True
    daemon_sets = _sets(snapshot, "DaemonSet")
    if any(each.status.lacks_a_daemon for each in daemon_sets) or short_daemon_sets(snapshot):
        return True
    stopped = {each.metadata.uid for each in replicated if each.spec.replicas == 0}
    by_owner = grouped(replica_sets, lambda e: next((o.uid for o in e.owner_references), e.uid))
    with_pods = {owner.uid for pod in pods for owner in pod.owner_references}
    for those in (those for owner, those in by_owner.items() if owner not in stopped):
        newest = max(those, key=lambda each: each.creation_timestamp or snapshot.now)
        # A rollback scales it down, which is a later write.
        if newest.uid not in with_pods and not _was_written_later(newest):
            return True
    return any(e.uid not in with_pods and not _was_written_later(e, "status") for e in jobs)


@derived
def short_daemon_sets(snapshot: Snapshot) -> set[Key]:
    """Those that lack a ready pod somewhere. That is read only if one has none at all.

    Managed clusters have DaemonSets for nodes that they lack, such as those with Windows.
    """
    if all(each.status.ready for each in _sets(snapshot, "DaemonSet")):
        return set()
    sets = snapshot.objects(replace(TOLERATIONS["DaemonSet"], namespace=snapshot.options.namespace))
    return {each.ref("apps", "DaemonSet").key for each in sets if each.status.number_unavailable}


def _was_written_later(meta: Metadata, subresource: str = "") -> bool:
    created, written = meta.creation_timestamp, last_written(meta, subresource)
    return bool(created and written and written - created > _AT_ONCE)


def _sets(snapshot: Snapshot, *kinds: str) -> list[PodSet]:
    queries = pod_set_queries(snapshot.options.namespace, STARTS)
    return [each for kind in kinds for each in snapshot.objects(queries["apps", kind])]
