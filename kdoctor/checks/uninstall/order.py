"""The steps that remove an installation: one order, or a choice between keeping and removing."""

from collections.abc import Iterable, Iterator

from kdoctor.checks.uninstall import steps
from kdoctor.checks.uninstall.cleanups import (
    cleanup_sentences,
    feared_in,
    has_a_controller,
    is_destructive,
    may_destroy,
)
from kdoctor.checks.uninstall.consequences import consequences
from kdoctor.checks.uninstall.data import custom_owner, destroyed
from kdoctor.checks.uninstall.keeping import spared, tools_of, without
from kdoctor.checks.uninstall.steps import Step
from kdoctor.checks.uninstall.stranded import abandoned
from kdoctor.checks.uninstall.teardown import Way, teardown
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.claims import owners_of
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations import helm
from kdoctor.facts.installations.gitops import is_managed
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import some
from kdoctor.resources.data_kinds import data_in
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_key


def safe_order(snapshot: Snapshot, removal: Removal) -> Fix:
    """The notes that start with a number are commands, and they destroy nothing that is managed."""
    removing = _way_that_removes(snapshot, removal)
    removes = list(teardown(snapshot, removing, _deletions(snapshot, removing)))
    if not _is_a_choice(snapshot, removing):
        return Fix.manual("The safe order", notes=tuple(_notes(removes)))
    if obstacles := _cannot_be_kept(snapshot, removal):
        first = [f"No order of steps keeps {some(obstacles)}. Move or back up what you need."]
    else:
        keeping = _way_that_keeps(snapshot, removing)
        first = [_what_keeping_means(snapshot, keeping), *_notes(teardown(snapshot, keeping))]
    second = (
        f"{'' if obstacles else 'Or '}REMOVE what it manages too. This cannot be undone, so back "
        "up what you need first."
    )
    summary = "Choose one way, and stop at any command that fails"
    return Fix.manual(summary, notes=(*first, second, *_notes(removes, "R")))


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
        gone=frozenset(_removal_of(snapshot, _with_their_owners(snapshot, deleted)).doomed),
        stripped=[each for each in by_fate.get(False, ()) if each.entry.ref.key not in going],
        hooks=_hooks(snapshot, removal),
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
    whole = removing.whole
    # What `why` is asked about goes in either way.
    kept = spared(snapshot, whole) if whole.installation.noun else set()
    going = without(snapshot, whole, kept) if kept else whole
    stripped = abandoned(snapshot, going)
    return Way(whole, going, frozenset(kept), stripped=stripped, hooks=removing.hooks, keeps=True)


def _what_keeping_means(snapshot: Snapshot, way: Way) -> str:
    says = ["Either KEEP what it manages: no cleanup runs, and no data is deleted."]
    if not way.whole.installation.noun:
        says = ["Either KEEP what it manages elsewhere: no cleanup runs."]
    if way.stripped:
        held = dict.fromkeys(each.entry.ref for each in way.stripped)
        says.append(f"Afterwards no controller manages {some(held)}, or cleans up for them.")
    if way.kept:
        by_kind = grouped(sorted((ObjectRef(*key) for key in way.kept), key=str), lambda r: r.kind)
        kept = "; ".join(some(each, 2) for each in by_kind.values())
        says.append(f"These stay, so kubectl deletes the other objects by name: {kept}.")
    parent = by_key(snapshot).get(way.whole.installation.ref.key)
    if parent and way.whole.installation.noun and is_managed(parent.metadata):
        says.append(
            f"Suspend what deploys {parent.ref} first, and take it out of Git only afterwards."
        )
    if way.hooks:
        says.append(f"The hook {some(way.hooks)} does not run.")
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
    return any(each.severity != "info" for each in destroyed(snapshot, way.whole))


def _is_in_doubt(snapshot: Snapshot, hold: Hold) -> bool:
    return may_destroy(hold) or not verdict_on(snapshot, hold.entry, hold.finalizer).workloads


def _managed_workloads(snapshot: Snapshot, removal: Removal) -> list[ObjectRef]:
    workloads = (entry for key, entry in removal.doomed.items() if key[:2] in POD_SETS)
    return [each.ref for each in workloads if custom_owner(snapshot, removal, each)]


def _cannot_be_kept(snapshot: Snapshot, removal: Removal) -> list[ObjectRef]:
    """What goes with the subject of `why`, or is cleaned up, whatever is done before."""
    if removal.installation.noun:
        return []
    losses = (each.object for each in destroyed(snapshot, removal) if each.severity != "info")
    lost = [ref for ref in losses if data_in(ref) == "storage"]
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
        says += consequences(snapshot, _removal_of(snapshot, batch), held)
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


def _removal_of(snapshot: Snapshot, refs: list[ObjectRef]) -> Removal:
    keys, nobody = frozenset(each.key for each in refs), ObjectRef("", "", None, "")
    return simulate(snapshot, Installation(ref=nobody, title="", noun="", objects=keys))


def _hooks(snapshot: Snapshot, removal: Removal) -> tuple[str, ...]:
    records = {key for tool in tools_of(removal) for key in tool.records}
    return tuple(
        hook
        for release, _ in (helm.releases(snapshot) if records else ())
        if helm.record_of(snapshot, release).key in records
        for hook in release.delete_hooks
    )
