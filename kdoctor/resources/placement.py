"""What decides which nodes a pod may run on."""

from msgspec import field

from kdoctor.model.shapes import KubeObject, Named, Requirement, Shape
from kdoctor.model.words import some

OF_KUBERNETES = "node.kubernetes.io/"  # these taints mirror a node's conditions, and its cordon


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


class Term(Shape, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, node: KubeObject) -> bool:
        """An empty one matches no node."""
        holds = [_holds(each, node.metadata.labels) for each in self.match_expressions]
        holds += (each.matches({"metadata.name": node.name}) for each in self.match_fields)
        return bool(holds) and all(holds)


def _holds(requirement: Requirement, labels: dict[str, str]) -> bool:
    if requirement.operator not in ("Gt", "Lt"):
        return requirement.matches(labels)
    try:
        have, limit = int(labels[requirement.key]), int(requirement.values[0])
    except (LookupError, ValueError):
        return False
    return have > limit if requirement.operator == "Gt" else have < limit


class Terms(Shape, frozen=True):
    node_selector_terms: tuple[Term, ...] = ()

    def allows(self, node: KubeObject) -> bool:
        terms = self.node_selector_terms
        return not terms or any(each.matches(node) for each in terms)

    def __str__(self) -> str:
        return " or ".join(
            " and ".join(map(_spelled, term.match_expressions + term.match_fields))
            or "an empty term"
            for term in self.node_selector_terms
        )


def _spelled(each: Requirement) -> str:
    values = f" ({some(each.values)})" if each.values else ""
    return f"{each.key} {each.operator}{values}"


class _NodeAffinity(Shape, frozen=True):
    required: Terms = field(default=Terms(), name="requiredDuringSchedulingIgnoredDuringExecution")


class Affinity(Shape, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()


class Placement(Shape, frozen=True):
    """That part of a pod's spec."""

    node_name: str = ""
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Named, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()

    def tolerates(self, taint: Taint) -> bool:
        return any(each.tolerates(taint) for each in self.tolerations)

    def chooses(self, node: KubeObject) -> bool:
        has_labels = self.node_selector.items() <= node.metadata.labels.items()
        return has_labels and self.affinity.node_affinity.required.allows(node)
