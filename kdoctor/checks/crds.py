"""CRDs that are half deleted, or that never came into service."""

from collections.abc import Iterator

from kdoctor.analysis.deletion.state import Deletion, own_deletion
from kdoctor.checks import finalizers, webhooks
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding
from kdoctor.model.refs import ObjectRef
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
        "Another CRD of the group already uses this one's kind, plural or a short name.",
        "Rename or delete one of the two.",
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
            evidence.append(f"the server cleans five CRDs at a time, and {some(queue)} are held")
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
        fix=CODES[TERMINATING].fix if deletion.overdue else None,
    )


def _out_of_service(snapshot: Snapshot, crd: Crd) -> Iterator[Finding]:
    names = crd.status.condition("NamesAccepted")
    if names.status == "False":
        yield Finding(
            code=NAMES_CONFLICT,
            severity="error",
            object=crd.object,
            message=f"{crd.object} uses a name that another CRD has.",
            evidence=(f"{names.reason}: {names.message}",),
        )
    elif not crd.established:
        age = snapshot.age(crd.metadata.creation_timestamp or snapshot.now)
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
    examined=lambda snapshot: count(len(snapshot.objects(CRDS)), "CRD"),
)
