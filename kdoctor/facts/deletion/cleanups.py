"""What a controller does when an object with its finalizer is deleted."""

from collections.abc import Iterable, Iterator

from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.holds import Hold, holds
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.objects.catalogue import applies_to
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, where
from kdoctor.model.words import some
from kdoctor.resources.data_kinds import data_in


def is_destructive(hold: Hold) -> bool:
    known = hold.known
    return bool(known and known.destructive and applies_to(known, hold.entry.metadata))


def may_destroy(hold: Hold) -> bool:
    return hold.known is None or is_destructive(hold)


def is_expected(hold: Hold) -> bool:
    """Whoever deletes a Service or an Ingress means its load balancer to go too."""
    return bool(hold.entry.resource.built_in and hold.known and hold.known.risk != "data-loss")


def feared_in(snapshot: Snapshot, removal: Removal) -> list[Hold]:
    return [each for each in set_off_by(snapshot, removal) if not is_expected(each)]


def has_a_controller(snapshot: Snapshot, hold: Hold) -> bool:
    return verdict_on(snapshot, hold.entry, hold.finalizer).state != "gone"


def set_off_by(snapshot: Snapshot, removal: Removal) -> list[Hold]:
    """The destructive and unknown cleanups that the removal's own deletions start.

    What GitOps parents delete is followed, and the fate of storage is read from its policies.
    """
    found = [
        hold
        for key, entry in removal.doomed.items()
        if entry.metadata.finalizers and key not in removal.nested
        for hold in held_by(snapshot, entry.ref)
        if may_destroy(hold) and not (hold.known and data_in(entry.ref) == "storage")
    ]
    return where(lambda hold: has_a_controller(snapshot, hold), found)


def cleanup_of(hold: Hold) -> str:
    """A clause, such as "the MariaDB operator runs DROP DATABASE"."""
    known = hold.known
    if known is None:
        return (
            f"the controller of {hold.finalizer} runs a cleanup that kdoctor does not know, which "
            "may destroy data inside or outside the cluster"
        )
    if not applies_to(known, hold.entry.metadata):
        return f"{known.owner} has nothing to clean up"
    otherwise = "runs a destructive cleanup" if known.destructive else "runs its cleanup"
    return f"{known.owner} {known.cleanup or otherwise}"


def cleanup_sentences(held: Iterable[Hold]) -> Iterator[str]:
    for clause, alike in grouped(
        sorted(held, key=is_destructive, reverse=True), cleanup_of
    ).items():
        yield f"For {some(each.entry.ref for each in alike)}, {clause}."


def cleanup_warning(snapshot: Snapshot, going: Iterable[Entry]) -> str:
    """Sentences to end a summary with: what the finalizers of these objects would destroy."""
    held = (hold for each in going for hold in held_by(snapshot, each.ref))
    return "".join(
        f". {each.removesuffix('.')}" for each in cleanup_sentences(filter(may_destroy, held))
    )


def held_by(snapshot: Snapshot, ref: ObjectRef) -> list[Hold]:
    """Its finalizers, but for Kubernetes' own."""
    return _by_object(snapshot).get(ref.key, [])


@derived
def _by_object(snapshot: Snapshot) -> dict[Key, list[Hold]]:
    foreign = (each for each in holds(snapshot) if not each.by_kubernetes)
    return grouped(foreign, lambda each: each.entry.ref.key)
