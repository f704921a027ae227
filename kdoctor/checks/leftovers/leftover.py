"""An object that has outlived its installation, and the product that it belongs to."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from kdoctor.checks.leftovers.running import PURPOSE, has_ended, release_of
from kdoctor.facts.installations.owners import is_managed
from kdoctor.facts.objects.deletion_state import deletion_of
from kdoctor.facts.workloads.grants import is_built_in
from kdoctor.facts.workloads.users import named_by
from kdoctor.facts.workloads.workloads import Workload, pod_sets, running_pods
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.namespaces import is_missing
from kdoctor.resources.pod_sets import POD_SETS, pod_set_queries
from kdoctor.resources.pods import PODS
from kdoctor.resources.rbac import BINDINGS, ROLES
from kdoctor.resources.sweep import by_namespace, swept_types

_PRODUCT_LABELS = [f"app.kubernetes.io/{key}" for key in ("instance", "part-of", "name")]


class Leftover(NamedTuple):
    entry: Entry
    product: str
    why: str  # a clause


def product_in(labels: dict[str, str]) -> str | None:
    # Kubebuilder makes each object an instance of its own.
    keys = _PRODUCT_LABELS[1:] if "app.kubernetes.io/created-by" in labels else _PRODUCT_LABELS
    return next((labels[key] for key in keys if labels.get(key)), None)


def product_labels(labels: dict[str, str]) -> set[str]:
    return {labels[key] for key in _PRODUCT_LABELS if labels.get(key)}


def installation_names(leftovers: Iterable[Leftover]) -> dict[str, str]:
    """Charts label only some of their objects with the instance; this names the rest by it."""
    return {
        name: each.product
        for each in leftovers
        if _PRODUCT_LABELS[0] in each.entry.metadata.labels
        for name in product_labels(each.entry.metadata.labels)
    }


def is_unattended(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether nothing is known to own it, to manage it, or to be deleting it."""
    release = release_of(entry.metadata)
    return stands_alone(snapshot, entry) and (release is None or has_ended(snapshot, release))


def stands_alone(snapshot: Snapshot, entry: Entry) -> bool:
    """Like `is_unattended`, but whatever has become of its Helm release."""
    meta = entry.metadata
    if meta.owner_references or is_managed(meta) or is_built_in(meta):
        return False
    return not (deletion_of(snapshot, entry) or is_missing(snapshot, meta.namespace))


@derived
def can_tell(snapshot: Snapshot) -> bool:
    """Only the whole cluster shows that nobody uses a thing, so `-n` does not narrow these."""
    queries = (replace(each, optional=PURPOSE) for each in (*ROLES, *BINDINGS, *POD_SETS.values()))
    return snapshot.has(*queries)


def workloads(snapshot: Snapshot) -> list[Workload]:
    return [each for each in pod_sets(snapshot, None, PURPOSE) if not each.is_kdoctor]


def running_products(snapshot: Snapshot) -> set[str]:
    sets = (each for q in pod_set_queries(None, PURPOSE).values() for each in snapshot.objects(q))
    marks = [*(each.metadata.labels for each in sets), *(e.labels for e in workloads(snapshot))]
    return {name for labels in marks for name in product_labels(labels)}


@derived
def is_in_use(snapshot: Snapshot, account: str) -> bool:
    """`account` is `namespace/name`. True unless the opposite is certain."""
    if account in _of_workloads(snapshot):
        return True
    home, _, name = account.partition("/")
    of_jobs = named_by(snapshot, "jobs.batch", home, PURPOSE)  # one may have no pod just now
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
