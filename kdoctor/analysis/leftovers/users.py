"""Which service accounts are in use, and whether that could be read."""

from dataclasses import replace

from kdoctor.analysis.controllers.workloads import Workload, pod_sets, running_pods
from kdoctor.analysis.leftovers.leftover import PURPOSE, product_labels, release_of
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_inputs import PodInputs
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


def is_used_by_others(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether a workload from outside its own release may run as this account or read this map."""
    if entry.resource.name not in ("serviceaccounts", "configmaps"):
        return False
    types = ("pods", *(query.resource for query in POD_SETS.values()))
    queries = [PodInputs(each, entry.metadata.namespace, PURPOSE) for each in types]
    if not snapshot.has(*queries):
        return True
    own, wanted = release_of(entry.metadata), f"{entry.resource.kind}/{entry.metadata.name}"
    found = (pair for query in queries for pair in (snapshot.answer(query).value or {}).items())
    return any(wanted in inputs and not (own and release == own[1]) for release, inputs in found)


@derived
def is_in_use(snapshot: Snapshot, account: str) -> bool:
    """`account` is `namespace/name`. True unless the opposite is certain."""
    if account in _of_workloads(snapshot):
        return True
    home, _, name = account.partition("/")
    has_pods = any(each.resource.name == "pods" for each in by_namespace(snapshot).get(home, ()))
    is_swept = snapshot.discovery.named("pods") in swept_types(snapshot)
    if is_swept and snapshot.options.namespace in (None, home) and not has_pods:
        return False
    was_read = snapshot.has(replace(PODS, namespace=home, optional=PURPOSE))
    return not was_read or any(pod.account == name for pod in running_pods(snapshot, home, PURPOSE))


@derived
def _of_workloads(snapshot: Snapshot) -> set[str]:
    return {f"{each.ref.namespace}/{each.account}" for each in workloads(snapshot)}
