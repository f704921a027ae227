"""Pods that no other node would take."""

from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.checks.upgrade.budgets import budgets_by_pod
from kdoctor.checks.upgrade.leaving.holds import named_node
from kdoctor.checks.upgrade.returning.scheduler import Drain, Obstacle, demands_of
from kdoctor.checks.upgrade.returning.successors import replaced
from kdoctor.facts.workloads.drained import (
    Replicas,
    drained_nodes,
    draining,
    evicts,
    knows_the_pods,
    nodes_by_name,
)
from kdoctor.facts.workloads.scheduling import CORDON
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Result, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, some
from kdoctor.resources.drains import DrainPod, names_of

CODES = {
    "pod-has-no-other-node": Code(
        "No other node would take the pod, so it stays Pending until its node is back or a like "
        "one is added. It is an error if not even its own node would take it, if a budget then "
        "stalls the drain, or if `kubectl drain` leaves the workload with no pod.",
        "Add a node that suits it before the drain, or plan for the time without the pod.",
    ),
}
_TIED = ("pinned", "named")
_CORRECT = "Add a node that suits it, or correct the pod's template"
_IN_PLACE = "Keep that node and plan for the downtime, or move the pod and its data first"
_ADD_A_NODE = "Add a node that suits it before the drain"


class _Stranded(NamedTuple):
    workload: Replicas
    pod: DrainPod
    obstacle: Obstacle


def run(snapshot: Snapshot) -> Iterator[Result]:
    if not knows_the_pods(snapshot):
        return
    nodes = nodes_by_name(snapshot)
    astray = (e for e in replaced(snapshot) if any(p.spec.node_name not in nodes for p in e.pods))
    if refs := some(dict.fromkeys(each.ref for each in astray)):
        yield Untested(None, "untested", f"which node would take {refs}, whose own node is gone.")
    stranded = _by_drain(snapshot)
    doubtful = [each for those in stranded for each in those if _is_doubtful(each)]
    for those in stranded:
        yield from _findings(snapshot, [each for each in those if not _is_doubtful(each)])
    for name, those in grouped(doubtful, lambda each: each.pod.spec.scheduler_name).items():
        refs = some(dict.fromkeys(each.workload.ref for each in those))
        yield Untested(None, "untested", f"whether the scheduler {name} finds a node for {refs}.")


def _by_drain(snapshot: Snapshot) -> list[list[_Stranded]]:
    # Those that name their node are reported as coming straight back.
    movable = (e for e in replaced(snapshot) if not (e.stays or named_node(snapshot, e)))
    known, together = nodes_by_name(snapshot), drained_nodes(snapshot)
    # The largest first, and last those that follow other pods.
    ordered = sorted(
        movable,
        key=lambda each: (
            bool(each.pod.spec.affinity.pod_affinity.required),
            -demands_of(snapshot, each.pod.spec).get("cpu", 0),
        ),
    )
    pods = ((each, pod) for each in ordered for pod in each.pods if pod.spec.node_name in known)
    drains = grouped(pods, lambda pair: together or frozenset([pair[1].spec.node_name]))
    return [_left_over(snapshot, nodes, leaving) for nodes, leaving in drains.items()]


def _left_over(
    snapshot: Snapshot, nodes: frozenset[str], leaving: list[tuple[Replicas, DrainPod]]
) -> list[_Stranded]:
    drain = Drain(snapshot, nodes, {pod.metadata.uid for _, pod in leaving})
    return [
        _Stranded(each, pod, obstacle)
        for each, pod in leaving
        if (obstacle := drain.place(pod))
        if obstacle.lack in ("nowhere", *_TIED) or not pod.spec.tolerates(CORDON)
    ]


def _is_doubtful(each: _Stranded) -> bool:
    """Another scheduler has its own rules, and may even make a node for each pod."""
    return each.pod.spec.scheduler_name != "default-scheduler" and each.obstacle.lack not in _TIED


def _findings(snapshot: Snapshot, stranded: list[_Stranded]) -> Iterator[Finding]:
    """What is about the node and not about one workload is said once."""
    of_the_node = []
    for those in grouped(stranded, lambda each: each.workload.ref).values():
        stall = _stall(snapshot, those[0].pod, stranded)
        if those[0].obstacle.lack in ("alone", "room") and not stall:
            of_the_node.append(those)
        else:
            yield _of_workload(snapshot, those, stall)
    for node, groups in grouped(of_the_node, lambda each: each[0].pod.spec.node_name).items():
        first, refs = groups[0][0], [each[0].workload.ref for each in groups]
        is_short = first.obstacle.lack == "room"
        why = "the other nodes have no room" if is_short else first.obstacle.says
        is_outage = any(_is_outage(snapshot, each) for each in groups)
        yield Finding(
            code="pod-has-no-other-node",
            severity="error" if is_outage else "warning",
            minor=not is_outage and (is_short or _adds_nodes(snapshot, node)),
            object=ObjectRef("", "Node", None, node),
            message=f"Pods of {some(refs)} stay Pending while Node {node} is drained: {why}.",
            evidence=(f"{refs[0]}: {first.obstacle.says}",) if is_short else (),
            details={"cause": why, "workloads": list(map(str, refs))},
            fix=Fix.manual("Add a node before the drain, or plan for the time without them"),
        )


def _of_workload(snapshot: Snapshot, those: list[_Stranded], stall: str) -> Finding:
    workload, pod, obstacle = those[0]
    lack, node = obstacle.lack, pod.spec.node_name
    is_helped = _adds_nodes(snapshot, node)
    # An upgrade often adds a node before it drains one, but a plain drain does not.
    is_sure = lack in _TIED or (not is_helped and bool(lack == "nowhere" or draining(snapshot)))
    is_harmful = bool(stall) or lack == "nowhere" or _is_outage(snapshot, those)
    # An operator that names a node runs such a pod on each, as for its disks.
    is_meant = lack == "named" and not stall and _has_an_operator(snapshot, workload)
    when, cure = f"stays Pending while Node {node} is drained", _ADD_A_NODE
    evidence = [stall] if stall else []
    if lack in _TIED:
        when, cure = f"can run only on Node {node}", _IN_PLACE
        evidence.append("it is down while that node is drained, and for good if it is replaced")
    elif is_helped:
        evidence.append("an autoscaler may add a node for it")
    if lack == "nowhere":
        when, cure = "would not get a node again", _CORRECT
    return Finding(
        code="pod-has-no-other-node",
        severity="error" if is_sure and is_harmful and not is_meant else "warning",
        minor=is_meant or not (is_sure or is_harmful),
        object=workload.ref,
        message=f"{workload.ref} has a pod that {when}: {obstacle.says}.",
        evidence=tuple(evidence),
        details={"cause": lack, "pod": pod.name},
        fix=Fix.manual(cure),
    )


def _is_outage(snapshot: Snapshot, those: list[_Stranded]) -> bool:
    workload, pod, obstacle = those[0]
    is_helped = obstacle.lack not in _TIED and _adds_nodes(snapshot, pod.spec.node_name)
    is_all = len(those) >= len(workload.everywhere) and not workload.is_a("batch", "Job")
    return bool(draining(snapshot)) and is_all and not is_helped


def _has_an_operator(snapshot: Snapshot, workload: Replicas) -> bool:
    return workload.is_of_an_operator or workload.ref.key in _owned(snapshot)


@derived
def _owned(snapshot: Snapshot) -> set[Key]:
    return {each.ref.key for each in pod_sets(snapshot) if each.owners}


def _stall(snapshot: Snapshot, pod: DrainPod, stranded: list[_Stranded]) -> str:
    """A budget lets the next pod go only when the last one's replacement is ready."""
    budgets = budgets_by_pod(snapshot).get(pod.metadata.uid, ())
    for budget in budgets if evicts(snapshot) else ():
        allowed = budget.counts.disruptions_allowed if budget.counts else 0
        own = {each.metadata.uid for each in budget.evictable if each.ready}
        number = sum(each.pod.metadata.uid in own for each in stranded)
        if 0 < allowed < number:
            lets = f"{budget.ref} then lets only {allowed} of {count(number, 'such pod')} go"
            return f"{lets}, so the drain never ends"
    return ""


def _adds_nodes(snapshot: Snapshot, node: str) -> bool:
    labels = nodes_by_name(snapshot)[node].metadata.labels
    return "karpenter.sh/nodepool" in labels or _has_cluster_autoscaler(snapshot)


@derived
def _has_cluster_autoscaler(snapshot: Snapshot) -> bool:
    """It keeps this ConfigMap also where the provider runs it."""
    maps = snapshot.objects(names_of("configmaps"))
    return any(each.name == "cluster-autoscaler-status" for each in maps)
