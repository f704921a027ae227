"""Objects that the garbage collector should have deleted by now."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from kdoctor.checks import webhooks
from kdoctor.facts.admission.denials import Denial, denial_findings, denial_of
from kdoctor.facts.admission.matching import gates
from kdoctor.facts.admission.refusals import refuser
from kdoctor.facts.deletion.cleanups import cleanup_warning
from kdoctor.facts.deletion.foreground import FOREGROUND, blocking_dependents, is_newer, stalled
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.facts.objects.deletion_state import DELETION_INPUTS, deletion_of, own_deletion
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import SWEEP, DryRun, Objects
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry, KubeObject, OwnerReference
from kdoctor.model.snapshot import Snapshot, derived, paired
from kdoctor.model.words import some
from kdoctor.operations import DeleteObject
from kdoctor.resources.data_kinds import named_with_their_data
from kdoctor.resources.namespaces import is_missing
from kdoctor.resources.sweep import by_uid, swept_types

CODES = {
    "dependent-ownerless": Code(
        "Every owner of the object is gone, and the garbage collector has not deleted it.",
        "Fix what stalls the collector. Before Kubernetes 1.32, one dead conversion webhook is "
        "enough, once kube-controller-manager has restarted.",
    ),
    "dependent-not-deleted": Code(
        "The object's owner is being deleted in the foreground and waits for it, but the garbage "
        "collector has not deleted it.",
        "Fix what refuses its deletion, or stalls the collector.",
    ),
    "dependent-deletion-refused": Code(
        "A webhook or an admission policy refuses a deletion that the garbage collector must make.",
        "Do what the refusal asks for, or exempt just these objects until they are gone.",
    ),
}
_TIME_TO_COLLECT = timedelta(seconds=6)
_PURPOSE = "whether the garbage collector deletes objects whose owners are gone"


def run(snapshot: Snapshot) -> Iterator[Finding]:
    left = [("dependent-not-deleted", *each) for each in _awaited(snapshot)]
    for entry in _still_there(snapshot, _ownerless(snapshot)):
        owners = some(f"{each.kind} {each.name}" for each in entry.metadata.owner_references)
        left.append(("dependent-ownerless", entry, f"its owner {owners} is gone"))
    by_type = grouped((entry for _, entry, _ in left), _type_and_home)
    obstacles = dict(paired(lambda key: _obstacles(snapshot, by_type[key][0]), by_type))
    for code, entry, why in left:
        blockers, collector = obstacles[_type_and_home(entry)][0], stalled(snapshot)
        yield Finding(
            code=code,
            severity="warning" if code == "dependent-ownerless" else "error",
            symptom=True,
            object=entry.ref,
            message=f"{entry.ref} has not been deleted by the garbage collector, though {why}.",
            blocked_by=(*blockers, *collector.blocked_by),
            advice=collector.advice,
            fix=_by_hand(snapshot, entry),
        )
    denials = [
        replace(denial, entry=entry)
        for key, (_, denial) in obstacles.items()
        for entry in by_type[key]
        if denial
    ]
    yield from denial_findings(snapshot, "dependent-deletion-refused", denials)


def _by_hand(snapshot: Snapshot, entry: Entry) -> Fix:
    going = [entry, *collected_with(snapshot, [entry])]
    lost = named_with_their_data(each.ref for each in going)
    summary = f"Delete it yourself. That deletes {lost}{cleanup_warning(snapshot, going)}"
    return Fix.manual(summary, snapshot.options.kubectl("delete", entry.ref))


def _type_and_home(entry: Entry) -> tuple[Resource, str | None]:
    return entry.resource, entry.metadata.namespace


def _awaited(snapshot: Snapshot) -> Iterator[tuple[Entry, str]]:
    for owner in snapshot.entries:
        if FOREGROUND not in owner.metadata.finalizers:
            continue
        deletion = own_deletion(snapshot, owner.metadata)
        dependents = blocking_dependents(snapshot, owner) if deletion and deletion.overdue else []
        if not any(is_newer(each, owner) for each in dependents):  # which `finalizers` reports
            live = (each for each in dependents if not each.metadata.deletion_timestamp)
            yield from (
                (each, f"its owner {owner.ref} is waiting for its deletion") for each in live
            )


def _ownerless(snapshot: Snapshot) -> list[Entry]:
    return [
        entry
        for entry in snapshot.entries
        if (owners := entry.metadata.owner_references)
        if not any(each.uid in by_uid(snapshot) for each in owners)
        if not (deletion_of(snapshot, entry) or is_missing(snapshot, entry.metadata.namespace))
        if all(_owner_query(snapshot, entry, each) for each in owners)
    ]


def _owner_query(
    snapshot: Snapshot, entry: Entry, owner: OwnerReference
) -> Objects[KubeObject] | None:
    """None if the owner's absence cannot be shown, or the collector cannot look it up either."""
    resource = snapshot.discovery.of_kind(owner.group, owner.kind)
    if (
        not resource
        or resource not in swept_types(snapshot)
        or not snapshot.discovery.serves(owner.api_version)
    ):
        return None
    if resource.namespaced and not entry.resource.namespaced:
        return None
    return _fresh(resource, entry.metadata.namespace if resource.namespaced else None)


def _fresh(kind: Resource, home: str | None, when: datetime | None = None) -> Objects[KubeObject]:
    return Objects(kind.name, KubeObject, home, fresh=True, not_before=when, optional=_PURPOSE)


def _still_there(snapshot: Snapshot, entries: list[Entry]) -> list[Entry]:
    """The sweep's lists differ in age, and the collector takes a moment: so look twice more."""
    owners = [
        (e, o.uid, _owner_query(snapshot, e, o))
        for e in entries
        for o in e.metadata.owner_references
    ]
    snapshot.need(*(query for _, _, query in owners if query))
    owned = {
        entry.metadata.uid
        for entry, uid, query in owners
        if query and (not snapshot.has(query) or uid in _live_uids(snapshot, query, True))
    }
    ownerless = [each for each in entries if each.metadata.uid not in owned]
    for not_before in (None, snapshot.now + _TIME_TO_COLLECT):
        queries = [_fresh(e.resource, e.metadata.namespace, not_before) for e in ownerless]
        snapshot.need(*queries)
        left = [
            e
            for e, query in zip(ownerless, queries, strict=True)
            if e.metadata.uid in _live_uids(snapshot, query, False)
        ]
        if len(left) < len(ownerless) and not_before:
            return []  # it is at work
        ownerless = left
    return ownerless


@derived
def _live_uids(snapshot: Snapshot, query: Objects[KubeObject], even_going: bool) -> set[str | None]:
    found = (each.metadata for each in snapshot.objects(query))
    return {each.uid for each in found if even_going or not each.deletion_timestamp}


def _obstacles(snapshot: Snapshot, entry: Entry) -> tuple[list[Blocker], Denial | None]:
    query = DryRun(DeleteObject(entry.ref))
    outcome = snapshot.trial(query).outcome
    if outcome != "refused":
        return [] if outcome == "accepted" else gates(snapshot, entry, "DELETE"), None
    who = refuser(snapshot, query, entry.resource)
    if who.dead or not who.blocker:
        return [who.blocker] if who.blocker else [], None
    denial = denial_of(snapshot, query, entry, "DELETE")
    return [denial.blocker], denial


CHECK = Check(
    name="dependents",
    summary="Objects that the garbage collector should have deleted, and what stops it.",
    codes=CODES,
    inputs=(SWEEP, *DELETION_INPUTS),
    run=run,
    upstream=(webhooks.CHECK.name,),
    shown_by_why=["dependent-ownerless", "dependent-not-deleted"],
)
