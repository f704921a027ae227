"""A network plugin that has gone or does not work, as the kubelets tell."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.checks.controllers.blocked.agent_state import state_of
from kdoctor.checks.controllers.blocked.blockage import (
    Blockage,
    because,
    has_lasted,
    has_waited,
    waiting_pods,
    workloads_of,
)
from kdoctor.checks.controllers.blocked.nodes import covers_all, on_nodes, without_network
from kdoctor.checks.controllers.blocked.signs import may_have_unready_pods
from kdoctor.facts.objects.remarks import remarks_on
from kdoctor.facts.workloads.agents import named_like, network_plugins
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import quoted
from kdoctor.resources.failures import NetworkFailure, warning_events
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.scheduling import NODE_STATES, STARTS, NodeState, PendingPod

# A kubelet that keeps failing is allowed one Event for the pod in five minutes.
_STILL_FAILING = timedelta(minutes=6)
_Failing = tuple[PendingPod, NetworkFailure]


def blockages(snapshot: Snapshot) -> list[Blockage]:
    return all_of([_not_ready(snapshot), _without_sandboxes(snapshot)])


def _not_ready(snapshot: Snapshot) -> Iterator[Blockage]:
    """Any node says so while it starts."""
    nodes = [each for each in snapshot.objects(NODE_STATES) if _has_lost_it(snapshot, each)]
    if not (nodes and (condition := without_network(nodes[0]))):
        return
    names, stops_all = [each.name for each in nodes], covers_all(snapshot, nodes)
    pods = [
        pod
        for pod in waiting_pods(snapshot)
        if (pod.spec.node_name in names and not pod.spec.host_network)
        or (stops_all and pod.condition("PodScheduled") == "False")
    ]
    says = f"the network plugin is not ready on {on_nodes(snapshot, nodes)}"
    evidence = f"{nodes[0].object} says {quoted(condition.message or condition.reason)}"
    yield Blockage(
        object=nodes[0].object,
        reason="network",
        cause=because(says, _of_the_plugin(snapshot, nodes[0], ""), evidence),
        victims=workloads_of(snapshot, pods),
        stops_all=stops_all,
        nodes=names,
    )


def _has_lost_it(snapshot: Snapshot, node: NodeState) -> bool:
    condition, meta = without_network(node), node.metadata
    if condition is None or meta.deletion_timestamp or node.spec.unschedulable:
        return False
    return has_lasted(snapshot, condition.last_transition_time or meta.creation_timestamp)


def _without_sandboxes(snapshot: Snapshot) -> Iterator[Blockage]:
    """Its configuration stays on the node after an uninstall, so the node looks ready."""
    if not (snapshot.objects(NODE_STATES) and may_have_unready_pods(snapshot)):
        return
    failures = {
        event.about.key: (event.about.uid, event.network)
        for event in snapshot.objects(warning_events(snapshot.options.namespace))
        if event.network and snapshot.age(event.last_seen or snapshot.now) < _STILL_FAILING
    }
    failing: list[_Failing] = []
    for pod in waiting_pods(snapshot) if failures else ():
        uid, failure = failures.get(pod.ref("", "Pod").key, (None, None))
        has_none = pod.condition("PodReadyToStartContainers") != "True"
        if failure and uid in (None, pod.metadata.uid) and has_none and has_waited(snapshot, pod):
            failing.append((pod, failure))
    by_node = grouped(failing, lambda each: each[0].spec.node_name)
    nodes = [
        node
        for node in snapshot.objects(NODE_STATES)
        if not without_network(node) and _is_general(snapshot, by_node.get(node.name, []))
    ]
    if not nodes:
        return
    pod, failure = by_node[nodes[0].name][0]
    ref, plugin = pod.ref("", "Pod"), f" {failure.plugin}".rstrip()
    said = (each.text for each in remarks_on(snapshot, ref) if "SandBox" in each.source)
    evidence = [f"{ref} gets no sandbox: {quoted(text)}" for text in said][:1]
    says = f"the network plugin{plugin} fails on {on_nodes(snapshot, nodes)}"
    names = [each.name for each in nodes]
    yield Blockage(
        object=nodes[0].object,
        reason="sandbox",
        cause=because(says, _of_the_plugin(snapshot, nodes[0], failure.plugin), *evidence),
        victims=workloads_of(snapshot, (pod for name in names for pod, _ in by_node[name])),
        stops_all=covers_all(snapshot, nodes),
        nodes=names,
    )


def _is_general(snapshot: Snapshot, failing: list[_Failing]) -> bool:
    """One workload may only have asked for a network that does not exist."""
    if any(failure.is_out for _, failure in failing):
        return True
    return len(workloads_of(snapshot, (pod for pod, _ in failing))) > 1


def _of_the_plugin(snapshot: Snapshot, node: NodeState, plugin: str) -> Cause:
    """`plugin` is the name of its program, such as `acme-cni`, if the kubelet gave one."""
    named = named_like(snapshot, [plugin.partition("-")[0]]) if plugin else []
    agents = [each for each in named if each.ref.kind == "DaemonSet"] or network_plugins(snapshot)
    if agents and (agents[0] in named or not plugin or not agents[0].ready):
        return state_of(snapshot, agents)
    look = snapshot.options.command("kubectl", "get", "daemonsets", "--all-namespaces")
    cure = f"Install {plugin or 'a network plugin'} again"
    if plugin:
        cure += ". If it was replaced, remove its file from /etc/cni/net.d on each node"
    if not snapshot.has(*pod_set_queries(None, STARTS).values()):
        look = snapshot.options.kubectl("describe", node.object)
        return Cause("its DaemonSet could not be looked for", (Advice(cure, look),))
    return Cause("no DaemonSet seems to provide it", (Advice(cure, look),))
