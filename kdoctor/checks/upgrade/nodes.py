"""What keeps nodes from following the control plane: old kubelets and rigid budgets."""

import math
from collections.abc import Iterator

from kdoctor.analysis.controllers.workloads import pod_sets
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.budgets import BUDGETS, Budget, BudgetSpec
from kdoctor.resources.nodes import NODES
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_resource

CODES = {
    "kubelet-too-old": Code(
        "The kubelet would be further behind the target than Kubernetes supports: three minor "
        "versions, or two for kubelets before 1.25.",
        "Upgrade the node first.",
    ),
    "budget-blocks-drain": Code(
        "The PodDisruptionBudget allows no eviction even when all its pods are healthy, so "
        "draining their nodes never ends.",
        "Add a replica, or let the budget allow one pod to be unavailable.",
    ),
}


def run(snapshot: Snapshot, target: int) -> Iterator[Finding]:
    snapshot.need(SWEEP, NODES, BUDGETS, *POD_SETS.values())
    for node in snapshot.objects(NODES):
        version = node.status.node_info.kubelet_version
        minor = minor_of(version)
        if minor and target - minor > (3 if minor >= 25 else 2):
            yield Finding(
                code="kubelet-too-old",
                severity="error",
                object=node.ref("", "Node"),
                message=f"Node {node.name} runs kubelet {version}, too old for 1.{target}.",
                fix=Fix(safety="manual", summary="Upgrade the node first"),
            )
    for budget in snapshot.objects(BUDGETS):
        pods = budget.status.expected_pods or _selected_pods(snapshot, budget)
        if rule := _forbids_every_eviction(budget.spec, pods):
            ref = budget.ref("policy", "PodDisruptionBudget")
            # Database operators hold such a budget on a primary, and move that off a cordoned node.
            owners = [f"{each.kind} {each.name}" for each in budget.metadata.owner_references]
            yield Finding(
                code="budget-blocks-drain",
                severity="error" if pods and not owners else "warning",
                object=ref,
                message=f"{ref} can never allow a drain: {rule}, with {count(pods, 'pod')}.",
                evidence=tuple(
                    f"the operator of {owner} may make way by itself" for owner in owners
                ),
                fix=Fix(
                    safety="manual",
                    summary="Allow one disruption",
                    command=snapshot.options.kubectl("edit", ref),
                ),
            )


def _selected_pods(snapshot: Snapshot, budget: Budget) -> int:
    """For a budget whose status has not been worked out."""
    selector, namespace = budget.spec.selector, budget.metadata.namespace
    if selector is None:
        return 0
    sets = (each for each in pod_sets(snapshot) if each.ref.namespace == namespace)
    pods = (e for e in by_resource(snapshot).get("pods", ()) if e.metadata.namespace == namespace)
    wanted = sum(each.replicas for each in sets if selector.matches(each.labels))
    return wanted or sum(selector.matches(pod.metadata.labels) for pod in pods)


def _forbids_every_eviction(spec: BudgetSpec, pods: int) -> str | None:
    if spec.max_unavailable in (0, "0%"):
        return f"maxUnavailable is {spec.max_unavailable}"
    needed = spec.min_available
    if isinstance(needed, str):
        needed = math.ceil(int(needed.rstrip("%")) * pods / 100)
    if spec.min_available == "100%" or (needed and 0 < pods <= needed):
        return f"minAvailable is {spec.min_available}"
    return None
