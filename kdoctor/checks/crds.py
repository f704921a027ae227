"""CRDs that are half deleted, or that never came into service."""

import json
import re
from collections.abc import Iterator

from kdoctor.checks import finalizers, webhooks
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.facts.objects.deletion_state import Deletion, own_deletion
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Condition
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.crds import CLEANUP_FINALIZER, CRDS, Crd
from kdoctor.resources.sweep import by_resource

TERMINATING = "crd-terminating"
NAMES_CONFLICT = "crd-names-conflict"
NOT_ESTABLISHED = "crd-not-established"
CODES = {
    TERMINATING: Code(
        "The CRD is marked for deletion and waits for its objects to go. A reinstall now seems to "
        "work, but the CRD vanishes as soon as the last old object does.",
        "Free the objects, and the CRD goes by itself; then reinstall. Do not strip the CRD's own "
        "finalizer: its objects would stay in etcd and return with the CRD.",
    ),
    NAMES_CONFLICT: Code(
        "The CRD's kind, plural, singular or a short name is in use in its API group already, by "
        "another CRD or by itself.",
        "Drop a short name. For any other name, rename one of the two CRDs. Deleting a CRD deletes "
        "its objects.",
    ),
    NOT_ESTABLISHED: Code(
        "The API server has not started to serve the CRD.",
        "Read the CRD's conditions and the API server's logs.",
    ),
}
_CLEANED_AT_A_TIME = 5


def _terminating(snapshot: Snapshot) -> list[tuple[Crd, Deletion]]:
    deletions = ((crd, own_deletion(snapshot, crd.metadata)) for crd in snapshot.objects(CRDS))
    return [(crd, deletion) for crd, deletion in deletions if deletion]


def run(snapshot: Snapshot) -> Iterator[Finding]:
    terminating = _terminating(snapshot)
    held = [crd.object for crd, _ in terminating if crd.terminating and _holders(snapshot, crd)]
    queue = held if len(held) >= _CLEANED_AT_A_TIME else []
    yield from (_half_deleted(snapshot, crd, deletion, queue) for crd, deletion in terminating)
    for crd in snapshot.objects(CRDS):
        if not crd.terminating:
            yield from _out_of_service(snapshot, crd)


def _holders(snapshot: Snapshot, crd: Crd) -> list[ObjectRef]:
    return [
        each.ref for each in by_resource(snapshot).get(crd.name, ()) if each.metadata.finalizers
    ]


def _half_deleted(
    snapshot: Snapshot, crd: Crd, deletion: Deletion, queue: list[ObjectRef]
) -> Finding:
    holders = _holders(snapshot, crd)
    state = deletion.held(count(len(holders), "object")) if holders else deletion.state
    evidence = []
    if not holders:
        evidence.append("no object of it that could be read has a finalizer")
        if queue:
            evidence.append(
                f"the server deletes only five CRDs at a time, and {some(queue)} are stuck"
            )
        if not crd.served_versions:
            evidence.append("it serves no version, so its objects cannot be read")
        if progress := crd.status.condition("Terminating").message:
            evidence.append(f"Terminating: {progress}")
    if own := [each for each in crd.metadata.finalizers if each != CLEANUP_FINALIZER]:
        evidence.append(f"it has the finalizer {some(own)}")
    return Finding(
        code=TERMINATING,
        severity=deletion.severity,
        symptom=True,
        object=crd.object,
        message=(
            f"{crd.object} {state}{'' if deletion.supposed else '; reinstalling now is unsafe'}."
        ),
        evidence=tuple(evidence),
        blocked_by=(Blocker(crd.object), *map(Blocker, holders or queue)),
        fix=_way_out(snapshot, crd, holders) if deletion.overdue else None,
    )


def _way_out(snapshot: Snapshot, crd: Crd, holders: list[ObjectRef]) -> Fix:
    if holders:
        return CODES[TERMINATING].fix
    summary = "Find out what keeps the API server from deleting its objects"
    if not crd.served_versions:
        summary = "Serve one of its versions again, so that its objects can be read and freed"
    return Fix.manual(summary, snapshot.options.kubectl("describe", crd.object))


def _names_conflict(snapshot: Snapshot, crd: Crd, condition: Condition) -> Finding:
    names, taken = crd.spec.names, re.findall(r'"([^"]+)"', condition.message)
    users = [
        str(each.object)
        for each in snapshot.objects(CRDS)
        if each.spec.group == crd.spec.group and each is not crd and each.spec.names.all & {*taken}
    ]
    is_own = {names.plural, names.singular} & set(names.short_names) & set(taken)
    whose = "itself, as its singular or plural" if is_own else some(users) or "another CRD"
    fix = Fix.manual("Give one of the two CRDs another name")
    if condition.reason == "ShortNamesConflict":
        kept = [each for each in names.short_names if each not in taken]
        patch = json.dumps({"spec": {"names": {"shortNames": kept}}})
        command = snapshot.options.kubectl("patch", crd.object, "--type=merge", "-p", patch)
        notes = may_be_reverted_by(crd.metadata)
        fix = Fix.manual(f"Drop the short name {some(taken)}", command, notes=notes)
    return Finding(
        code=NAMES_CONFLICT,
        severity="error",
        object=crd.object,
        message=f"{crd.object} uses a name that is taken by {whose}.",
        evidence=(f"{condition.reason}: {condition.message}",),
        fix=fix,
    )


def _out_of_service(snapshot: Snapshot, crd: Crd) -> Iterator[Finding]:
    names = crd.status.condition("NamesAccepted")
    if names.status == "False":
        yield _names_conflict(snapshot, crd, names)
    elif not crd.established:
        age = snapshot.age_of(crd.metadata)
        yield Finding(
            code=NOT_ESTABLISHED,
            severity="error" if age >= snapshot.options.stuck_after else "info",
            object=crd.object,
            message=f"{crd.object} is not established, so its type is not served.",
            evidence=tuple(f"{each.type}: {each.message}" for each in crd.status.conditions),
        )


CHECK = Check(
    name="crds",
    summary="CRDs marked for deletion and what holds them; CRDs that are not in service.",
    codes=CODES,
    inputs=(CRDS,),
    run=run,
    upstream=(finalizers.CHECK.name, webhooks.CHECK.name),
    shown_by_why=[TERMINATING],
    explains=lambda _: (NAMES_CONFLICT, NOT_ESTABLISHED),
    examined=lambda snapshot: count(len(snapshot.objects(CRDS)), "CRD"),
)
