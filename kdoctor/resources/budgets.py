"""PodDisruptionBudgets."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, LabelSelector, Shape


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
