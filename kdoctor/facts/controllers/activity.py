"""Writes by a finalizer's field manager: the trace of a controller that holds no Lease."""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import NamedTuple

from kdoctor.facts.controllers.leases import renewals
from kdoctor.facts.installations import field_managers
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry, KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import by_resource

# A fresh write may have been the controller's last, so only one that follows it is evidence.
_BETWEEN_WRITES = timedelta(seconds=6)


class _LastWrite(NamedTuple):
    key: str  # the same in every look
    value: str  # moves with each write
    writer: str
    time: datetime | None


@derived
def seen_at_work(snapshot: Snapshot, finalizer: str, resource: Resource, decisive: bool) -> str:
    """A clause, if an object with this finalizer was written between two reads.

    Looking again takes time, which live objects are worth only if the answer is `decisive`.
    """
    fresh: dict[str, str] = {}
    for entry in by_resource(snapshot).get(resource.name, ()):
        if write := _last_write(entry.metadata, finalizer):
            if snapshot.earlier.get(write.key, write.value) != write.value:
                return _wrote(write, entry)
            if _is_fresh(snapshot, write) and (decisive or entry.metadata.deletion_timestamp):
                fresh[write.key] = write.value
    again = Objects(
        resource.name,
        KubeObject,
        snapshot.options.namespace if resource.namespaced else None,
        fresh=True,
        not_before=snapshot.now + _BETWEEN_WRITES,
        optional=f"whether a controller still writes {resource.name}",
    )
    for later in snapshot.objects(again) if fresh else ():
        write = _last_write(later.metadata, finalizer)
        if write and fresh.get(write.key, write.value) != write.value:
            return _wrote(write, Entry(resource, later.metadata))
    return ""


@derived
def second_look_failed(snapshot: Snapshot) -> bool:
    """A snapshot file that has none is another matter: nothing can be repaired from it."""
    again = (each for each in snapshot.queries if isinstance(each, Objects) and each.not_before)
    return any(snapshot.answer(query).reason not in (None, "offline") for query in again)


def last_seen_writes(snapshot: Snapshot, leaving: Container[object]) -> dict[str, str]:
    """`Snapshot.earlier` for the next look: every value as it was first seen.

    The finalizers in `leaving` start afresh, since a controller writes until it has shut down.
    """
    writes = (
        _last_write(entry.metadata, finalizer)
        for entry in (snapshot.entries if snapshot.swept else ())
        for finalizer in entry.metadata.finalizers
        if finalizer not in leaving
    )
    now = {write.key: write.value for write in writes if write} | renewals(snapshot)
    return {key: snapshot.earlier.get(key, value) for key, value in now.items()}


def _last_write(meta: Metadata, finalizer: str) -> _LastWrite | None:
    """By whoever added the finalizer or, if that was a person's tool, by any controller."""
    if finalizer not in meta.finalizers:
        return None
    key = f"{finalizer} {meta.uid}"
    if not meta.managed_fields:
        # Any write counts then, but for the deletion and the removal of another finalizer.
        key += f" {meta.deletion_timestamp} {len(meta.finalizers)}"
        return _LastWrite(key, meta.resource_version, "something", None)
    writers = [each for each in meta.managed_fields if not field_managers.is_tool(each.manager)]
    managers = {each.manager for each in writers if each.added(finalizer)}
    managers = managers or {each.manager for each in writers} - field_managers.CONTROL_PLANE
    writes = [
        (each.time, each.manager) for each in writers if each.manager in managers and each.time
    ]
    if not writes:
        return None
    time, manager = max(writes)
    return _LastWrite(key, str(time), f"the field manager {manager}", time)


def _is_fresh(snapshot: Snapshot, write: _LastWrite) -> bool:
    if write.time is None:
        return write.key not in snapshot.earlier
    return snapshot.age(write.time) < _BETWEEN_WRITES


def _wrote(write: _LastWrite, entry: Entry) -> str:
    return f"{write.writer} wrote {entry.ref} while kdoctor was running"
