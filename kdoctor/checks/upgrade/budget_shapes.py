"""PodDisruptionBudgets."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import Conditions, KubeObject, LabelSelector, Shape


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
