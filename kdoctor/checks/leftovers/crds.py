"""CRDs that no controller serves. In doubt, one is served."""

from collections.abc import Iterator

from kdoctor.checks.leftovers.leftover import (
    Leftover,
    can_tell,
    is_in_use,
    is_unattended,
    product_in,
    workloads,
)
from kdoctor.checks.leftovers.running import any_is_running
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.installations.field_managers import is_client, names_a_product
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.facts.objects.catalogue import is_kubernetes_own
from kdoctor.facts.objects.names import product_label, product_of, stems_of, within
from kdoctor.facts.workloads import grants
from kdoctor.model.grouping import by_first
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, where
from kdoctor.resources.crds import CRDS, crds_by_name
from kdoctor.resources.sweep import by_resource

_USING = frozenset(["*", "list", "watch", "update", "patch"])
# Their controllers are part of a managed control plane, or they are contracts between products.
_OUT_OF_SIGHT = (
    "k8s.io",
    "k8s.aws",
    "amazonaws.com",
    "gke.io",
    "google.com",
    "openshift.io",
    "k3s.cattle.io",
    "helm.cattle.io",
)


def unserved_crds(snapshot: Snapshot) -> Iterator[Leftover]:
    crds = [
        each
        for each in by_resource(snapshot).get(CRDS.resource, ())
        if is_unattended(snapshot, each) and not _is_wanted(snapshot, each.metadata.name)
    ]
    for entry in where(lambda each: not has_controller(snapshot, each), crds):
        if entry.metadata.name not in _shipped_by_releases(snapshot):
            group = entry.metadata.name.partition(".")[2]
            product = product_in(entry.metadata.labels) or product_label(group)
            yield Leftover(entry, product, f"no workload has rights on {group} or bears its name")


def _is_wanted(snapshot: Snapshot, name: str) -> bool:
    """By what is about to be installed. One that never came into service has its own finding."""
    change, crd = snapshot.options.change, crds_by_name(snapshot).get(name)
    named = name in change.require_crds or name in _named_by_manifests(snapshot)
    return named or not (crd and crd.established) or crd.spec.group in _named_by_manifests(snapshot)


@derived
def _named_by_manifests(snapshot: Snapshot) -> set[str]:
    return {word for each in snapshot.options.change.manifests for word in (each.name, each.group)}


def has_controller(snapshot: Snapshot, crd: Entry) -> bool:
    if not can_tell(snapshot):
        return True
    # Some controllers create their own CRDs, and hold only a wildcard role.
    makers = [
        each.manager
        for each in crd.metadata.managed_fields
        if not (each.subresource or is_client(each.manager))
    ]
    by_its_maker = not stems_of(filter(names_a_product, makers)).isdisjoint(_names_in_use(snapshot))
    if by_its_maker or _is_group_served(snapshot, crd.metadata.name.partition(".")[2]):
        return True
    objects = by_resource(snapshot).get(crd.metadata.name, [])
    if any_is_running(snapshot, collected_with(snapshot, objects)):
        return True  # they would go with it
    # A controller outside the cluster shows only in what it does to its objects.
    return any(
        verdict_on(snapshot, each, finalizer).state in ("running", "unknown")
        for each in objects
        for finalizer in each.metadata.finalizers
        if not is_kubernetes_own(finalizer)
    )


@derived
def _is_group_served(snapshot: Snapshot, group: str) -> bool:
    if any(within(group, each) for each in _OUT_OF_SIGHT):
        return True
    if not stems_of(group.split(".")[:-1]).isdisjoint(_names_in_use(snapshot)):
        return True
    users = _users_by_product(snapshot).get(product_of(group) or group, ())
    kinds = (each.partition(" ") for each in users)
    return any(kind != "ServiceAccount" or is_in_use(snapshot, name) for kind, _, name in kinds)


@derived
def _names_in_use(snapshot: Snapshot) -> frozenset[str]:
    return frozenset().union(*(each.names for each in workloads(snapshot)))


@derived
def _users_by_product(snapshot: Snapshot) -> dict[object, list[str]]:
    """A product's controller need not have rights on each of its groups."""
    return by_first(
        (product_of(group) or group, subject)
        for subject, rights in grants.by_subject(snapshot, _USING).items()
        for group in {g for each in rights if not each.is_for_viewers for g in each.rule.api_groups}
    )


@derived
def _shipped_by_releases(snapshot: Snapshot) -> set[str]:
    """Those from a chart's crds/ folder bear no mark."""
    objects = (each for latest, _ in helm.releases(snapshot) for each in latest.objects)
    return {each.name for each in objects if each.from_crds_folder}
