"""For `why` and `fix`: whether a deletion is refused before it even begins."""

from collections.abc import Iterator

from kdoctor.facts.admission.denials import denial_findings, denial_of
from kdoctor.facts.admission.matching import gates
from kdoctor.facts.admission.refusals import refuser
from kdoctor.facts.objects.deletion_state import own_deletion, waits_for_pods
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import DryRun
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.operations import DeleteObject
from kdoctor.operations.delete_collection import DeleteWithNamespace
from kdoctor.resources.namespaces import NAMESPACES, is_terminating
from kdoctor.resources.sweep import by_uid, content_of

CODES = {
    "delete-refused": Code(
        "A request to delete the object is refused, by a webhook, an admission policy or the API "
        "server. kdoctor dry-runs the deletion for `why`, and in namespaces that are stuck.",
        "Satisfy or relax whatever refuses it. The evidence quotes its answer.",
    ),
    "namespace-cleanup-refused": Code(
        "A webhook or an admission policy refuses the deletions that would empty a namespace.",
        "Do what the refusal asks for, or exempt just these objects until they are gone.",
    ),
}


def _namespaces_to_empty(snapshot: Snapshot) -> list[str]:
    """The one that `why` asks about, or else those that are overdue."""
    options = snapshot.options
    return [
        namespace.name
        for namespace in snapshot.objects(NAMESPACES)
        if options.namespace in (None, namespace.name)
        if (deletion := own_deletion(snapshot, namespace.metadata)) and not namespace.emptied
        if deletion.overdue or options.inquiry.subject
    ]


def _requests(snapshot: Snapshot) -> list[tuple[Entry, DryRun]]:
    """For each type in a namespace that is to be emptied, and for the subject of `why`."""
    live = (
        entry
        for name in _namespaces_to_empty(snapshot)
        for entry in content_of(snapshot, name)
        if not (entry.metadata.deletion_timestamp or waits_for_pods(snapshot, entry))
    )
    by_type = grouped(live, lambda each: (each.resource, each.metadata.namespace))
    subject = snapshot.options.inquiry.subject
    itself = by_uid(snapshot).get(subject.uid) if subject and subject.uid else None
    own = []
    if itself and not itself.metadata.deletion_timestamp:
        by_type.pop((itself.resource, itself.metadata.namespace), None)
        own.append((itself, DryRun(DeleteObject(itself.ref))))
    return for_each(lambda alike: _as_the_controller(snapshot, alike), by_type.values()) + own


def _as_the_controller(snapshot: Snapshot, alike: list[Entry]) -> tuple[Entry, DryRun]:
    """It deletes a collection in the order of the names, and stops at the first refusal."""
    first = min(alike, key=lambda each: each.metadata.name)
    if "deletecollection" in first.resource.verbs:
        query = DryRun(DeleteWithNamespace(first.ref))
        if snapshot.answer(query).reason == "offline":
            first = alike[-1]  # which an older snapshot may have an answer for
        elif snapshot.trial(query).outcome != "forbidden":
            return first, query
    return first, DryRun(DeleteObject(first.ref))


def run(snapshot: Snapshot) -> Iterator[Finding]:
    deletions = _requests(snapshot)
    snapshot.need(*(query for _, query in deletions))
    denials = []
    for entry, query in deletions:
        trial = snapshot.trial(query)
        blockers = gates(snapshot, entry, "DELETE")
        if trial.outcome == "refused":
            who = refuser(snapshot, query, entry.resource)
            blockers += [who.blocker] if who.blocker else []
            message = f"A request to delete {entry.ref} is refused by {who.name}."
            if who.blocker and not who.dead and is_terminating(snapshot, entry.metadata.namespace):
                denials.append(denial_of(snapshot, query, entry, "DELETE"))
                blockers.append(denials[-1].blocker)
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
    yield from denial_findings(snapshot, "namespace-cleanup-refused", denials)
