"""Which workloads are operators."""

from dataclasses import replace

from kdoctor.facts.admission.registrations import REGISTRATION_INPUTS, registrations_in
from kdoctor.facts.deletion.holds import verdicts_by_kind
from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.facts.objects.names import product_of, whole
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.unserved import AGGREGATED_GROUPS, watched_by_role
from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.grouping import by_first
from kdoctor.model.refs import BUILT_IN_GROUPS, Key, ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crds import CRDS
from kdoctor.resources.rbac import PolicyRule, Role
from kdoctor.resources.services import SERVICES

PURPOSE = "whether operators work"
INPUTS = (
    *(replace(each, optional=PURPOSE) for each in (*REGISTRATION_INPUTS, SERVICES)),
    *grants.inputs(),
)


def is_operator(snapshot: Snapshot, workload: Workload) -> bool:
    if workload.is_kdoctor or workload.batch:
        return False
    return extends_kubernetes(snapshot, workload) or _watches_the_cluster(snapshot, workload)


def extends_kubernetes(snapshot: Snapshot, workload: Workload) -> bool:
    has_rights = any(_custom_groups(each.rule) for each in _rights(snapshot, workload))
    return has_rights or _is_a_backend(snapshot, workload) or _has_lost_its_role(snapshot, workload)


def _watches_the_cluster(snapshot: Snapshot, workload: Workload) -> bool:
    """A controller of built-in types, such as an autoscaler. No ordinary application does that."""
    rights = _rights(snapshot, workload)
    return any("watch" in each.rule.verbs and not each.namespace for each in rights)


def handles_a_finalizer(snapshot: Snapshot, workload: Workload) -> bool:
    """This takes the sweep, so ask it only about a workload that is known to fail."""
    may_write = any(each.writes for each in _rights(snapshot, workload))
    return may_write and snapshot.has(*INPUTS) and workload.ref.key in _finalizing(snapshot)


@derived
def _finalizing(snapshot: Snapshot) -> set[Key]:
    return {ref.key for verdict in verdicts_by_kind(snapshot) for ref in verdict.workloads}


def may_lack_something(snapshot: Snapshot, workload: Workload) -> bool:
    """By its roles alone. Where there are too many logs, these are read first."""
    return bool(
        watched_by_role(snapshot, workload.identity) or _unbound_roles_of(snapshot, workload)
    )


def _rights(snapshot: Snapshot, workload: Workload) -> list[grants.Grant]:
    return grants.own_rights(snapshot, workload.identity)


def _custom_groups(rule: PolicyRule) -> set[str]:
    return set(rule.api_groups) - {"*", *BUILT_IN_GROUPS, *AGGREGATED_GROUPS}


def _is_a_backend(snapshot: Snapshot, workload: Workload) -> bool:
    selectors = _backend_selectors(snapshot).get(workload.ref.namespace, ())
    return any(each.items() <= workload.labels.items() for each in selectors)


@derived
def _backend_selectors(snapshot: Snapshot) -> dict[str | None, list[dict[str, str]]]:
    registering = (replace(each, optional=PURPOSE) for each in REGISTRATION_INPUTS)
    services = replace(SERVICES, optional=PURPOSE)
    called = {
        registration.service.key
        for query in registering
        for each in snapshot.objects(query)
        for registration in registrations_in(each.ref("", ""), each)
    }
    backends = (e for e in snapshot.objects(services) if e.ref("", "Service").key in called)
    return by_first((e.metadata.namespace, e.spec.selector) for e in backends if e.spec.selector)


def _has_lost_its_role(snapshot: Snapshot, workload: Workload) -> bool:
    """Nobody may write a product's types any more, and this workload is that product's."""
    if any("*" in e.rule.api_groups and "*" in e.rule.verbs for e in _rights(snapshot, workload)):
        return False
    rules = (rule for role in _unbound_roles_of(snapshot, workload) for rule in role.rules or ())
    if any(_custom_groups(each) - _attended_groups(snapshot) for each in rules):
        return True
    is_called_one = not workload.names.isdisjoint(("operator", "controller", "manager"))
    return is_called_one and not workload.names.isdisjoint(_words_of_unattended_types(snapshot))


def _unbound_roles_of(snapshot: Snapshot, workload: Workload) -> list[Role]:
    """Those that came with it, and that nothing binds."""
    return [
        role
        for role in _unbound_roles(snapshot)
        if (workload.release and workload.release == role.metadata.annotations.get(RELEASE_NAME))
        or (workload.account != "default" and role.name.startswith(workload.account))
    ]


@derived
def by_group(snapshot: Snapshot) -> dict[str, list[ObjectRef]]:
    """The workloads in all namespaces that have rights on each custom group, or had them."""
    found: dict[str, list[ObjectRef]] = {}
    for each in pod_sets(snapshot, None, PURPOSE):
        lost = (rule for role in _unbound_roles_of(snapshot, each) for rule in role.rules or ())
        rules = (*lost, *(grant.rule for grant in _rights(snapshot, each)))
        for group in {group for rule in rules for group in _custom_groups(rule)}:
            found.setdefault(group, []).append(each.ref)
    return found


@derived
def _attended_groups(snapshot: Snapshot) -> set[str]:
    return {
        group
        for rights in grants.of_all_accounts(snapshot)
        for each in rights
        if each.writes
        for group in each.rule.api_groups
    }


@derived
def _unbound_roles(snapshot: Snapshot) -> list[Role]:
    roles = (role for _, role in grants.unbound_roles(snapshot) if not grants.is_for_people(role))
    return [role for role in roles if any(each.api_groups for each in role.rules or ())]


@derived
def _words_of_unattended_types(snapshot: Snapshot) -> frozenset[str]:
    snapshot.need(replace(CRDS, optional=PURPOSE))
    known = snapshot.discovery.resources if grants.are_known(snapshot) else ()
    custom = (
        each for each in known if each.custom and each.group not in _attended_groups(snapshot)
    )
    return frozenset(word for e in custom for word in (*product_of(e.group), whole(e.kind)))
