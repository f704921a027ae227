"""Nodes that are cordoned, not ready or under pressure: all of them, or those of operators."""

from collections.abc import Iterator, Sequence

from kdoctor.checks.controllers.blocked.blockage import (
    Blockage,
    has_lasted,
    is_scaling_up,
    unscheduled_pods,
    workloads_of,
)
from kdoctor.facts.workloads.agents import is_start_up_taint
from kdoctor.facts.workloads.logs import live_pods
from kdoctor.facts.workloads.own_pods import is_ready
from kdoctor.facts.workloads.starting import obstacles
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker, Finding, Result, Severity
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Condition
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.nodes import NO_NETWORK
from kdoctor.resources.placement import OF_KUBERNETES
from kdoctor.resources.scheduling import NODE_STATES, DatedTaint, NodeState

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_PRESSURES = ("DiskPressure", "PIDPressure")  # under MemoryPressure, most pods are still taken
_MOST_NAMED = 20


@derived
def workers(snapshot: Snapshot) -> list[NodeState]:
    """The nodes that stay, and are not kept for the control plane, unless all are."""
    nodes = [e for e in snapshot.objects(NODE_STATES) if not e.metadata.deletion_timestamp]
    nodes.sort(key=lambda each: each.name)
    others = [e for e in nodes if not any(taint.key in _CONTROL_PLANE for taint in e.barriers)]
    return others or nodes


def reservations(node: NodeState) -> list[DatedTaint]:
    """The taints that it would keep, were it in order."""
    lasting = (each for each in node.barriers if not each.key.startswith(OF_KUBERNETES))
    return [each for each in lasting if not is_start_up_taint(each.key)]


@derived
def ordinary_nodes(snapshot: Snapshot) -> list[NodeState]:
    """Those for pods that tolerate nothing, were they in order. Failing that, all workers."""
    return [each for each in workers(snapshot) if not reservations(each)] or workers(snapshot)


def covers_all(snapshot: Snapshot, hit: Sequence[NodeState]) -> bool:
    """Whether no other node could take an ordinary pod."""
    names = {each.name for each in hit}
    ordinary = ordinary_nodes(snapshot)
    is_among = any(each.name in names for each in ordinary)
    return is_among and all(each.name in names or _trouble(each) for each in ordinary)


def on_nodes(snapshot: Snapshot, hit: Sequence[NodeState]) -> str:
    total = len(snapshot.objects(NODE_STATES))
    if len(hit) == 1:
        return str(hit[0].object)
    return "every node" if len(hit) == total else f"{len(hit)} of {count(total, 'node')}"


def spelled_out(nodes: Sequence[NodeState]) -> list[str] | None:
    """Their names, if a command has room for them."""
    return [each.name for each in nodes] if len(nodes) <= _MOST_NAMED else None


def without_network(node: NodeState) -> Condition | None:
    ready, network = node.status.condition("Ready"), node.status.condition("NetworkUnavailable")
    if ready.status == "False" and NO_NETWORK in ready.message:
        return ready
    return network if network.status == "True" and ready.status != "Unknown" else None


def is_leaving(node: NodeState) -> bool:
    return bool(node.metadata.deletion_timestamp or node.spec.unschedulable)


def _trouble(node: NodeState) -> str:
    """Completes "every node ..."."""
    ready = node.status.state_of("Ready")
    if ready == "Unknown":
        return "has stopped reporting"
    if ready == "False" or without_network(node):
        return "is not ready"
    if node.spec.unschedulable:
        return "is cordoned"
    return next((f"has {e}" for e in _PRESSURES if node.status.state_of(e) == "True"), "")


def blockages(snapshot: Snapshot) -> Iterator[Blockage]:
    """Only if pods wait, since nodes are also stopped and cordoned on purpose."""
    nodes = ordinary_nodes(snapshot)
    if not (nodes and all(map(_trouble, nodes))) or any(map(without_network, nodes)):
        return
    # A pod that may use a reserved node which is in order waits for something else.
    open_to = {tuple(e.barriers) for e in snapshot.objects(NODE_STATES) if not _trouble(e)}
    pods = [
        pod
        for pod in unscheduled_pods(snapshot)
        if pod.status.state_of("PodScheduled") == "False"
        if not any(all(map(pod.spec.tolerates, taints)) for taints in open_to)
    ]
    # A node that has just joined is not ready yet.
    starting = (e for e in nodes if e.status.state_of("Ready") == "False")
    if not pods or not all(has_lasted(snapshot, e.metadata.creation_timestamp) for e in starting):
        return
    if is_scaling_up(snapshot, pods):
        return
    by_trouble = grouped(nodes, _trouble)
    is_all = len(nodes) == len(snapshot.objects(NODE_STATES))
    says = f"every node{'' if is_all else ' for ordinary pods'} {' or '.join(by_trouble)}"
    evidence = [_told(trouble, those) for trouble, those in by_trouble.items()]
    yield Blockage(
        object=nodes[0].object,
        reason="no-node",
        cause=Cause(says, (_advice(snapshot, by_trouble),), evidence=tuple(evidence)),
        victims=workloads_of(snapshot, pods),
        stops_all=True,
        nodes=[each.name for each in nodes],
    )


@derived
def _down(snapshot: Snapshot) -> dict[str, NodeState]:
    return {
        each.name: each
        for each in snapshot.objects(NODE_STATES)
        if each.status.state_of("Ready") in ("Unknown", "False") and not without_network(each)
    }


def stranded_on(snapshot: Snapshot, workload: ObjectRef) -> list[str]:
    """The nodes of its pods that are not ready, if all are down and that is its only fault."""
    homes = {pod.node for pod in live_pods(snapshot, workload) if not is_ready(pod)}
    if not (homes and homes <= _down(snapshot).keys()):
        return []
    others = (each for each in obstacles(snapshot, workload) if not each.is_of_a_node)
    return [] if any(each.cause.is_fault for each in others) else sorted(homes)


def outages(snapshot: Snapshot, others: list[Result]) -> Iterator[Blockage]:
    """A node that is down has a pod of each DaemonSet, and is still only one fault."""
    stranded = [e for e in others if isinstance(e, Finding) and e.details.get("nodes")]
    if not stranded:
        return
    names = {name for each in stranded for name in stranded_on(snapshot, each.object)}
    nodes = sorted((_down(snapshot)[e] for e in names), key=lambda e: (is_leaving(e), e.name))
    by_trouble = grouped(nodes, _trouble)
    says, *evidence = (_told(*each) for each in by_trouble.items())
    mild: Severity = "info" if is_leaving(nodes[0]) else "warning"
    yield Blockage(
        object=nodes[0].object,
        reason="node",
        effect=f"Pods of {count(len(stranded), 'operator')} are not ready",
        severity="error" if any(each.severity == "error" for each in stranded) else mild,
        cause=Cause(
            says,
            (_advice(snapshot, by_trouble),),
            evidence=tuple(evidence),
            blocked_by=tuple(Blocker(e.object, "no-node") for e in ordinary_nodes(snapshot)[:1]),
        ),
        victims=[each.object for each in stranded],
        stops_all=False,
        nodes=[each.name for each in nodes],
    )


def _told(trouble: str, nodes: list[NodeState]) -> str:
    ready, others = nodes[0].status.condition("Ready"), [each.name for each in nodes[1:]]
    words = f": {quoted(ready.message)}" if ready.status != "True" and ready.message else ""
    return f"{nodes[0].object} {trouble}{words}" + (f"; likewise {some(others)}" if others else "")


def _advice(snapshot: Snapshot, by_trouble: dict[str, list[NodeState]]) -> Advice:
    if cordoned := by_trouble.get("is cordoned"):
        command = snapshot.options.command("kubectl", "uncordon", cordoned[0].name)
        return Advice("Uncordon a node on which the work is over", command)
    first = next(iter(by_trouble.values()))[0].object
    return Advice("Bring the nodes back, or add one", snapshot.options.kubectl("describe", first))
