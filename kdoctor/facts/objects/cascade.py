"""What the garbage collector deletes along with some objects."""

from collections.abc import Container, Sequence

from kdoctor.facts.objects.deletion_state import deletion_of
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import by_owner, by_uid


def collected_with(
    snapshot: Snapshot, owners: Sequence[Entry], doomed: Container[str | None] = ()
) -> list[Entry]:
    """The dependents that are left with no owner that stays, at any depth.

    `doomed` holds the uids of other owners that will not stay.
    """
    going = {each.metadata.uid for each in owners}
    queue = list(owners)
    for owner in queue:  # which grows
        if "orphan" in owner.metadata.finalizers:
            continue
        for dependent in by_owner(snapshot).get(owner.metadata.uid, ()):
            # The garbage collector cannot resolve a namespaced owner of a cluster-scoped object.
            reached = dependent.resource.namespaced or not owner.resource.namespaced
            uid = dependent.metadata.uid
            is_new = reached and uid not in going
            if is_new and not _has_lasting_owner(snapshot, dependent, going, doomed):
                going.add(uid)
                queue.append(dependent)
    return queue[len(owners) :]


def _has_lasting_owner(snapshot: Snapshot, dependent: Entry, *going: Container[str | None]) -> bool:
    """Whether a chain of owners, none of which is being deleted, leads to one with no owner."""
    chain = [dependent]
    for entry in chain:  # which grows
        for reference in entry.metadata.owner_references:
            owner = by_uid(snapshot).get(reference.uid)
            goes = any(reference.uid in uids for uids in going)
            if not owner or goes or deletion_of(snapshot, owner):
                continue
            if not owner.metadata.owner_references:
                return True
            if owner not in chain:
                chain.append(owner)
    return False
