"""What a removal must leave in place, so that nothing which is managed or stored is lost."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kdoctor.checks.uninstall.data import custom_owner, made_by_others
from kdoctor.checks.uninstall.unread import unread_members, unread_types_in
from kdoctor.checks.uninstall.users import POD_INPUTS, users
from kdoctor.facts.deletion.cleanups import feared_in
from kdoctor.facts.deletion.simulation import Removal, simulate, takers
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.workloads.bindings import accounts_of, bindings, role_of
from kdoctor.model.grouping import reach
from kdoctor.model.refs import Key, ObjectRef, crd_ref, refs_of
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.resources.data_kinds import data_in
from kdoctor.resources.rbac import RBAC_GROUP
from kdoctor.resources.sweep import by_key, by_resource, owners_of

_NAMED_BY_PODS = (
    *POD_INPUTS,
    ("scheduling.k8s.io", "PriorityClass"),
    ("node.k8s.io", "RuntimeClass"),
)


def tools_of(removal: Removal) -> list[Installation]:
    """The installation, and the GitOps parents among its objects, from the top down."""
    tools = [removal.installation]
    for tool in tools:  # which grows
        below = (removal.nested[k] for k in sorted(tool.objects & removal.nested.keys(), key=str))
        tools += [each for each in below if each not in tools]
    return tools


def members_of(removal: Removal) -> set[Key]:
    """What those tools would delete, less the parents themselves."""
    tools = tools_of(removal)
    members = {key for tool in tools for key in tool.objects if key in removal.doomed}
    return members - {tool.ref.key for tool in tools if tool.noun}


def spared(snapshot: Snapshot, removal: Removal) -> set[Key]:
    """The members whose deletion would take something of value, and what those need."""
    above = takers(snapshot, removal)

    def with_takers(keys: Iterable[Key]) -> set[Key]:
        return set(reach(keys, lambda key: above.get(key, ()))) & removal.doomed.keys()

    staying = with_takers(_valuable(snapshot, removal))
    members, unread = members_of(removal), {each.key for each in unread_members(snapshot, removal)}
    if staying & members or unread:
        staying |= with_takers(_of_use_with_data(members, staying))
    if staying or _manages_something(snapshot, removal):
        staying |= with_takers(_perhaps_needed(snapshot, members))
    staying |= with_takers(needed(snapshot, removal, staying))
    return staying & members | unread


def without(snapshot: Snapshot, removal: Removal, kept: set[Key]) -> Removal:
    """What goes if the other members are deleted one by one, and not by their tools."""
    rest = frozenset(members_of(removal) - kept)
    own = removal.installation
    return simulate(
        snapshot, replace(own, objects=rest, kept=own.kept | kept, hooks=frozenset(), orphans=False)
    )


def _valuable(snapshot: Snapshot, removal: Removal) -> Iterator[Key]:
    shipped = _shipped(removal)
    for key, entry in removal.doomed.items():
        # An operator can act on the deletion of its own objects with no finalizer.
        is_the_operators = crd_ref(entry.resource.name).key in shipped
        if (
            data_in(entry.ref) == "storage"
            or is_the_operators
            or unread_types_in(snapshot, entry.ref)
            or custom_owner(snapshot, removal, entry)
        ):
            yield key
        yield from (each.ref.key for each in made_by_others(snapshot, removal, entry))
    yield from (hold.entry.ref.key for hold in feared_in(snapshot, removal))


def _shipped(removal: Removal) -> set[Key]:
    return {key for tool in tools_of(removal) for key in tool.objects | tool.kept}


def _of_use_with_data(members: set[Key], staying: set[Key]) -> Iterator[Key]:
    """Kept data is of little use without its passwords, and half of a product's CRDs of none."""
    keeps_a_crd = any(ObjectRef(*key).is_crd for key in staying)
    for ref in refs_of(members):
        if data_in(ref) == "credentials" or (keeps_a_crd and ref.is_crd):
            yield ref.key


def _manages_something(snapshot: Snapshot, removal: Removal) -> bool:
    return any(
        by_resource(snapshot).get(key[3]) for key in _shipped(removal) if ObjectRef(*key).is_crd
    )


def _perhaps_needed(snapshot: Snapshot, members: set[Key]) -> Iterator[Key]:
    inputs = (key for key in members if key[:2] in POD_INPUTS)
    return (key for key in inputs if not users(snapshot, ObjectRef(*key)).are_all)


def needed(snapshot: Snapshot, removal: Removal, staying: set[Key]) -> list[Key]:
    """The members that a workload, a pod or a custom object that stays runs on."""
    members, shipped = members_of(removal), _shipped(removal)
    homes = {key[2] for key in members} - {None}

    def stays(user: ObjectRef) -> bool:
        return user.key in staying or not removal.takes(user)

    def if_named(ref: ObjectRef) -> Iterator[Key]:
        places = [ref.namespace] if ref.namespace else homes
        if any(stays(user) for home in places for user in users(snapshot, ref, home).found):
            yield ref.key

    def if_held(rights: set[Key], account: ObjectRef) -> Iterator[Key]:
        """Another product's account counts only where the operator runs something as it."""
        holders = filter(stays, users(snapshot, account).found)
        in_use = (account.key in shipped or _is_managed(snapshot, shipped, e) for e in holders)
        if account.key in staying & members or any(in_use):
            yield from rights

    named = (if_named(ObjectRef(*key)) for key in members if key[:2] in _NAMED_BY_PODS)
    return all_of([*named, *(if_held(*each) for each in _rights(snapshot, members))])


def _rights(snapshot: Snapshot, members: set[Key]) -> Iterator[tuple[set[Key], ObjectRef]]:
    """The bindings and roles among the members, with each account that holds them."""
    if not any(key[0] == RBAC_GROUP for key in members):
        return
    for entry, binding in bindings(snapshot, "the rights of the workloads that stay"):
        if rights := {entry.ref.key, role_of(binding)} & members:
            for home, _, name in (each.partition("/") for each in accounts_of(binding)):
                yield rights, ObjectRef("", "ServiceAccount", home, name)


def _is_managed(snapshot: Snapshot, shipped: set[Key], user: ObjectRef) -> bool:
    """Whether it is an object of one of the installation's CRDs, or belongs to one."""
    entry = by_key(snapshot).get(user.key)
    chain = [entry, *owners_of(snapshot, entry)] if entry else []
    return any(crd_ref(each.resource.name).key in shipped for each in chain)
