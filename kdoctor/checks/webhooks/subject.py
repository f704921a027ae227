"""For `why`: whether admission would refuse a deletion before it even begins."""

from collections.abc import Iterator

from kdoctor.evidence.admission import gatekeepers
from kdoctor.evidence.refusals import refuser
from kdoctor.evidence.sweep import by_uid, content_of
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.operations import DeleteObject
from kdoctor.model.queries import SWEEP, DryRun, Query
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot

CODES = {
    "delete-refused": Code(
        "A request to delete the object is refused, by a webhook, an admission policy or the API "
        "server. Only `why` looks for this.",
        "Satisfy or relax whatever refuses it. The evidence quotes its answer.",
    ),
}


def _undeleted(snapshot: Snapshot) -> list[Entry]:
    """The subject; or, for a terminating namespace, one object of each type that it still holds."""
    subject = snapshot.options.subject
    entry = by_uid(snapshot).get(subject.uid) if subject else None
    if entry is None:
        return []
    if not entry.metadata.deletion_timestamp:
        return [entry]
    content = (
        content_of(snapshot, entry.metadata.name) if entry.resource.name == "namespaces" else ()
    )
    return list({e.resource: e for e in content if not e.metadata.deletion_timestamp}.values())


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    if snapshot.options.subject:
        yield SWEEP
        yield from (DryRun(DeleteObject(entry.ref)) for entry in _undeleted(snapshot))


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for entry in _undeleted(snapshot):
        trial = snapshot.trial(DryRun(DeleteObject(entry.ref)))
        blockers = [hook.blocker for hook in gatekeepers(snapshot, entry, "DELETE")]
        if trial.outcome == "refused":
            who = refuser(snapshot, trial, entry.resource)
            blockers += [who.blocker] if who.blocker else []
            message = f"A request to delete {entry.ref} is refused by {who.name}."
        elif trial.outcome != "accepted" and blockers:
            message = f"A request to delete {entry.ref} must pass a webhook."
        else:
            continue
        yield Finding(
            code="delete-refused",
            severity="error" if trial.outcome == "refused" else "info",
            object=entry.ref,
            message=message,
            evidence=(f"a dry run gives: {trial.message}",),
            blocked_by=tuple(blockers),
        )
