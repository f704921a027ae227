"""Disruption budgets, and the pods that each covers."""

import re
from dataclasses import dataclass

from kdoctor.facts.installations.field_managers import CONTROL_PLANE, is_client
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun, Objects
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.shapes import Conditions, KubeObject, LabelSelector, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pods import PODS, Pod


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
# Its first patch releases mark a pod as about to be evicted even in a dry run.
_MARKS_PODS = 26


@dataclass(frozen=True)
class BudgetWithPods:
    budget: Budget
    counts: BudgetCounts | None  # None until the disruption controller has worked them out
    pods: list[Pod]
    lets_unready_pods_go: bool

    @property
    def ref(self) -> ObjectRef:
        return self.budget.ref("policy", "PodDisruptionBudget")

    @property
    def evictable(self) -> list[Pod]:
        """Those that a drain evicts only if the budget lets it, the ready ones first."""
        held = (pod for pod in self.pods if pod.ready or not self.lets_unready_pods_go)
        return sorted(filter(is_subject_to_pdb, held), key=lambda pod: not pod.ready)

    @property
    def operator(self) -> str:
        """Who manages the budget, if that is no person and no deployment tool."""
        meta = self.budget.metadata
        writers = (each.manager for each in meta.managed_fields if not each.subresource)
        managers = [m for m in writers if not (is_client(m) or m in CONTROL_PLANE)]
        label = meta.labels.get("app.kubernetes.io/managed-by", "")
        name = next(filter(_OF_AN_OPERATOR.search, [label, *managers]), "")
        owners = [f"the operator of {each.kind} {each.name}" for each in meta.owner_references]
        return f"{owners[0]} ({name})" if owners and name else next(iter(owners), name)


def is_subject_to_pdb(pod: Pod) -> bool:
    meta = pod.metadata
    stays = "kubernetes.io/config.mirror" in meta.annotations or pod.is_of_a_daemon_set
    return not (stays or pod.finished or pod.status.phase == "Pending" or meta.deletion_timestamp)


@derived
def guarded(snapshot: Snapshot) -> list[BudgetWithPods]:
    if not (budgets := snapshot.objects(BUDGETS)):
        return []
    snapshot.need(PODS, BUDGET_HEALTH)
    health = snapshot.objects(BUDGET_HEALTH)
    counts = {e.metadata.uid: e.status for e in health if e.status.observed_generation}
    lenient = {
        e.metadata.uid for e in health if e.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    }
    pods = grouped(snapshot.objects(PODS), lambda pod: pod.metadata.namespace)
    return [
        BudgetWithPods(
            each,
            counts.get(each.metadata.uid),
            [
                pod
                for pod in pods.get(each.metadata.namespace, ())
                if each.spec.selector and each.spec.selector.matches(pod.metadata.labels)
            ],
            each.metadata.uid in lenient,
        )
        for each in budgets
    ]


@derived
def budgets_by_pod(snapshot: Snapshot) -> dict[str | None, list[BudgetWithPods]]:
    pairs = grouped(
        ((pod, g) for g in guarded(snapshot) for pod in g.evictable), lambda p: p[0].metadata.uid
    )
    return {uid: [each for _, each in those] for uid, those in pairs.items()}


def eviction_of(snapshot: Snapshot, pod: Pod) -> DryRunResult:
    minor = minor_of(snapshot.cluster.version) or 0
    if minor == _MARKS_PODS:
        return DryRunResult("untested")
    body = {
        "apiVersion": "policy/v1" if minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.metadata.namespace},
        "deleteOptions": {"dryRun": ["All"]},  # as well as in the query, which a gateway may lose
    }
    return snapshot.trial(DryRun(Write("create", pod.object, body, "eviction")))
