"""What keeps a pod on its node although no budget does, or brings it back there."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.checks.upgrade.leaving.tools import Mark, table
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.objects.deletion_state import in_grace
from kdoctor.facts.workloads.drained import (
    Replicas,
    drained_pods,
    draining,
    leaving_replicas,
    nodes_by_name,
    workload_ref,
)
from kdoctor.facts.workloads.scheduling import CORDON
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Severity
from kdoctor.model.grouping import distinct, grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import count, show_duration
from kdoctor.resources.drains import DrainPod
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.scheduling import NodeState

CODES = {
    "pod-holds-drain": Code(
        "A drain waits until each pod has gone. This pod would not go, or only late: a finalizer "
        "holds it, its node does not answer, or its grace period is very long.",
        "Remove the cause that the finding names before the drain.",
    ),
    "pod-returns-to-node": Code(
        "The pod's replacement can land on the cordoned node, since it tolerates the cordon or "
        "its template names the node. Tools that wait for an empty node then give up.",
        "Tolerate only the taints that the pod needs, each by its key.",
    ),
    "marked-not-to-disrupt": Code(
        "An annotation asks a tool to leave the node alone. It is a warning if that tool replaces "
        "this node in an upgrade, and otherwise info, since a drain ignores the annotation.",
        "Let the work finish, or remove the annotation for the time of the upgrade.",
    ),
}
_OF_KUBERNETES = ("batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan")
_LONG_GRACE_SECONDS = 3600
_USUAL_GRACE_SECONDS = 30


def run(snapshot: Snapshot) -> Iterator[Finding]:
    leaving = leaving_replicas(snapshot)
    yield from all_of(_by_finalizers(snapshot, each) for each in _with_finalizers(snapshot))
    yield from _overdue(snapshot)
    yield from _on_dead_nodes(snapshot, leaving)
    for each in leaving:
        yield from _by_grace(snapshot, each)
        yield from _returning(snapshot, each)
        for pod in each.pods:
            yield from _marked(snapshot, each.ref, pod, pod.spec.node_name)
    for node in () if draining(snapshot) else nodes_by_name(snapshot).values():
        yield from _marked(snapshot, node.object, node, node.name)


def is_up(node: NodeState | None) -> bool:
    """A kubelet that says that it is not ready still stops pods."""
    return node is None or node.status.state_of("Ready") != "Unknown"


def _held(ref: ObjectRef, severity: Severity, says: str, fix: Fix, minor: bool = False) -> Finding:
    message = f"{ref} {says}."
    return Finding(
        code="pod-holds-drain", severity=severity, minor=minor, object=ref, message=message, fix=fix
    )


@derived
def _with_finalizers(snapshot: Snapshot) -> list[DrainPod]:
    """One of each workload's pods that have the same. A drain waits for finished pods too."""
    held = (each for each in drained_pods(snapshot) if each.metadata.finalizers)
    going = (e for e in held if not (e.is_of_a_daemon_set or e.metadata.deletion_timestamp))
    return distinct(going, lambda each: (workload_ref(snapshot, each), *each.metadata.finalizers))


def _by_finalizers(snapshot: Snapshot, pod: DrainPod) -> Iterator[Finding]:
    pods, meta, ref = snapshot.discovery.named("pods"), pod.metadata, workload_ref(snapshot, pod)
    if pods is None:
        return
    for name in (e for e in meta.finalizers if e not in _OF_KUBERNETES):
        state = verdict_on(snapshot, Entry(pods, meta), name).state
        why = snapshot.options.why(pod.object)
        fix = Fix.manual("See that the finalizer's controller runs, or remove the finalizer", why)
        says = f"has {'a pod with ' if pod.controller else ''}the finalizer {name}"
        if state == "unknown":
            doubt = f"{says}, whose controller kdoctor cannot find. A drain waits for it"
            yield _held(ref, "warning", doubt, fix, minor=True)
        elif state != "running":
            says += f", whose controller is {state}, so a drain would wait for ever"
            yield _held(ref, "error", says, fix)


def _overdue(snapshot: Snapshot) -> Iterator[Finding]:
    for pod in drained_pods(snapshot):
        since = pod.metadata.deletion_timestamp
        if not since or pod.is_of_a_daemon_set or in_grace(snapshot, pod.metadata):
            continue
        node = nodes_by_name(snapshot).get(pod.spec.node_name)
        if node and is_up(node) and snapshot.age(since) >= snapshot.options.stuck_after:
            why = snapshot.options.why(pod.object)
            late = f"should have gone {show_duration(snapshot.age(since))} ago"
            says = f"{late}, and a drain of Node {node.name} would wait for it"
            yield _held(pod.object, "error", says, Fix.manual("Find out what holds it", why))


def _on_dead_nodes(snapshot: Snapshot, leaving: list[Replicas]) -> Iterator[Finding]:
    """For an upgrade, the question about nodes reports these."""
    command = draining(snapshot)
    if command is None or command.grace_seconds == 0 or command.skips_deleted_after:
        return
    pods = [pod for each in leaving for pod in each.pods]
    pods += [each for each in drained_pods(snapshot) if each.metadata.deletion_timestamp]
    for name, those in grouped(pods, lambda each: each.spec.node_name).items():
        if (node := nodes_by_name(snapshot).get(name)) and not is_up(node):
            says = f"does not answer, so nothing confirms the end of its {count(len(those), 'pod')}"
            cure = "Bring the node back, or add --skip-wait-for-delete-timeout=60 not to wait"
            fix = Fix.manual(cure, snapshot.options.kubectl("describe", node.object))
            yield _held(node.object, "error", f"{says}, and the drain waits for ever", fix)


def _by_grace(snapshot: Snapshot, each: Replicas) -> Iterator[Finding]:
    """Most pods stop long before their grace ends."""
    command, grace = draining(snapshot), each.pod.spec.termination_grace_period_seconds
    if command and command.grace_seconds is not None:
        return
    limit = command.timeout_seconds if command else 0
    is_late = 0 < limit < grace and grace > _USUAL_GRACE_SECONDS
    if is_late or grace >= _LONG_GRACE_SECONDS:
        says = f"may take {show_duration(timedelta(seconds=grace))} to stop"
        says += ", which is more than the drain's --timeout" if is_late else " when it is evicted"
        fix = Fix.manual("Allow the drain that long, or lower terminationGracePeriodSeconds")
        yield _held(each.ref, "warning", says, fix, minor=True)


def _returning(snapshot: Snapshot, each: Replicas) -> Iterator[Finding]:
    if node := named_node(snapshot, each):
        says = f"sets nodeName in its template, so its pods come straight back to Node {node}"
        fix = Fix.manual("Remove nodeName from the template, which restarts the pods")
    elif each.is_replaced and each.pod.spec.tolerates(CORDON):
        says = "tolerates the cordon, so its pods can come back to the node that is being drained"
        fix = CODES["pod-returns-to-node"].fix
    else:
        return
    yield Finding(
        code="pod-returns-to-node",
        severity="warning",
        object=each.ref,
        message=f"{each.ref} {says}.",
        fix=fix,
    )


def named_node(snapshot: Snapshot, each: Replicas) -> str:
    """The node in its template, which the scheduler has no say in."""
    return _named_nodes(snapshot).get(each.ref.key, "")


@derived
def _named_nodes(snapshot: Snapshot) -> dict[Key, str]:
    sets = ((kind, each) for kind, query in POD_SETS.items() for each in snapshot.objects(query))
    return {e.ref(*kind).key: name for kind, e in sets if (name := e.template.spec.node_name)}


def _marked(snapshot: Snapshot, ref: ObjectRef, obj: KubeObject, node: str) -> Iterator[Finding]:
    for mark in table().marks if obj.metadata.annotations else ():
        value = obj.metadata.annotations.get(mark.annotation)
        if value and mark.holds(value, snapshot.age_of(obj.metadata)):
            yield _of_mark(snapshot, ref, mark, value, nodes_by_name(snapshot).get(node))


def _of_mark(
    snapshot: Snapshot, ref: ObjectRef, mark: Mark, value: str, node: NodeState | None
) -> Finding:
    is_its_node = bool(node and node.metadata.labels.keys() & mark.node_labels)
    is_heeded = is_its_node and not draining(snapshot)
    says = f"so {mark.tool} {mark.effect}" if is_heeded else "which does not stop a drain"
    return Finding(
        code="marked-not-to-disrupt",
        severity="warning" if is_heeded else "info",
        object=ref,
        message=f"{ref} is marked {mark.annotation}={value}, {says}.",
        evidence=(f"{mark.tool} manages {node.object}",) if node and is_heeded else (),
        details={"annotation": mark.annotation, "cause": mark.annotation},
        fix=CODES["marked-not-to-disrupt"].fix if is_heeded else None,
    )
