"""Bindings to service accounts that are gone, and the roles that are left with them."""

import re
from collections.abc import Iterator, Sequence

from kdoctor.checks.leftovers.leftover import (
    Leftover,
    can_tell,
    is_in_use,
    is_unattended,
    product_in,
    product_labels,
    running_products,
)
from kdoctor.checks.leftovers.running import PURPOSE, release_of, unfinished_in
from kdoctor.facts.workloads.bindings import accounts_of, bindings, role_of
from kdoctor.facts.workloads.grants import is_built_in
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, derived, paired
from kdoctor.model.words import some
from kdoctor.resources.namespaces import is_missing
from kdoctor.resources.rbac import BINDINGS, RBAC_GROUP, ROLES, Binding
from kdoctor.resources.sweep import by_resource

_ALL_ACCOUNTS = "system:serviceaccounts"
_PLACEHOLDER = "system"  # the namespace in Kubebuilder's templates, which some releases forget
_ACCOUNTS = Objects("serviceaccounts", KubeObject, optional=PURPOSE)
_OF_THE_PLATFORM = re.compile(r"(system|kubeadm|eks|aks|gce|k3s|rke2)[:-]")


def dangling_bindings(snapshot: Snapshot) -> Iterator[Leftover]:
    if not any(_is_an_add_ons(snapshot, entry) for entry in _swept(snapshot, *BINDINGS, *ROLES)):
        return
    if not (can_tell(snapshot) and snapshot.has(_ACCOUNTS)):
        return
    found = [each for each in bindings(snapshot, PURPOSE) if _is_an_add_ons(snapshot, each[0])]
    for (entry, _), gone in paired(lambda each: _if_all_gone(snapshot, each[1]), found):
        product = product_in(entry.metadata.labels) or gone[0].partition("/")[0]
        yield Leftover(entry, product, f"its service account {some(gone)} is gone")


def their_roles(snapshot: Snapshot, others: Sequence[Leftover]) -> Iterator[Leftover]:
    """RBAC with the labels of a product that has no workload left, and roles that only it binds."""
    if not (others and can_tell(snapshot)):
        return
    running = running_products(snapshot)
    ended = {
        product: each.product
        for each in others
        if (product := product_in(each.entry.metadata.labels))
        if running.isdisjoint(product_labels(each.entry.metadata.labels))
    }
    left = {each.entry.ref.key: each.product for each in others}
    for entry, binding in bindings(snapshot, PURPOSE):
        product = ended.get(product_in(entry.metadata.labels) or "")
        is_new = entry.ref.key not in left and _is_an_add_ons(snapshot, entry)
        if product and is_new and _serves_nobody(snapshot, binding):
            left[entry.ref.key] = product
            yield Leftover(
                entry, product, f"it is labelled as part of {product}, which has no workload"
            )
    bound_by = _by_role(snapshot)
    for entry in _swept(snapshot, *ROLES):
        binders = [left.get(each.ref.key) for each, _ in bound_by.get(entry.ref.key, ())]
        product = ended.get(product_in(entry.metadata.labels) or "")
        # A role that is aggregated into another one is in use with no binding of its own.
        if binders and not any("aggregate" in key for key in entry.metadata.labels):
            product = binders[0]
        if product and all(binders) and _is_an_add_ons(snapshot, entry):
            yield Leftover(entry, product, "only leftover bindings, or none, refer to it")


def is_rbac_in_use(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether it is a binding for an account that is in use, or a role that someone holds."""
    if entry.resource.group != RBAC_GROUP:
        return False
    if not can_tell(snapshot):
        return True
    if binding := _bindings_by_key(snapshot).get(entry.ref.key):
        return _serves_a_workload(snapshot, binding)
    return any(
        _serves_a_workload(snapshot, binding)
        or not (is_unattended(snapshot, each) and _would_go(snapshot, each, binding))
        for each, binding in _by_role(snapshot).get(entry.ref.key, ())
    )


def _swept(snapshot: Snapshot, *queries: Objects[KubeObject]) -> Iterator[Entry]:
    return (each for query in queries for each in by_resource(snapshot).get(query.resource, ()))


def _would_go(snapshot: Snapshot, entry: Entry, binding: Binding) -> bool:
    return bool(release_of(entry.metadata) or _if_all_gone(snapshot, binding))


def _serves_a_workload(snapshot: Snapshot, binding: Binding) -> bool:
    for subject in binding.subjects:
        if subject.kind == "Group" and subject.name.startswith(_ALL_ACCOUNTS):
            home = subject.name.removeprefix(_ALL_ACCOUNTS).removeprefix(":")
            if not home or unfinished_in(snapshot, home) != []:
                return True
    return any(is_in_use(snapshot, each) for each in accounts_of(binding))


def _is_an_add_ons(snapshot: Snapshot, entry: Entry) -> bool:
    return not _OF_THE_PLATFORM.match(entry.metadata.name) and is_unattended(snapshot, entry)


@derived
def _bindings_by_key(snapshot: Snapshot) -> dict[Key, Binding]:
    return {entry.ref.key: binding for entry, binding in bindings(snapshot, PURPOSE)}


@derived
def _by_role(snapshot: Snapshot) -> dict[Key, list[tuple[Entry, Binding]]]:
    return grouped(bindings(snapshot, PURPOSE), lambda each: role_of(each[1]))


def _if_all_gone(snapshot: Snapshot, binding: Binding) -> list[str]:
    accounts = accounts_of(binding)
    is_only_for_them = len(accounts) == len(binding.subjects)
    return (
        accounts if is_only_for_them and all(_is_gone(snapshot, each) for each in accounts) else []
    )


def _serves_nobody(snapshot: Snapshot, binding: Binding) -> bool:
    accounts = accounts_of(binding)
    is_only_for_them = len(accounts) == len(binding.subjects)
    return is_only_for_them and not any(is_in_use(snapshot, each) for each in accounts)


def _is_gone(snapshot: Snapshot, account: str) -> bool:
    home, _, name = account.partition("/")
    if home == _PLACEHOLDER:
        return False
    exists = not is_missing(snapshot, home) if name == "default" else account in _existing(snapshot)
    return not (exists or account in _of_kubernetes(snapshot) or is_in_use(snapshot, account))


@derived
def _existing(snapshot: Snapshot) -> set[str]:
    return {f"{each.metadata.namespace}/{each.name}" for each in snapshot.objects(_ACCOUNTS)}


@derived
def _of_kubernetes(snapshot: Snapshot) -> set[str]:
    """Its controllers have accounts only if they are run with them."""
    own = (each for _, each in bindings(snapshot, PURPOSE) if is_built_in(each.metadata))
    return {account for each in own for account in accounts_of(each)}
