"""What is known about the tools that hold up the drain of a node on purpose."""

from contextlib import suppress
from datetime import timedelta
from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.model.shapes import Shape
from kdoctor.model.words import parse_duration


class Guard(Shape, frozen=True):
    """An operator that lifts its own budget once the node is cordoned and the data is safe."""

    manager: str  # as in managedFields
    needs_peer: bool  # another instance, to hand the work to
    source: str


class Mark(Shape, frozen=True):
    """An annotation that asks a tool to leave a pod's node alone."""

    annotation: str
    value: str
    tool: str
    node_labels: tuple[str, ...]  # on the nodes that the tool itself replaces in an upgrade
    effect: str
    source: str
    takes_a_duration: bool = False  # instead of the value: the mark holds until the pod is that old

    def holds(self, value: str, age: timedelta) -> bool:
        with suppress(ValueError):
            if self.takes_a_duration:
                return age < parse_duration(value)
        return value == self.value


class _Table(Shape, frozen=True):
    guards: tuple[Guard, ...]
    marks: tuple[Mark, ...]


@cache
def table() -> _Table:
    return msgspec.json.decode(files(__package__).joinpath("tools.json").read_bytes(), type=_Table)
