"""What the garbage collector should have done by now, and what keeps it from that."""

import json
from collections.abc import Iterator
from dataclasses import replace

from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.installations import field_managers
from kdoctor.model.cause import Cause, waiting_for
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.refs import minor_of
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.operations.writes import finalizer_removal
from kdoctor.resources.crds import CONVERSION, CRDS
from kdoctor.resources.sweep import by_owner, by_resource, unswept

FOREGROUND = "foregroundDeletion"
_UNSTALLABLE_SINCE = 32


def stalls_on_converters(snapshot: Snapshot) -> bool:
    """Whether the collector, once restarted, does nothing until it has listed every type."""
    return (minor_of(snapshot.cluster.version) or _UNSTALLABLE_SINCE) < _UNSTALLABLE_SINCE


@derived
def stalled(snapshot: Snapshot) -> Cause:
    """For work that the collector has left undone, though nothing about the object prevents it."""
    crds = snapshot.objects(CRDS) if stalls_on_converters(snapshot) else ()
    converted = (crd for crd in crds if crd.converts_by_webhook and crd.needs_conversion)
    managers = (
        snapshot.options.kubectl("logs", pod.ref, "--tail=100")
        for pod in by_resource(snapshot).get("pods", ())
        if pod.metadata.labels.get("component") == "kube-controller-manager"
    )
    look = "See whether the garbage collector has stalled, in the logs of kube-controller-manager"
    return Cause(
        blocked_by=tuple(Blocker(crd.object, CONVERSION) for crd in converted),
        advice=(Advice(look, next(managers, None)),),
    )


def blocking_dependents(snapshot: Snapshot, owner: Entry) -> list[Entry]:
    uid = owner.metadata.uid
    return [
        entry
        for entry in by_owner(snapshot).get(uid, ())
        if any(
            each.uid == uid and each.block_owner_deletion
            for each in entry.metadata.owner_references
        )
    ]


def is_newer(dependent: Entry, owner: Entry) -> bool:
    """Whether it was created after the deletion of its owner began."""
    created, deleted = dependent.metadata.creation_timestamp, owner.metadata.deletion_timestamp
    return bool(created and deleted and created > deleted)


def foreground_cause(snapshot: Snapshot, hold: Hold) -> Cause:
    dependents = blocking_dependents(snapshot, hold.entry)
    if newer := [each for each in dependents if is_newer(each, hold.entry)]:
        return _recreated(snapshot, hold.entry, newer)
    if not dependents:
        return _none_left(snapshot, hold)
    refs = [each.ref for each in dependents]
    return waiting_for(snapshot, refs, f"{some(refs)} must be deleted first")


def _recreated(snapshot: Snapshot, owner: Entry, newer: list[Entry]) -> Cause:
    makers = some(dict.fromkeys(_makers(newer))) or "something"
    summary = (
        f"Delete the owner in the background, so that it goes first and {makers} stops. The "
        "garbage collector then takes its dependents"
    )
    again = snapshot.options.kubectl("delete", owner.ref, "--cascade=background", "--wait=false")
    return Cause(
        says=f"{makers} has created {some(each.ref for each in newer)} since the deletion began",
        is_fault=True,
        advice=(Advice(summary, again),),
    )


def _makers(entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        writers = [each.manager for each in entry.metadata.managed_fields if not each.subresource]
        # The collector writes to it too, to delete it.
        yield from ([w for w in writers if w not in field_managers.CONTROL_PLANE] or writers)[:1]


def _none_left(snapshot: Snapshot, hold: Hold) -> Cause:
    ref, collector = hold.entry.ref, stalled(snapshot)
    unread = [each.name for each in unswept(snapshot) if each.namespaced or not ref.namespace]
    if hidden := [*unread, *snapshot.discovery.failed]:
        says = f"no dependent was found, but {some(hidden)} could not be read"
        return replace(collector, says=says)
    patch = finalizer_removal(hold.entry.metadata.finalizers, [FOREGROUND])
    command = snapshot.options.kubectl("patch", ref, "--type=json", "-p", json.dumps(patch))
    return Cause(
        says="no dependent is left, but the garbage collector has not removed the finalizer",
        blocked_by=collector.blocked_by,
        evidence=(
            "the collector may have stalled; kube-controller-manager's logs would show that",
        ),
        advice=(Advice("Remove the finalizer, which guards nothing now", command),),
    )
