"""Nodes that cannot be drained, or cannot take the pods of others."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.checks.upgrade.nodes.details import NODE_DETAILS
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Severity, Untested
from kdoctor.model.shapes import Condition
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.nodes import NODES, Node

CODES = {
    "node-not-ready": Code(
        "The node is not ready, so it cannot take the pods of other nodes. If its kubelet is down, "
        "evicted pods never finish stopping, and its own drain does not end.",
        "Repair or remove the node before the upgrade.",
    ),
    "node-takes-no-pods": Code(
        "The node is cordoned, or short of disk, memory or process IDs, or has no network. The "
        "pods of drained nodes cannot move to it.",
        "Fix that condition, or make sure that the other nodes have room.",
    ),
}
_IN_PASSING = timedelta(minutes=5)  # an autoscaler adds and removes nodes all the time
_TAINTING = ("DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable")


def run(snapshot: Snapshot, _target: int) -> Iterator[Result]:
    snapshot.need(NODES, NODE_DETAILS)
    nodes = snapshot.objects(NODES)
    cordoned = {each.name for each in snapshot.objects(NODE_DETAILS) if each.spec.unschedulable}
    results = [said for each in nodes if (said := _judged(snapshot, each, each.name in cordoned))]
    yield from results
    if nodes and not results:
        yield Passed(f"Every node is ready ({count(len(nodes), 'node')}).")


def _judged(snapshot: Snapshot, node: Node, is_cordoned: bool) -> Finding | Untested | None:
    ref, ready = node.ref("", "Node"), node.status.condition("Ready")

    def finding(code: str, severity: Severity, says: str, *conditions: Condition) -> Finding:
        look = snapshot.options.kubectl("describe", ref)
        return Finding(
            code=code,
            severity=severity,
            object=ref,
            message=f"{ref} {says}.",
            evidence=tuple(map(_shown, conditions)),
            fix=None if severity == "info" else Fix.manual("Repair or remove the node", look),
        )

    if not ready.status:
        summary = "the readiness of {objects}, whose kubelet has never reported."
        return Untested(ref, "unknown", "its kubelet has never reported", summary)
    if ready.status != "True":
        created = node.metadata.creation_timestamp
        if ready.status == "False" and created and snapshot.age(created) < _IN_PASSING:
            return finding("node-not-ready", "warning", "has just joined, and is not ready", ready)
        if (deleted := node.metadata.deletion_timestamp) and snapshot.age(deleted) < _IN_PASSING:
            return finding("node-not-ready", "warning", "is being removed, and is not ready", ready)
        stalls = "its drain would not end" if ready.status == "Unknown" else "it can take no pods"
        return finding("node-not-ready", "error", f"is not ready, so {stalls}", ready)
    if short := [e for e in node.status.conditions if e.type in _TAINTING and e.status == "True"]:
        says = f"has {some(each.type for each in short)}, so drained pods cannot move to it"
        return finding("node-takes-no-pods", "warning", says, *short)
    if is_cordoned:
        says = "is cordoned, so drained pods cannot move to it"
        return finding("node-takes-no-pods", "info", says)
    return None


def _shown(condition: Condition) -> str:
    why = condition.message or condition.reason
    return f"{condition.type} is {condition.status}" + (f": {quoted(why)}" if why else "")
