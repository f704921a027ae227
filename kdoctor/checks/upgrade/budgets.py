"""Disruption budgets, and the pods that each covers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kdoctor.facts.installations.field_managers import CONTROL_PLANE, is_client
from kdoctor.facts.workloads.drained import (
    evicts,
    is_drained,
    need_drain_inputs,
    pods_matching,
)
from kdoctor.model.grouping import by_first
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Conditions, KubeObject, LabelSelector, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pods import Pod


class BudgetSpec(Shape, frozen=True):
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    selector: LabelSelector | None = None


class BudgetStatus(Shape, frozen=True):
    expected_pods: int = 0


class Budget(KubeObject, frozen=True):
    stored_as = "Budget"
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


BUDGETS = Objects("poddisruptionbudgets.policy", Budget)


class BudgetCounts(Conditions, frozen=True):
    observed_generation: int = 0
    expected_pods: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    disruptions_allowed: int = 0


class BudgetPolicy(Shape, frozen=True):
    unhealthy_pod_eviction_policy: str = ""


class BudgetHealth(KubeObject, frozen=True):
    stored_as = "BudgetHealth"
    spec: BudgetPolicy = BudgetPolicy()
    status: BudgetCounts = BudgetCounts()


BUDGET_HEALTH = Objects(
    BUDGETS.resource, BudgetHealth, optional="what disruption budgets allow now"
)


_OF_AN_OPERATOR = re.compile(r"operator|manager|controller|^rook$")


@dataclass(frozen=True)
class BudgetWithPods:
    budget: Budget
    counts: BudgetCounts | None  # None until the disruption controller has worked them out
    pods: list[Pod]
    drained: list[Pod]  # those of them that the drain concerns
    lets_unready_pods_go: bool

    @property
    def ref(self) -> ObjectRef:
        return self.budget.ref("policy", "PodDisruptionBudget")

    @cached_property
    def evictable(self) -> list[Pod]:
        """Those that a drain evicts only if the budget lets it, the ready ones first."""
        held = (pod for pod in self.drained if pod.ready or not self.lets_unready_pods_go)
        return sorted(filter(_is_subject_to_budgets, held), key=lambda pod: not pod.ready)

    @property
    def managers(self) -> list[str]:
        meta = self.budget.metadata
        writers = (each.manager for each in meta.managed_fields if not each.subresource)
        managers = [m for m in writers if not (is_client(m) or m in CONTROL_PLANE)]
        return [meta.labels.get("app.kubernetes.io/managed-by", ""), *managers]

    @property
    def operator(self) -> str:
        """Who manages the budget, if that is no person and no deployment tool."""
        meta = self.budget.metadata
        name = next(filter(_OF_AN_OPERATOR.search, self.managers), "")
        owners = [f"the operator of {each.kind} {each.name}" for each in meta.owner_references]
        return f"{owners[0]} ({name})" if owners and name else next(iter(owners), name)


def _is_subject_to_budgets(pod: Pod) -> bool:
    is_going = pod.finished or pod.metadata.deletion_timestamp
    return not (pod.stays_in_a_drain or is_going or pod.status.phase == "Pending")


@derived
def guarded(snapshot: Snapshot) -> list[BudgetWithPods]:
    if not (budgets := snapshot.objects(BUDGETS)):
        return []
    need_drain_inputs(snapshot, BUDGET_HEALTH)
    health = snapshot.objects(BUDGET_HEALTH)
    # A budget whose pods have never been countable has only a condition.
    seen = (each for each in health if each.status.observed_generation or each.status.conditions)
    counts = {each.metadata.uid: each.status for each in seen}
    lenient = {
        e.metadata.uid for e in health if e.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    }
    found = []
    for each in budgets:
        meta, selector = each.metadata, each.spec.selector
        pods = pods_matching(snapshot, meta.namespace, selector) if selector else []
        drained = [pod for pod in pods if is_drained(snapshot, pod)]
        found.append(BudgetWithPods(each, counts.get(meta.uid), pods, drained, meta.uid in lenient))
    return found


@derived
def budgets_by_pod(snapshot: Snapshot) -> dict[str | None, list[BudgetWithPods]]:
    budgets = guarded(snapshot)
    return by_first((pod.metadata.uid, each) for each in budgets for pod in each.evictable)


def are_paced(snapshot: Snapshot, pods: Sequence[Pod]) -> bool:
    """Whether a budget keeps one of these replicas until another is ready."""
    if len(pods) < 2 or not evicts(snapshot):
        return False
    budgets = budgets_by_pod(snapshot).get(pods[0].metadata.uid, ())
    return any(each.counts is None or each.counts.desired_healthy for each in budgets)
