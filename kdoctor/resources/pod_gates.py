"""The policies and webhooks that judge requests about pods."""

from collections.abc import Iterator

from msgspec import json

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.shapes import Shape, to_shape
from kdoctor.resources.drains import DRAINS
from kdoctor.resources.webhooks import ADMISSION_INPUTS, GROUP, Rule


class Gate(Shape, frozen=True):
    name: str
    rules: tuple[Rule, ...] = ()
    asks_who: bool = False  # its expressions look at the user, so it may treat a controller apart


class Gates(Digest):
    """Expressions may hold anything, so they are not kept."""

    answer_type = list[Gate]

    @property
    def key(self) -> str:
        return f"gates|{self.resource}"

    def of(self, objects: list[Json]) -> list[Gate]:
        return [gate for each in objects for gate in _gates(each)]


def _gates(obj: Json) -> Iterator[Gate]:
    parts = [(each["name"], each.get("rules"), each) for each in obj.get("webhooks") or ()]
    if spec := obj.get("spec"):
        rules = (spec.get("matchConstraints") or {}).get("resourceRules")
        parts.append((obj["metadata"]["name"], rules, spec))
    for name, rules, whole in parts:
        asks_who = any(word in json.encode(whole) for word in (b"userInfo", b"authorizer."))
        yield Gate(name, to_shape(rules or (), tuple[Rule, ...]), asks_who)


GATES = tuple(
    Gates(resource, None, DRAINS)
    for resource in (
        *(e.resource for e in ADMISSION_INPUTS),
        f"validatingadmissionpolicies.{GROUP}",
    )
)
