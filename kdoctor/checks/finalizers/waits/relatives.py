"""Other objects that a controller seems to wait for, whatever its product."""

import re
from collections.abc import Sequence

from kdoctor.facts.deletion.cause import Cause
from kdoctor.model.findings import Blocker
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import split_api_version
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.resources.reported import Remark
from kdoctor.resources.sweep import by_owner, by_uid, swept_types

_WAITS = re.compile(r"(?i)wait|until|depend|still|in use|block")


def awaited_relatives(snapshot: Snapshot, entry: Entry, remarks: Sequence[Remark]) -> Cause | None:
    """Those that it says that it waits for, and its own dependents that are being deleted."""
    texts = (f"{each.source} {each.text}" for each in remarks)
    named = [
        other for text in texts if _WAITS.search(text) for other in _named(snapshot, entry, text)
    ]
    going = [
        each
        for each in by_owner(snapshot).get(entry.metadata.uid, ())
        if each.metadata.deletion_timestamp
    ]
    if not (named or going):
        return None
    return Cause(
        says=f"its dependent {some(each.ref for each in going)} has not gone yet" if going else "",
        blocked_by=tuple(Blocker(each.ref) for each in (*named, *going)),
    )


def lost_owner(snapshot: Snapshot, entry: Entry) -> Cause | None:
    """A controller usually comes to a pod by way of the custom resource that owns it."""
    for owner in entry.metadata.owner_references if entry.resource.built_in else ():
        kind = snapshot.discovery.of_kind(split_api_version(owner.api_version)[0], owner.kind)
        if (
            kind
            and kind.custom
            and kind in swept_types(snapshot)
            and owner.uid not in by_uid(snapshot)
        ):
            gone = f"its owner {owner.kind} {owner.name} is gone"
            return Cause(says=f"{gone}, so its controller may no longer look at it")
    return None


def _named(snapshot: Snapshot, entry: Entry, text: str) -> list[Entry]:
    """A name alone may be any word, so the text must have the kind too."""
    words = dict.fromkeys(re.findall(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?", text))
    return [
        other
        for word in words
        for other in _by_name(snapshot).get(word, ())
        if other.resource.kind.lower() in text.lower() and other.ref != entry.ref
        if None in (entry.metadata.namespace, other.metadata.namespace)
        or other.metadata.namespace == entry.metadata.namespace
        if not other.ref.is_namespace
    ]


@derived
def _by_name(snapshot: Snapshot) -> dict[str, list[Entry]]:
    return grouped(snapshot.entries, lambda each: each.metadata.name)
