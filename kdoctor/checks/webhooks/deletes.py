"""For `why` and `fix`: whether a deletion is refused before it even begins."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.analysis.admission.denials import denial_findings, denial_of
from kdoctor.analysis.admission.matching import gates
from kdoctor.analysis.admission.refusals import refuser
from kdoctor.analysis.deletion.state import own_deletion, waits_for_pods
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.queries import DryRun
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.operations import DeleteObject
from kdoctor.resources.namespaces import NAMESPACES, is_terminating
from kdoctor.resources.sweep import by_uid, content_of

CODES = {
    "delete-refused": Code(
        "A request to delete the object is refused, by a webhook, an admission policy or the API "
        "server. It is tried for the subject of `why`, and in namespaces that are stuck.",
        "Satisfy or relax whatever refuses it. The evidence quotes its answer.",
    ),
    "namespace-cleanup-refused": Code(
        "A webhook or an admission policy refuses the deletions that would empty a namespace.",
        "Do what it asks for, or exempt just these objects from it until they have gone.",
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


def _undeleted(snapshot: Snapshot) -> list[Entry]:
    """The subject of `why`, and one object of each type in a namespace that is to be emptied."""
    subject = snapshot.options.inquiry.subject
    itself = by_uid(snapshot).get(subject.uid) if subject and subject.uid else None
    content = (
        entry
        for name in _namespaces_to_empty(snapshot)
        for entry in content_of(snapshot, name)
        if not waits_for_pods(snapshot, entry)
    )
    live = (each for each in (*content, itself) if each and not each.metadata.deletion_timestamp)
    return list({(each.resource, each.metadata.namespace): each for each in live}.values())


def run(snapshot: Snapshot) -> Iterator[Finding]:
    deletions = [(entry, DryRun(DeleteObject(entry.ref))) for entry in _undeleted(snapshot)]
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
                denial = denial_of(snapshot, query, entry, "DELETE")
                content = content_of(snapshot, entry.metadata.namespace or "")
                denials += [
                    replace(denial, entry=e) for e in content if e.resource == entry.resource
                ]
                blockers.append(denial.blocker)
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
