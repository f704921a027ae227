"""Which service accounts are in use, and whether that could be read."""

from dataclasses import replace

from kdoctor.analysis.controllers.workloads import Workload, pod_sets, running_pods
from kdoctor.analysis.leftovers.leftover import PURPOSE
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS
from kdoctor.resources.rbac import BINDINGS, ROLES
from kdoctor.resources.sweep import by_namespace


@derived
def can_tell(snapshot: Snapshot) -> bool:
    """Only the whole cluster shows that nobody uses a thing, so `-n` does not narrow these."""
    queries = (replace(each, optional=PURPOSE) for each in (*ROLES, *BINDINGS, *POD_SETS.values()))
    return snapshot.has(*queries)


def workloads(snapshot: Snapshot) -> list[Workload]:
    return [each for each in pod_sets(snapshot, None, PURPOSE) if not each.is_kdoctor]


@derived
def is_in_use(snapshot: Snapshot, account: str) -> bool:
    """`account` is `namespace/name`. True unless the opposite is certain."""
    if account in _of_workloads(snapshot):
        return True
    home, _, name = account.partition("/")
    has_pods = any(each.resource.name == "pods" for each in by_namespace(snapshot).get(home, ()))
    if snapshot.options.namespace in (None, home) and not has_pods:
        return False
    was_read = snapshot.has(replace(PODS, namespace=home, optional=PURPOSE))
    return not was_read or any(pod.account == name for pod in running_pods(snapshot, home, PURPOSE))


@derived
def _of_workloads(snapshot: Snapshot) -> set[str]:
    return {f"{each.ref.namespace}/{each.account}" for each in workloads(snapshot)}
