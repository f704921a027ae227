"""What decides which nodes a pod may run on."""

from msgspec import field

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Requirement, Shape


class Taint(Shape, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""

    def __str__(self) -> str:
        return (
            f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"
        )


class Toleration(Shape, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        has_value = self.operator == "Exists" or self.value == taint.value
        return self.key in ("", taint.key) and self.effect in ("", taint.effect) and has_value


class _PlaceSpec(Shape, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class _PlaceStatus(Shape, frozen=True):
    allocatable: dict[str, str] = {}


class Place(KubeObject, frozen=True):
    """A node, as the scheduler sees it."""

    stored_as = "Place"
    spec: _PlaceSpec = _PlaceSpec()
    status: _PlaceStatus = _PlaceStatus()


PLACES = Objects("nodes", Place, optional="which nodes could take a pod")


class Term(Shape, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, node: KubeObject) -> bool:
        return all(_holds(each, node.metadata.labels) for each in self.match_expressions) and all(
            each.matches({"metadata.name": node.name}) for each in self.match_fields
        )


def _holds(requirement: Requirement, labels: dict[str, str]) -> bool:
    if requirement.operator not in ("Gt", "Lt"):
        return requirement.matches(labels)
    try:
        have, limit = int(labels[requirement.key]), int(requirement.values[0])
    except (LookupError, ValueError):
        return False
    return have > limit if requirement.operator == "Gt" else have < limit


class _Terms(Shape, frozen=True):
    node_selector_terms: tuple[Term, ...] = ()


class _NodeAffinity(Shape, frozen=True):
    required: _Terms = field(
        default=_Terms(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Shape, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()

    @property
    def terms(self) -> tuple[Term, ...]:
        """A node must match one of them, if there are any."""
        return self.node_affinity.required.node_selector_terms
