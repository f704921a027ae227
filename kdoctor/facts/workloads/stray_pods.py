"""The pods that no workload's template describes. Reading all pods whole doubles a check's time."""

from dataclasses import replace

from kdoctor.facts.workloads.own_pods import pod_listing, pods_by_namespace, set_of
from kdoctor.facts.workloads.workloads import Workload, pod_sets, running_pods
from kdoctor.model.queries import Objects
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pods import PODS, Pod


@derived
def lists_of_strays(snapshot: Snapshot) -> list[Objects[Pod]]:
    """One for each namespace that has any, or else that of all pods."""
    options = snapshot.options
    if options.namespace or not (options.is_only_a_look and snapshot.has(*pod_listing(snapshot))):
        return [PODS]
    known = {(each.ref.namespace, each.ref.kind, each.ref.name) for each in pod_sets(snapshot)}
    pods = [pod for those in pods_by_namespace(snapshot).values() for pod in those]
    homes = {
        pod.namespace
        for pod in pods
        if not any((pod.namespace, *set_of(owner)) in known for owner in pod.owner_references)
    }
    if 2 * sum(pod.namespace in homes for pod in pods) >= len(pods):
        return [PODS]
    return [replace(PODS, namespace=home) for home in sorted(homes, key=str)]


@derived
def stray_pods(snapshot: Snapshot) -> list[Workload]:
    """And their neighbours."""
    lists = lists_of_strays(snapshot)
    snapshot.need(*lists)
    return [pod for query in lists for pod in running_pods(snapshot, query.namespace)]
