"""What a removal must leave in place, so that nothing which is managed or stored is lost."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kdoctor.checks.leftovers.running import PodInputs
from kdoctor.checks.uninstall.cleanups import feared_in
from kdoctor.checks.uninstall.data import custom_owner, made_by_others
from kdoctor.facts.deletion.claims import claims_deleted_with
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.grouping import reach
from kdoctor.model.refs import Key, ObjectRef, crd_ref, namespace_ref
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.data_kinds import data_in
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_uid

_PURPOSE = "what the workloads that stay still need"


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
    takers: dict[Key, list[Key]] = {}
    for key, entry in removal.doomed.items():
        owners = (by_uid(snapshot).get(each.uid) for each in entry.metadata.owner_references)
        takers.setdefault(key, []).extend(each.ref.key for each in owners if each)
        takers[key] += namespace_ref(key[2] or "").key, crd_ref(entry.resource.name).key
        for claim in claims_deleted_with(snapshot, entry):
            takers.setdefault(claim.ref.key, []).append(key)

    def with_takers(keys: Iterable[Key]) -> set[Key]:
        return set(reach(keys, lambda key: takers.get(key, ()))) & removal.doomed.keys()

    staying = with_takers(_valuable(snapshot, removal))
    members = members_of(removal)
    if staying & members:
        staying |= with_takers(_needed(snapshot, removal, staying))
    return staying & members


def without(snapshot: Snapshot, removal: Removal, kept: set[Key]) -> Removal:
    """What goes if the other members are deleted one by one, and not by their tools."""
    rest = frozenset(members_of(removal) - kept)
    own = removal.installation
    return simulate(snapshot, replace(own, objects=rest, kept=own.kept | kept))


def _valuable(snapshot: Snapshot, removal: Removal) -> Iterator[Key]:
    shipped = {key for tool in tools_of(removal) for key in tool.objects | tool.kept}
    for key, entry in removal.doomed.items():
        # An operator can act on the deletion of its own objects with no finalizer.
        is_the_operators = crd_ref(entry.resource.name).key in shipped
        if (
            data_in(entry.ref) == "storage"
            or is_the_operators
            or custom_owner(snapshot, removal, entry)
        ):
            yield key
        yield from (each.ref.key for each in made_by_others(snapshot, removal, entry))
    yield from (hold.entry.ref.key for hold in feared_in(snapshot, removal))


def _needed(snapshot: Snapshot, removal: Removal, staying: set[Key]) -> Iterator[Key]:
    """Kept data is of little use without its passwords, and half of a product's CRDs of none."""
    members = members_of(removal)
    keeps_a_crd = any(ObjectRef(*key).is_crd for key in staying)
    for ref in (ObjectRef(*key) for key in members):
        if data_in(ref) == "credentials" or (keeps_a_crd and ref.is_crd):
            yield ref.key
    homes = {key[2] for key in members if key[1] in ("ConfigMap", "ServiceAccount")}
    queries = [(k, PodInputs(q.resource, h, _PURPOSE)) for k, q in POD_SETS.items() for h in homes]
    snapshot.need(*(query for _, query in queries))
    for kind, query in queries:
        for each in snapshot.answer(query).value or ():
            if (key := (*kind, each.namespace, each.name)) in staying or key not in removal.doomed:
                for name in each.named:
                    yield "", name.partition("/")[0], each.namespace, name.partition("/")[2]
