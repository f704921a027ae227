"""A taint that stays on nodes, since the agent that should remove it is gone or does not work."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from kdoctor.checks.controllers.blocked.agent_state import is_down, state_of
from kdoctor.checks.controllers.blocked.blockage import (
    TAINT,
    Blockage,
    because,
    has_lasted,
    is_scaling_up,
    unscheduled_pods,
    workloads_of,
)
from kdoctor.checks.controllers.blocked.nodes import (
    covers_all,
    is_leaving,
    on_nodes,
    reservations,
    spelled_out,
    workers,
)
from kdoctor.facts.admission.records import last_written
from kdoctor.facts.workloads.agents import (
    agents_of,
    is_start_up_taint,
    known_taint,
    named_like,
    tolerations,
)
from kdoctor.facts.workloads.health import why_down
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO, Workload
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.scheduling import NODE_STATES, TOLERATIONS, DatedTaint, NodeState, PendingPod

# A key that says what its nodes are for, or that they are on their way out.
_DELIBERATE = re.compile(
    r"(?i)kubernetes\.io/|dedicat|reserv|pool|group|role|team|tenant|tier|workload|purpose|type"
    r"|class|spot|preempt|priority|[gtn]pu$|neuron|accelerator|arch$|/os$|sandbox|provider|virtual"
    r"|disrupt|terminat|delet|drain|mainten|upgrad|reboot|fake|kwok"
)
_SLOW_START = 3  # times --stuck-after
_FOR_NEW_NODES = "If a node pool or the kubelet sets the taint on new nodes, remove it there too."


def blockages(snapshot: Snapshot) -> list[Blockage]:
    # The agent of a node that is off, or is being drained, has good reason not to run.
    pairs = (
        (node, taint)
        for node in snapshot.objects(NODE_STATES)
        if not is_leaving(node) and node.status.state_of("Ready") != "Unknown"
        for taint in node.barriers
    )
    by_key = grouped(pairs, lambda pair: pair[1].key)
    return all_of(_blockage(snapshot, key, those) for key, those in sorted(by_key.items()))


def _blockage(
    snapshot: Snapshot, key: str, tainted: list[tuple[NodeState, DatedTaint]]
) -> Iterator[Blockage]:
    nodes, taint = list({node.name: node for node, _ in tainted}.values()), tainted[0][1]
    if not (is_start_up_taint(key) or _is_orphaned(snapshot, key, nodes)):
        return
    agents, is_everywhere = agents_of(snapshot, key), covers_all(snapshot, nodes)
    known = known_taint(key)
    # An agent that is not in the table may have any name, or be part of the cloud's platform.
    is_gone = agents == [] and not known.may_run_outside and (is_everywhere or bool(known.names))
    # Every new node has it for a while. It is no use waiting if there is nobody to remove it.
    has_failed = _has_failed(snapshot, agents or [])
    if not (is_gone or (is_everywhere and has_failed)):
        # On a pool of special nodes, it may have a driver to build.
        is_starting = not has_failed and any(is_down(snapshot, e) for e in (agents or [])[:1])
        times = _SLOW_START if is_starting and not is_everywhere else 1
        late = {n.name: n for n, e in tainted if has_lasted(snapshot, _since(n, e), times)}
        nodes = list(late.values())
    if not nodes:
        return
    pods = [pod for pod in unscheduled_pods(snapshot) if _keeps_out(taint, nodes, pod)]
    if not is_start_up_taint(key) and (not pods or is_scaling_up(snapshot, pods)):
        return
    evidence = [f"its effect is {taint.effect}, on {some(each.name for each in nodes)}"]
    if pods:
        evidence.append(f"it is not tolerated by {count(len(pods), 'pod')} without a node")
    cause, notes = _why_it_stays(snapshot, taint, agents, nodes)
    yield Blockage(
        code=TAINT,
        object=ObjectRef("", "Taint", None, key),
        reason="taint",
        cause=because(f"the taint {key} is on {on_nodes(snapshot, nodes)}", cause, *evidence),
        victims=workloads_of(snapshot, pods),
        stops_all=covers_all(snapshot, nodes),
        notes=notes,
        nodes=[each.name for each in nodes],
    )


def _keeps_out(taint: DatedTaint, nodes: list[NodeState], pod: PendingPod) -> bool:
    """A pod that could not use these nodes anyway waits for something else."""
    return not pod.spec.tolerates(taint) and any(
        all(each.key == taint.key or pod.spec.tolerates(each) for each in reservations(node))
        for node in nodes
        if pod.spec.chooses(node)
    )


def _has_failed(snapshot: Snapshot, agents: list[Workload]) -> bool:
    """As opposed to starting."""
    return any(
        e.state == SCALED_TO_ZERO or why_down(snapshot, e.ref).is_fault
        for e in agents
        if is_down(snapshot, e)
    )


def _since(node: NodeState, taint: DatedTaint) -> datetime | None:
    """Most taints have no time, but were written no later than the node's last change."""
    return taint.time_added or last_written(node.metadata)


def _is_orphaned(snapshot: Snapshot, key: str, nodes: list[NodeState]) -> bool:
    """A product's taint on every worker, where that product is gone and nothing asks for it."""
    if "/" not in key or _DELIBERATE.search(key):
        return False
    if {each.name for each in workers(snapshot)} - {each.name for each in nodes}:
        return False
    if not snapshot.has(*TOLERATIONS.values()) or agents_of(snapshot, key) != []:
        return False
    everyones = (each.pod.tolerations for each in tolerations(snapshot).values())
    return all(each.key != key for own in everyones for each in own)


def _why_it_stays(
    snapshot: Snapshot, taint: DatedTaint, agents: list[Workload] | None, nodes: list[NodeState]
) -> tuple[Cause, tuple[str, ...]]:
    options, known = snapshot.options, known_taint(taint.key)
    if agents:
        lifters = named_like(snapshot, [known.lifted_by]) if known.lifted_by else []
        return _shut_out(snapshot, taint, agents[0]) or state_of(snapshot, agents + lifters), ()
    if agents is None or known.may_run_outside:
        who = known.may_run_outside or "its agent"
        cure = f"Find out why {who} has not set up these nodes. It may run outside the cluster"
        look = Advice(cure, options.kubectl("describe", nodes[0].object))
        unseen = () if agents is None else (f"no workload in the cluster looks like {who}",)
        return Cause(f"{who} has not removed it", (look,), evidence=unseen), ()
    words = (*(spelled_out(nodes) or ["--all"]), f"{taint.key}-")
    remove = Advice(
        "Install the agent again or, if it was removed on purpose, take the taint off",
        options.command("kubectl", "taint", "nodes", *words),
    )
    unseen = ("no DaemonSet, Deployment or StatefulSet is named like the taint",)
    cause = Cause("the agent that would remove it is gone", (remove,), evidence=unseen)
    return cause, tuple(filter(None, (known.caution, _FOR_NEW_NODES)))


def _shut_out(snapshot: Snapshot, taint: DatedTaint, agent: Workload) -> Cause | None:
    """A DaemonSet that does not tolerate the taint gets no pod there, and looks healthy."""
    own = tolerations(snapshot).get(agent.ref.key)
    needs_a_node = agent.ref.kind == "DaemonSet" or is_down(snapshot, agent)
    if not (own and needs_a_node) or own.pod.tolerates(taint) or agent.state == SCALED_TO_ZERO:
        return None
    kept = own.pod.tolerations
    added = {"key": taint.key, "operator": "Exists"}
    path = "/spec/template/spec/tolerations"
    change = {
        "op": "add",
        "path": f"{path}/-" if kept else path,
        "value": added if kept else [added],
    }
    patch = snapshot.options.kubectl("patch", agent.ref, "--type=json", "-p", json.dumps([change]))
    let_in = Advice(f"Let {agent.ref} tolerate the taint, in its chart or manifest too", patch)
    return Cause(f"its agent {agent.ref} does not tolerate it", (let_in,))
