"""The pods that a drain concerns, by the controller that would replace them.

With `preflight kubectl drain` those are on its nodes. An upgrade drains every node in turn.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kdoctor.facts.workloads.ancestry import first_owner, workload_behind
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.grouping import by_first, grouped
from kdoctor.model.preflight import Draining
from kdoctor.model.queries import Fetch, Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.shapes import LabelSelector
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.drains import DRAIN_PODS, DRAINS, DrainPod
from kdoctor.resources.pods import PODS, Pod
from kdoctor.resources.scheduling import NODE_STATES, NodeState


@dataclass(frozen=True)
class Replicas:
    """The pods of one controller that are alike, or one bare pod."""

    ref: ObjectRef  # what people know them by: the Deployment, and not its ReplicaSet
    controller: ObjectRef | None
    pods: list[DrainPod]  # on the drained nodes
    everywhere: list[DrainPod]  # all of that controller

    @property
    def pod(self) -> DrainPod:
        return self.pods[0]

    @property
    def stays(self) -> bool:
        return self.is_a("apps", "DaemonSet")

    @cached_property
    def is_replaced(self) -> bool:
        """Nobody knows whether an operator runs a one-off pod again."""
        runs_on = self.pod.spec.restart_policy == "Always" or self.is_a("batch", "Job")
        return bool(self.controller) and runs_on

    @property
    def is_of_an_operator(self) -> bool:
        return bool(self.controller and self.controller.group not in BUILT_IN_GROUPS)

    def is_a(self, group: str, kind: str) -> bool:
        return bool(self.controller and self.controller.key[:2] == (group, kind))


def draining(snapshot: Snapshot) -> Draining | None:
    preflight = snapshot.options.change.preflight
    return preflight.draining if preflight else None


def evicts(snapshot: Snapshot) -> bool:
    """With --disable-eviction, a drain deletes pods instead."""
    command = draining(snapshot)
    return command is None or command.evicts


def drain_inputs(snapshot: Snapshot) -> tuple[Objects[DrainPod], Objects[NodeState]]:
    """Without them, the command itself is not judged. An older snapshot does without."""
    optional = "" if draining(snapshot) else DRAINS
    return replace(DRAIN_PODS, optional=optional), replace(NODE_STATES, optional=optional)


def need_drain_inputs(snapshot: Snapshot, *more: Fetch) -> None:
    snapshot.need(*drain_inputs(snapshot), *more)


def knows_the_pods(snapshot: Snapshot) -> bool:
    return snapshot.has(*drain_inputs(snapshot))


@derived
def nodes_by_name(snapshot: Snapshot) -> dict[str, NodeState]:
    return {each.name: each for each in snapshot.objects(drain_inputs(snapshot)[1])}


@derived
def drained_nodes(snapshot: Snapshot) -> frozenset[str]:
    """Those of the command."""
    nodes, command = nodes_by_name(snapshot), draining(snapshot)
    if command is None:
        return frozenset()
    if selector := command.selector:
        return frozenset(n for n, each in nodes.items() if selector.matches(each.metadata.labels))
    for name in command.nodes if snapshot.has(drain_inputs(snapshot)[1]) else ():
        if name not in nodes:
            raise KdoctorError(f"The cluster has no node {name}{did_you_mean(name, nodes)}.")
    return frozenset(command.nodes)


def is_drained(snapshot: Snapshot, pod: Pod) -> bool:
    meta, command = pod.metadata, draining(snapshot)
    if command is None:
        return True
    since, patience = meta.deletion_timestamp, command.skips_deleted_after
    is_skipped = since and patience and snapshot.age(since) > patience
    is_chosen = command.pod_selector.matches(meta.labels) and not is_skipped
    return pod.spec.node_name in drained_nodes(snapshot) and is_chosen


@derived
def placed_pods(snapshot: Snapshot) -> list[DrainPod]:
    """All that have a node."""
    return [each for each in snapshot.objects(drain_inputs(snapshot)[0]) if each.spec.node_name]


@derived
def drained_pods(snapshot: Snapshot) -> list[DrainPod]:
    """A static pod is left to its kubelet."""
    drained = (each for each in placed_pods(snapshot) if is_drained(snapshot, each))
    return [each for each in drained if not each.is_static]


@derived
def drained_replicas(snapshot: Snapshot) -> list[Replicas]:
    """Of the pods that run, or are about to."""

    def by_controller(pods: Iterable[DrainPod]) -> dict[str | None, list[DrainPod]]:
        live = (each for each in pods if not (each.finished or each.metadata.deletion_timestamp))
        return grouped(live, lambda each: (each.controller or each.metadata).uid)

    everywhere = by_controller(placed_pods(snapshot))
    return [
        Replicas(
            workload_ref(snapshot, pods[0]),
            first_owner(pods[0].object, [pods[0].controller]) if pods[0].controller else None,
            pods,
            everywhere[uid],
        )
        for uid, own in by_controller(drained_pods(snapshot)).items()
        for pods in _alike(own)
    ]


def _alike(pods: list[DrainPod]) -> Iterable[list[DrainPod]]:
    """An operator has no template, and may give each pod its own task or its own Secrets."""
    if (owner := pods[0].controller) and owner.group not in BUILT_IN_GROUPS:
        return grouped(pods, lambda each: each.spec.likeness).values()
    return [pods]


@derived
def leaving_replicas(snapshot: Snapshot) -> list[Replicas]:
    return [each for each in drained_replicas(snapshot) if not each.stays]


def workload_ref(snapshot: Snapshot, pod: Pod) -> ObjectRef:
    """A Job stands for itself, since a drain harms that run and not its CronJob."""
    owners = (pod.controller,) if isinstance(pod, DrainPod) else pod.metadata.owner_references
    owner = first_owner(pod.object, owners)
    return owner if owner.kind == "Job" else workload_behind(snapshot, owner)


def pods_matching(snapshot: Snapshot, namespace: str | None, selector: LabelSelector) -> list[Pod]:
    """Wherever they are. One label narrows the search, since a namespace may hold thousands."""
    required = (each for each in selector.match_expressions if each.operator == "In")
    single = ((each.key, each.values[0]) for each in required if len(each.values) == 1)
    by_label = _by_label(snapshot, namespace)
    pools = (by_label.get(each, ()) for each in (*selector.match_labels.items(), *single))
    fewest = min(pools, key=len, default=_by_namespace(snapshot).get(namespace, ()))
    return [each for each in fewest if selector.matches(each.metadata.labels)]


@derived
def _by_namespace(snapshot: Snapshot) -> dict[str | None, list[Pod]]:
    detailed = drain_inputs(snapshot)[0]
    pods: Sequence[Pod] = snapshot.objects(detailed if snapshot.has(detailed) else PODS)
    return grouped(pods, lambda each: each.metadata.namespace)


@derived
def _by_label(snapshot: Snapshot, namespace: str | None) -> dict[tuple[str, str], list[Pod]]:
    pods = _by_namespace(snapshot).get(namespace, ())
    return by_first((label, pod) for pod in pods for label in pod.metadata.labels.items())
