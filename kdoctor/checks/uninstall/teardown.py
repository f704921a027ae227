"""The order in which an installation, its controller, registrations and finalizers go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kdoctor.checks.uninstall import steps
from kdoctor.checks.uninstall.consequences import consequences, removal_of
from kdoctor.checks.uninstall.keeping import members_of, tools_of, without
from kdoctor.checks.uninstall.registrations import Unserved, going_workloads, unserved, writers
from kdoctor.checks.uninstall.steps import Step
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads.workloads import Workload, running_pods
from kdoctor.model.grouping import distinct
from kdoctor.model.refs import Key, refs_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.sweep import by_owner


@dataclass(frozen=True)
class Way:
    """One way to carry out a removal."""

    whole: Removal  # as its tool would do it
    going: Removal  # what goes this way
    kept: frozenset[Key] = frozenset()  # the members that this way leaves in place
    deleted: Sequence[Hold] = ()  # their objects go first, while the controller runs
    gone: frozenset[Key] = frozenset()  # those objects, and all that goes with them
    stripped: Sequence[Hold] = ()  # these come off once it has stopped
    hooks: tuple[str, ...] = ()  # Helm's hooks for a deletion
    keeps: bool = False  # it runs no hook, and lets no dependent be collected


def teardown(snapshot: Snapshot, way: Way, deletions: Sequence[Step] = ()) -> Iterator[Step]:
    going = way.going
    lost = [e for e in unserved(snapshot, going) if not (e.object.is_crd and going.takes(e.object))]
    rewritten = {each.object: writers(snapshot, going, each) for each in lost}
    late = [each for each in lost if rewritten[each.object]]
    stopping = (*_controllers(snapshot, way), *(w for each in rewritten.values() for w in each))
    controllers = distinct(stopping, lambda each: each.ref.key)
    # Otherwise the tool goes first, since its hooks may need the controller.
    stops_first = any(going.takes(hold.entry.ref) for hold in way.stripped) or any(
        _obstructs(snapshot, each, _types_touched(going)) for each in late
    )
    by_hand = _is_by_hand(way, stops_first)
    tools = tools_of(way.whole) if by_hand else []
    early = [
        each
        for each in lost
        if not rewritten[each.object] and (stops_first or by_hand or not going.takes(each.object))
    ]
    removal = list(_by_hand(snapshot, way) if by_hand else _by_its_tool(snapshot, way))

    yield from (steps.detach(snapshot, tool, tool.detach) for tool in tools if tool.detach)
    yield from deletions
    yield from steps.deregister(snapshot, early)
    yield from _stop(snapshot, way, controllers) if stops_first else removal
    # A webhook that must allow the deletion of its own pods goes now, and again if it came back.
    yield from steps.deregister(snapshot, [e for e in late if _obstructs(snapshot, e, {"pods"})])
    yield from steps.await_end(snapshot, controllers)
    yield from steps.deregister(snapshot, late)
    yield from _orphaning(snapshot, way)
    gone = way.gone | {tool.ref.key for tool in tools}
    left = [each for each in way.stripped if each.entry.ref.key not in gone]
    yield from steps.strip(snapshot, left, may_be_off=bool(way.deleted))
    yield from removal if stops_first else ()
    for tool in tools:
        yield from steps.forget(snapshot, tool)
    yield Step("", snapshot.options.command("kdoctor", "check"))


def _is_by_hand(way: Way, stops_first: bool) -> bool:
    """Whether kubectl must delete the members one by one."""
    own = way.whole.installation
    reconciled = {key for tool in tools_of(way.whole) if tool.detach for key in tool.objects}
    would_return = any(hold.entry.ref.key in reconciled for hold in way.deleted)
    skips_hooks = way.keeps and way.hooks and own.ref.kind != "Release"
    is_unfit = would_return or (reconciled and stops_first) or skips_hooks
    return bool(way.kept or not own.removal or is_unfit)


def _stop(snapshot: Snapshot, way: Way, controllers: list[Workload]) -> Iterator[Step]:
    for batch in steps.batches(each.ref for each in controllers):
        part = removal_of(snapshot, batch).after(way.gone)
        says = [f"Stop the controller by deleting {some(batch)}."]
        says += consequences(snapshot, part, way.stripped, way.whole)
        yield Step(" ".join(says), steps.delete(snapshot, batch))


def _by_its_tool(snapshot: Snapshot, way: Way) -> Iterator[Step]:
    own = way.whole.installation
    what = f"{own.title} ({count(len(own.objects), 'object')})" if own.noun else own.title
    says = list(consequences(snapshot, way.going.after(way.gone), way.stripped))
    if not any(each.startswith(f"{what} would be deleted") for each in says[:1]):
        says.insert(0, f"Delete {what}.")
    if way.hooks and way.keeps:
        yield Step(" ".join(says), f"{own.removal} --no-hooks")
        return
    if way.hooks:
        hooks = some(way.hooks)
        says.append(f"That runs its delete hooks ({hooks}), which may destroy what it manages.")
    yield Step(" ".join(says), own.removal)


def _by_hand(snapshot: Snapshot, way: Way) -> Iterator[Step]:
    members = members_of(way.whole)
    for batch in steps.batches(refs_of(members - way.kept)):
        part = without(snapshot, way.whole, members - {each.key for each in batch}).after(way.gone)
        says = [f"Delete {some(batch)}.", *consequences(snapshot, part, way.stripped, way.whole)]
        yield Step(" ".join(says), steps.delete(snapshot, batch))


def _orphaning(snapshot: Snapshot, way: Way) -> Iterator[Step]:
    """An object that is being deleted goes with its last finalizer, and its dependents follow."""
    ending = (each.entry for each in way.stripped if each.entry.metadata.deletion_timestamp)
    owners = [each.ref for each in ending if each.metadata.uid in by_owner(snapshot)]
    for batch in steps.batches(owners) if way.keeps else ():
        says = f"Let the dependents of {some(batch)} outlive the deletion that has begun already:"
        yield Step(says, steps.delete(snapshot, batch, "--cascade=orphan", "--wait=false"))


def _controllers(snapshot: Snapshot, way: Way) -> Iterator[Workload]:
    """Those that would put a finalizer back, or run its cleanup."""
    verdicts = {verdict_on(snapshot, hold.entry, hold.finalizer) for hold in way.stripped}
    named = {ref.key for each in verdicts for ref in each.workloads if way.going.takes(ref)}
    unrecognised = any(each.state != "gone" and not each.workloads for each in verdicts)
    pods = running_pods(snapshot) if any(key[1] == "Pod" for key in named) else []
    for each in (*going_workloads(snapshot, way.going), *pods) if verdicts else ():
        if each.ref.key in named or (unrecognised and not each.owners):
            yield each


def _types_touched(going: Removal) -> set[str]:
    records = {f"{key[1].lower()}s" for key in going.installation.records}
    return records | {each.resource.name for each in going.doomed.values()}


def _obstructs(snapshot: Snapshot, registration: Unserved, types: set[str]) -> bool:
    """Whether, with no backend, it may keep objects of these types from being deleted."""
    if registration.object.is_api_service:
        return "namespaces" in types
    resources = list(filter(None, map(snapshot.discovery.named, types)))
    return registration.blocks and any(
        hook.webhook.covers(resource, "DELETE") or hook.webhook.covers(resource, "UPDATE")
        for hook in admission_webhooks(snapshot)
        if (hook.configuration, hook.webhook.name) == (registration.object, registration.part)
        for resource in resources
    )
