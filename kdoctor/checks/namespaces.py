"""Stuck namespaces, each with what really holds it. Their conditions are only a hint."""

from collections.abc import Iterator

from kdoctor.checks import apiservices, finalizers, pods, webhooks
from kdoctor.facts.admission.matching import gates
from kdoctor.facts.objects.deletion_state import Deletion, own_deletion, waits_for_pods
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import crd_ref
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.operations import Requeue
from kdoctor.resources.apiservices import API_SERVICES, aggregated, failing_apis
from kdoctor.resources.crds import CONVERSION, CRDS
from kdoctor.resources.namespaces import CONTENT_FINALIZER, NAMESPACES, Namespace
from kdoctor.resources.sweep import by_uid, content_of, unswept
from kdoctor.resources.webhooks import ADMISSION_INPUTS

TERMINATING = "namespace-terminating"
CODES = {
    TERMINATING: Code(
        "The namespace is being deleted and has not gone yet. It waits for every API to answer, "
        "for its content to go, and for its own finalizers.",
        "Fix its causes. Do not empty spec.finalizers through /finalize: the content stays in "
        "etcd, Secrets and RoleBindings too, and returns when the name is used again.",
    ),
}


def _terminating(snapshot: Snapshot) -> Iterator[tuple[Namespace, Deletion]]:
    for namespace in snapshot.objects(NAMESPACES):
        deletion = own_deletion(snapshot, namespace.metadata)
        if deletion and snapshot.options.namespace in (None, namespace.name):
            yield namespace, deletion


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for namespace, deletion in _terminating(snapshot):
        snapshot.need(SWEEP, CRDS, API_SERVICES, *ADMISSION_INPUTS)
        holders = list(_holders(snapshot, namespace))
        state = deletion.held(" and ".join(holders)) if holders else deletion.state
        conditions = (each for each in namespace.status.conditions if each.status == "True")
        evidence = [f"{each.reason}: {each.message}" for each in conditions]
        if later := len(content_of(snapshot, namespace.name)) - len(_due(snapshot, namespace)):
            evidence.append(f"its pods must be deleted before its {count(later, 'other object')}")
        if deletion.overdue and not holders:
            evidence.append("ruled out: failing APIs, content that could be read, own finalizers")
        requeue = Fix.routine(Requeue(namespace.object))
        yield Finding(
            code=TERMINATING,
            severity=deletion.severity,
            symptom=True,
            object=namespace.object,
            message=f"{namespace.object} {state}.",
            evidence=tuple(evidence),
            blocked_by=(
                Blocker(namespace.object),
                *dict.fromkeys(_possible_causes(snapshot, namespace)),
            ),
            nudge=requeue,
            fix=requeue if deletion.overdue else None,
        )


def _due(snapshot: Snapshot, namespace: Namespace) -> list[Entry]:
    content = content_of(snapshot, namespace.name)
    return [entry for entry in content if not waits_for_pods(snapshot, entry)]


def _holders(snapshot: Snapshot, namespace: Namespace) -> Iterator[str]:
    if not namespace.emptied and (failing := sorted(failing_apis(snapshot))):
        yield f"the failing API {some(failing, 2)}"
    content = _due(snapshot, namespace)
    held = [entry for entry in content if entry.metadata.finalizers]
    # Content with no finalizer is no holder unless it outstays its turn.
    if left := held or (content if namespace.metadata.deletion_timestamp else []):
        yield str(left[0].ref) if len(left) == 1 else count(len(left), "object")
    own = [*namespace.metadata.finalizers, *namespace.spec.finalizers]
    if foreign := [finalizer for finalizer in own if finalizer != CONTENT_FINALIZER]:
        yield f"its own finalizer {some(foreign)}"


def _possible_causes(snapshot: Snapshot, namespace: Namespace) -> Iterator[Blocker]:
    itself = by_uid(snapshot).get(namespace.metadata.uid)
    if itself and namespace.metadata.deletion_timestamp:
        yield from gates(snapshot, itself, "DELETE")
    if namespace.emptied:
        return
    if itself:
        yield from gates(snapshot, itself, "UPDATE", "status")
        yield from gates(snapshot, itself, "UPDATE", "finalize")
    yield from (Blocker(api.object) for api, _ in aggregated(snapshot))
    for resource in unswept(snapshot):
        if resource.namespaced and resource.custom:
            yield Blocker(crd_ref(resource.name), CONVERSION)
    for entry in _due(snapshot, namespace):
        yield Blocker(entry.ref)
        if entry.resource.custom:
            yield Blocker(crd_ref(entry.resource.name), CONVERSION)
        if not entry.metadata.deletion_timestamp:
            yield from gates(snapshot, entry, "DELETE")


CHECK = Check(
    name="namespaces",
    summary="Namespaces that do not finish deleting, and what blocks each.",
    codes=CODES,
    inputs=(NAMESPACES,),
    run=run,
    upstream=tuple(each.CHECK.name for each in (apiservices, finalizers, webhooks, pods)),
    shown_by_why=CODES,
    examined=lambda snapshot: count(len(snapshot.objects(NAMESPACES)), "namespace"),
)
