"""Pods that do not finish terminating. They need no finalizer to hang: a kubelet must confirm."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain

from kdoctor.facts.objects.deletion_state import DELETION_INPUTS, Deletion, deletion_of, in_grace
from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Advice, Finding, Fix, Severity
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import show_duration
from kdoctor.operations import DeleteObject
from kdoctor.resources.nodes import NODES
from kdoctor.resources.pods import Pod
from kdoctor.resources.subject import subject_is
from kdoctor.resources.sweep import listing

CODES = {
    "pod-node-gone": Code(
        "The pod is being deleted, but its node no longer exists, so no kubelet can confirm that "
        "the pod has stopped. Kubernetes usually clears such a pod within a minute.",
        "Make sure that the machine is off, then delete the pod with --force --grace-period=0.",
    ),
    "pod-node-unreachable": Code(
        "The pod is being deleted, and its node has stopped reporting. It may still run there.",
        "Bring the node back. If it is lost for good, power it off and delete the Node.",
    ),
    "pod-stopping": Code(
        "The pod is being deleted, and its kubelet has not confirmed yet that it has stopped. "
        "A container that ignores SIGTERM runs on until the pod's grace period ends.",
        "Wait for the grace period to end. Then read the pod's Events and the kubelet's logs. A "
        "common cause is a volume that cannot be unmounted.",
    ),
}


def _going(snapshot: Snapshot) -> Iterator[tuple[ObjectRef, Deletion]]:
    if resource := snapshot.discovery.named("pods"):
        query = listing(snapshot, resource, snapshot.options.namespace)
        for pod in snapshot.objects(query):
            entry = Entry(resource, pod.metadata)
            if deletion := deletion_of(snapshot, entry):
                yield entry.ref, deletion


def run(snapshot: Snapshot) -> Iterator[Finding]:
    going = dict(_going(snapshot))
    queries = [Objects("pods", Pod, home) for home in dict.fromkeys(ref.namespace for ref in going)]
    if queries:
        snapshot.need(NODES, *queries)
    for pod in chain.from_iterable(map(snapshot.objects, queries)):
        # With no grace period left to confirm, only a finalizer can be holding it.
        waits = pod.spec.node_name and pod.metadata.deletion_grace_period_seconds != 0
        if waits and pod.object in going:
            yield from _finding(snapshot, pod, going[pod.object])


def _finding(snapshot: Snapshot, pod: Pod, deletion: Deletion) -> Iterator[Finding]:
    name = pod.spec.node_name
    node = next((node for node in snapshot.objects(NODES) if node.name == name), None)
    ready = node.status.condition("Ready") if node else None
    if node is None and snapshot.has(NODES):
        code, why = "pod-node-gone", f"its node {name} is gone"
    elif ready and ready.status in ("Unknown", "False"):
        code, why = "pod-node-unreachable", f"its node {name} is unreachable or not ready"
    elif pod.metadata.deletion_timestamp:
        code, why = "pod-stopping", f"the kubelet of {name} has not confirmed that it stopped"
    else:
        return
    # A node that does not report will not stop the pod, however long its grace period is.
    asked = deletion.since - timedelta(seconds=pod.metadata.deletion_grace_period_seconds or 0)
    overdue = not deletion.supposed and snapshot.age(asked) >= snapshot.options.stuck_after
    stuck = {
        "pod-node-gone": overdue,  # Kubernetes itself clears such pods in about a minute
        "pod-node-unreachable": overdue or deletion.supposed,
        "pod-stopping": deletion.overdue,
    }[code]
    if code == "pod-stopping" and in_grace(snapshot, pod.metadata):
        yield _in_grace(snapshot, pod, deletion.since, is_slow=overdue)
        return
    state = "is in its grace period" if in_grace(snapshot, pod.metadata) else deletion.state
    warnings = remarks_on(snapshot, pod.object) if stuck and code == "pod-stopping" else []
    reported = [f": {told(each)}" for each in warnings if "Warning" in each.source]
    fix = Fix(
        safety="risky",
        operation=DeleteObject(pod.object, immediately=True),
        notes=(
            f"If {name} is still running, so is the pod, and its replacement may write to the "
            "same data. Make sure that the machine is off.",
        ),
    )
    severity: Severity = "error" if reported or code != "pod-stopping" else "warning"
    yield Finding(
        code=code,
        severity=severity if stuck else "info",
        object=pod.object,
        part="kubelet",
        harm="component" if code == "pod-node-unreachable" else "objects",
        message=f"{pod.object} {state}, and {why}{''.join(reported[:1])}.",
        evidence=(f"Node {name}: Ready={ready.status} {ready.message}".strip(),) if ready else (),
        details={"node": name},
        advice=_advice(snapshot, pod, code) if stuck else (),
        fix=fix if stuck and pod.metadata.deletion_timestamp else None,
    )


def _in_grace(snapshot: Snapshot, pod: Pod, end: datetime, is_slow: bool) -> Finding:
    """Its kubelet waits that long for a container that outlasts SIGTERM or its preStop hook."""
    grace = timedelta(seconds=pod.metadata.deletion_grace_period_seconds or 0)
    day = "" if end.date() == snapshot.now.date() else f"{end:%Y-%m-%d} "
    when = f"in {show_duration(end - snapshot.now)}, at {day}{end:%H:%M} UTC"
    # A kubelet that has begun to stop a container does not take up a shorter grace period.
    wait = Advice(
        "Wait, or end its process inside the container. Deleting it again does not stop it sooner"
    )
    asked = f"it was asked to stop {show_duration(snapshot.age(end - grace))} ago"
    return Finding(
        code="pod-stopping",
        severity="info",
        object=pod.object,
        part="kubelet",
        message=f"{pod.object} will be killed {when}, when its grace period ends.",
        evidence=(f"{asked}, and its grace period is {show_duration(grace)}",) if grace else (),
        details={"node": pod.spec.node_name, "graceEnds": f"{end:%Y-%m-%dT%H:%M:%SZ}"},
        advice=(wait,) if is_slow else (),
    )


def _advice(snapshot: Snapshot, pod: Pod, code: str) -> tuple[Advice, ...]:
    node, kubectl = ObjectRef("", "Node", None, pod.spec.node_name), snapshot.options.kubectl
    if code == "pod-stopping":
        read = f"Read its events, and the kubelet's log on {node.name}"
        return (Advice(read, kubectl("describe", pod.object)),)
    if code == "pod-node-unreachable":
        bring_back = f"Bring {node} back. If it is lost for good, power it off and delete it"
        return (Advice(bring_back, kubectl("describe", node)),)
    return ()


CHECK = Check(
    name="pods",
    summary="Pods stuck terminating on a node that is gone or unreachable.",
    codes=CODES,
    inputs=DELETION_INPUTS,
    shown_by_why=CODES,
    run=run,
    rules_out=lambda s, _: ["pods on lost nodes"] if subject_is(s, "Namespace", "Pod") else [],
)
