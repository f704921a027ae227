"""Which service accounts are in use, and whether that could be read."""

from dataclasses import replace

from kdoctor.checks.leftovers.leftover import product_labels
from kdoctor.checks.leftovers.running import PURPOSE, named_in
from kdoctor.facts.workloads.workloads import Workload, pod_sets, running_pods
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS
from kdoctor.resources.rbac import BINDINGS, ROLES
from kdoctor.resources.sweep import by_namespace, swept_types


@derived
def can_tell(snapshot: Snapshot) -> bool:
    """Only the whole cluster shows that nobody uses a thing, so `-n` does not narrow these."""
    queries = (replace(each, optional=PURPOSE) for each in (*ROLES, *BINDINGS, *POD_SETS.values()))
    return snapshot.has(*queries)


def workloads(snapshot: Snapshot) -> list[Workload]:
    return [each for each in pod_sets(snapshot, None, PURPOSE) if not each.is_kdoctor]


def running_products(snapshot: Snapshot) -> set[str]:
    sets = (
        each for q in POD_SETS.values() for each in snapshot.objects(replace(q, optional=PURPOSE))
    )
    marks = [*(each.metadata.labels for each in sets), *(e.labels for e in workloads(snapshot))]
    return {name for labels in marks for name in product_labels(labels)}


@derived
def is_in_use(snapshot: Snapshot, account: str) -> bool:
    """`account` is `namespace/name`. True unless the opposite is certain."""
    if account in _of_workloads(snapshot):
        return True
    home, _, name = account.partition("/")
    of_jobs = named_in(snapshot, ("jobs.batch",), home)  # one may have no pod just now
    if of_jobs and f"ServiceAccount/{name}" in of_jobs:
        return True
    has_pods = any(each.resource.name == "pods" for each in by_namespace(snapshot).get(home, ()))
    is_swept = snapshot.discovery.named("pods") in swept_types(snapshot)
    if is_swept and snapshot.options.namespace in (None, home) and not has_pods:
        return False
    was_read = snapshot.has(replace(PODS, namespace=home, optional=PURPOSE))
    return not was_read or any(pod.account == name for pod in running_pods(snapshot, home, PURPOSE))


@derived
def _of_workloads(snapshot: Snapshot) -> set[str]:
    return {f"{each.ref.namespace}/{each.account}" for each in workloads(snapshot)}
