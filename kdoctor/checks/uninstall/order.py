"""The steps that remove an installation: one order, or a choice between keeping and removing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kdoctor.checks.uninstall import steps
from kdoctor.checks.uninstall.consequences import consequences, removal_of
from kdoctor.checks.uninstall.data import custom_owner, losses
from kdoctor.checks.uninstall.keeping import needed, spared, tools_of, without
from kdoctor.checks.uninstall.steps import Step
from kdoctor.checks.uninstall.stranded import abandoned
from kdoctor.checks.uninstall.teardown import Way, teardown
from kdoctor.checks.uninstall.unread import unread_types_in
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.cleanups import (
    cleanup_sentences,
    feared_in,
    has_a_controller,
    is_destructive,
    may_destroy,
)
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.owners import is_managed
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.notes import heading
from kdoctor.model.refs import ObjectRef, refs_of
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import some
from kdoctor.resources.data_kinds import data_in, types_holding
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_key, owners_of


def safe_order(snapshot: Snapshot, removal: Removal) -> Fix:
    """The notes that start with a number are commands, and they destroy nothing that is managed."""
    removing = _way_that_removes(snapshot, removal)
    removes = list(teardown(snapshot, removing, _deletions(snapshot, removing)))
    if not _is_a_choice(snapshot, removing):
        return Fix.manual("The safe order", notes=tuple(_notes(removes)))
    destroying = f"R1 to R{len(removes)}"
    closing = f"Steps {destroying} DESTROY what it manages"
    if obstacles := _cannot_be_kept(snapshot, removal):
        first = [f"No order of steps keeps {some(obstacles)}. Move or back up what you need."]
    else:
        keeping = _way_that_keeps(snapshot, removing)
        keeps = list(teardown(snapshot, keeping))
        if len(keeps) == 1 and snapshot.options.change.preflight:  # only the last look is left
            first = ["To KEEP what it manages, do not run the command."]
        else:
            first = [
                heading(f"Either KEEP what it manages: steps 1 to {len(keeps)}"),
                _what_keeping_means(snapshot, keeping),
                *_notes(keeps),
            ]
            closing = f"Steps 1 to {len(keeps)} KEEP what it manages. Steps {destroying} DESTROY it"
    second = [
        heading(f"{'' if obstacles else 'Or '}REMOVE what it manages too: steps {destroying}"),
        "This cannot be undone, so back up what you need first.",
        *_notes(removes, "R"),
    ]
    summary = "Choose one way, and stop at any command that fails"
    return Fix.manual(summary, notes=(*first, *second, heading(closing)))


def _notes(each_step: Iterable[Step], label: str = "") -> Iterator[str]:
    for number, step in enumerate(each_step, start=1):
        if step.says:
            yield step.says
        yield f"{label}{number}. {step.command}"


def _way_that_removes(snapshot: Snapshot, removal: Removal) -> Way:
    by_fate = grouped(abandoned(snapshot, removal), lambda e: _is_deleted(snapshot, removal, e))
    deleted = by_fate.get(True, [])
    going = {each.entry.ref.key for each in deleted}
    return Way(
        whole=removal,
        going=removal,
        deleted=deleted,
        gone=frozenset(removal_of(snapshot, _with_their_owners(snapshot, deleted)).doomed),
        stripped=[each for each in by_fate.get(False, ()) if each.entry.ref.key not in going],
        hooks=tuple(hook for tool in tools_of(removal) for hook in tool.delete_hooks),
    )


def _is_deleted(snapshot: Snapshot, removal: Removal, hold: Hold) -> bool:
    """Nobody means to lose a Node or a Service because the controller put a finalizer on it."""
    resource, ref = hold.entry.resource, hold.entry.ref
    if not has_a_controller(snapshot, hold) or ref.is_namespace or ref.is_crd:
        return False
    if resource.built_in:
        is_controller = ref.key[:2] in POD_SETS
        return (
            resource.namespaced
            and not is_controller
            and (is_destructive(hold) or removal.takes(ref))
        )
    return True


def _way_that_keeps(snapshot: Snapshot, removing: Way) -> Way:
    whole, own = removing.whole, removing.whole.installation
    if own.hooks or own.orphans:  # it runs no hook, and kubectl would not orphan
        whole = simulate(snapshot, replace(own, hooks=frozenset(), orphans=False))
    # What `why` is asked about goes in either way.
    kept = spared(snapshot, whole) if whole.installation.noun else set()
    going = without(snapshot, whole, kept) if kept else whole
    stripped = abandoned(snapshot, going)
    return Way(whole, going, frozenset(kept), stripped=stripped, hooks=removing.hooks, keeps=True)


def _what_keeping_means(snapshot: Snapshot, way: Way) -> str:
    says = ["No cleanup runs, and no data is deleted."]
    if not way.whole.installation.noun:
        says = [f"No cleanup runs, but {way.whole.installation.title} itself goes."]
    if way.stripped:
        held = dict.fromkeys(each.entry.ref for each in way.stripped)
        says.append(f"Afterwards no controller manages {some(held)}, or cleans up for them.")
    if way.kept:
        by_kind = grouped(refs_of(way.kept), lambda ref: ref.kind)
        kept = "; ".join(some(each, 2) for each in by_kind.values())
        says.append(f"These stay, so kubectl deletes the other objects by name: {kept}.")
    parent = by_key(snapshot).get(way.whole.installation.ref.key)
    if parent and way.whole.installation.noun and is_managed(parent.metadata):
        says.append(
            f"Suspend what deploys {parent.ref} first, and take it out of Git only afterwards."
        )
    if way.hooks:
        says.append(f"Helm's delete hooks ({some(way.hooks)}) do not run.")
    return " ".join(says)


def _is_a_choice(snapshot: Snapshot, way: Way) -> bool:
    """There is one order only if it takes nothing but objects whose cleanup is harmless."""
    held = {each.entry.ref.key for each in way.deleted}
    if way.hooks or way.gone != held or any(_is_in_doubt(snapshot, e) for e in way.deleted):
        return True
    if feared_in(snapshot, way.whole) or _managed_workloads(snapshot, way.whole):
        return True
    if any(data_in(ObjectRef(*key)) for key in held):
        return True
    if way.whole.installation.noun and needed(snapshot, way.whole, set()):
        return True
    return any(each.severity != "info" for each in losses(snapshot, way.whole))


def _is_in_doubt(snapshot: Snapshot, hold: Hold) -> bool:
    return may_destroy(hold) or not verdict_on(snapshot, hold.entry, hold.finalizer).workloads


def _managed_workloads(snapshot: Snapshot, removal: Removal) -> list[ObjectRef]:
    workloads = (entry for key, entry in removal.doomed.items() if key[:2] in POD_SETS)
    return [each.ref for each in workloads if custom_owner(snapshot, removal, each)]


def _cannot_be_kept(snapshot: Snapshot, removal: Removal) -> list[ObjectRef]:
    """What goes with the subject of `why`, or is cleaned up, whatever is done before."""
    if removal.installation.noun:
        return []
    at_stake = (each.object for each in losses(snapshot, removal) if each.severity != "info")
    lost = [
        ref
        for ref in at_stake
        if data_in(ref) == "storage"
        or set(unread_types_in(snapshot, ref)) - types_holding("credentials")
        or (ref.key not in removal.doomed)
    ]
    lost += _managed_workloads(snapshot, removal)
    for hold in feared_in(snapshot, removal):
        controllers = verdict_on(snapshot, hold.entry, hold.finalizer).workloads
        # An owner would start it again.
        going = [removal.doomed.get(each.key) for each in controllers]
        if not (going and all(each and not each.metadata.owner_references for each in going)):
            lost.append(hold.entry.ref)
    return list(dict.fromkeys(lost))


def _deletions(snapshot: Snapshot, way: Way) -> list[Step]:
    """With no timeout, so that a paste cannot go on to remove a controller that is at work."""
    by_object = grouped(way.deleted, lambda each: each.entry.ref)

    def step(batch: list[ObjectRef]) -> Iterator[Step]:
        held = [hold for ref in batch for hold in by_object.get(ref, ())]
        says = [f"Delete {some(batch)} while the controller runs.", *cleanup_sentences(held)]
        says += consequences(snapshot, removal_of(snapshot, batch), held)
        if any(verdict_on(snapshot, each.entry, each.finalizer).state == "down" for each in held):
            says.append("The controller is not ready, and this waits until it is.")
        yield Step(" ".join(says), steps.delete(snapshot, batch))

    return all_of(map(step, steps.batches(_with_their_owners(snapshot, way.deleted))))


def _with_their_owners(snapshot: Snapshot, held: Iterable[Hold]) -> list[ObjectRef]:
    """Owners first: the operator would make an object again while its own owner is there."""
    refs = []
    for entry in (each.entry for each in held):
        group = None if entry.resource.built_in else entry.resource.group
        owners = [each.ref for each in owners_of(snapshot, entry) if each.resource.group == group]
        refs += [*reversed(owners), entry.ref]
    return refs
