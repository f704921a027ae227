"""A network plugin or a container runtime that gives pods no sandbox, as the kubelets tell."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.checks.controllers.blocked.agent_state import is_down, state_of
from kdoctor.checks.controllers.blocked.blockage import (
    Blockage,
    because,
    has_lasted,
    has_waited,
    waiting_pods,
    workloads_of,
)
from kdoctor.checks.controllers.blocked.nodes import (
    covers_all,
    is_leaving,
    on_nodes,
    without_network,
)
from kdoctor.checks.controllers.blocked.signs import may_have_unready_pods
from kdoctor.facts.objects.names import whole
from kdoctor.facts.objects.remarks import events_about
from kdoctor.facts.workloads.agents import named_like, network_plugins
from kdoctor.facts.workloads.progress import is_pulling, without_preamble
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.cause import Cause, logs_command
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.snapshot import Snapshot, all_of, where
from kdoctor.model.words import quoted
from kdoctor.resources.failures import NO_SANDBOX, SandboxFailure, warning_events
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.scheduling import NODE_STATES, STARTS, NodeState, PendingPod
from kdoctor.resources.sweep import metadata_of

# A kubelet that keeps failing is allowed one Event for the pod in five minutes.
_STILL_FAILING = timedelta(minutes=6)
_MOST_PODS = 5  # whose own Events are read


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
        or (stops_all and pod.status.state_of("PodScheduled") == "False")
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
    if condition is None or is_leaving(node):
        return False
    return has_lasted(snapshot, node.status.since(condition) or meta.creation_timestamp)


def _without_sandboxes(snapshot: Snapshot) -> Iterator[Blockage]:
    """A plugin's configuration stays on the node after an uninstall, so the node looks ready."""
    settled = {
        node.name: node
        for node in snapshot.objects(NODE_STATES)
        if not without_network(node) and has_waited(snapshot, node, times=2)
    }
    if not (settled and may_have_unready_pods(snapshot)):
        return
    pods = [
        pod
        for pod in waiting_pods(snapshot)
        if pod.spec.node_name in settled and has_waited(snapshot, pod)
        if pod.status.state_of("PodReadyToStartContainers") != "True"
    ]
    events = snapshot.objects(warning_events(snapshot.options.namespace)) if pods else ()
    failures = {
        (event.about.key, event.about.uid): event.sandbox
        for event in sorted(events, key=lambda each: each.last_seen or snapshot.now)
        if event.sandbox and snapshot.age(event.last_seen or snapshot.now) < _STILL_FAILING
    }

    def failure_of(pod: PendingPod) -> SandboxFailure | None:
        key = pod.ref("", "Pod").key
        return failures.get((key, pod.metadata.uid)) or failures.get((key, None))

    # One workload may only have asked for a network or a runtime that does not exist.
    general = [
        (failure, alike)
        for failure, alike in grouped(pods, failure_of).items()
        if failure and (failure.is_out or len(workloads_of(snapshot, alike)) > 1)
    ]
    for failure, alike in sorted(general, key=lambda each: -len(each[1])):
        # Findings go by their first node, so each node is told of once.
        names = sorted({each.spec.node_name for each in alike})
        if nodes := [settled.pop(name) for name in names if name in settled]:
            yield from _of_sandboxes(snapshot, failure, alike, nodes)


def _of_sandboxes(
    snapshot: Snapshot, failure: SandboxFailure, pods: list[PendingPod], nodes: list[NodeState]
) -> Iterator[Blockage]:
    refs = [each.ref("", "Pod") for each in pods[:_MOST_PODS]]
    stuck = where(lambda each: not is_pulling(snapshot, each), refs)
    if not stuck:
        return
    said = (each.message for each in events_about(snapshot, stuck[0]) if each.reason == NO_SANDBOX)
    words = quoted(without_preamble(next(said, "it failed")))
    who = "the network plugin" if failure.is_of_the_network else "the container runtime"
    says = f"{who} {failure.plugin}".rstrip() + f" fails on {on_nodes(snapshot, nodes)}"
    agents = _agents(snapshot, failure.plugin) if failure.is_of_the_network else []
    # A DaemonSet that lacks a pod somewhere does not explain that addresses have run out.
    is_blamed = failure.is_out
    if agents:
        is_blamed = is_down(snapshot, agents[0]) if failure.is_out else not agents[0].ready
    if is_blamed:
        cause = _of_the_plugin(snapshot, nodes[0], failure.plugin)
        cause = because(says, cause, f"{stuck[0]} gets no sandbox: {words}")
    else:
        cure = f"Fix what it reports. The kubelet's log on {nodes[0].name} may say more"
        look = Advice(cure, snapshot.options.kubectl("describe", stuck[0]))
        if agents:
            cure = f"Fix what it reports. The log of {agents[0].ref} may say more"
            look = Advice(cure, logs_command(snapshot, agents[0].ref))
        cause = Cause(f"{says}: {words}", (look,), evidence=(f"this was seen on {stuck[0]}",))
    yield Blockage(
        object=nodes[0].object,
        reason="sandbox",
        cause=cause,
        victims=workloads_of(snapshot, pods),
        stops_all=covers_all(snapshot, nodes)
        and (failure.is_out or not _overtaken(snapshot, pods)),
        nodes=[each.name for each in nodes],
    )


def _overtaken(snapshot: Snapshot, pods: list[PendingPod]) -> bool:
    """Whether a younger pod has started."""
    since = max(each.metadata.creation_timestamp or snapshot.now for each in pods)
    waiting = {each.metadata.uid for each in waiting_pods(snapshot)}
    every = metadata_of(snapshot, "pods", STARTS)
    return any((e.creation_timestamp or since) > since and e.uid not in waiting for e in every)


def _agents(snapshot: Snapshot, plugin: str) -> list[Workload]:
    """`plugin` is the name of its program, such as `acme-cni`, if the kubelet gave one."""
    known = network_plugins(snapshot)
    named = named_like(snapshot, [whole(plugin.partition("-")[0])]) if plugin else []
    own = [e for e in named if e in known] or [e for e in named if e.ref.kind == "DaemonSet"]
    # One of another name that is ready may have replaced it.
    return own or [each for each in known if not (plugin and each.ready)]


def _of_the_plugin(snapshot: Snapshot, node: NodeState, plugin: str) -> Cause:
    if agents := _agents(snapshot, plugin):
        return state_of(snapshot, agents)
    look = snapshot.options.command("kubectl", "get", "daemonsets", "--all-namespaces")
    cure = f"Install {plugin or 'a network plugin'} again"
    if plugin:
        cure += ". If it was replaced, remove its file from /etc/cni/net.d on each node"
    if not snapshot.has(*pod_set_queries(None, STARTS).values()):
        look = snapshot.options.kubectl("describe", node.object)
        return Cause("its DaemonSet could not be looked for", (Advice(cure, look),))
    return Cause("no DaemonSet seems to provide it", (Advice(cure, look),))
