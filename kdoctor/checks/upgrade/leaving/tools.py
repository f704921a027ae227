"""What is known about the tools that hold up the drain of a node on purpose."""

from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.model.shapes import Shape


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


class _Table(Shape, frozen=True):
    guards: tuple[Guard, ...]
    marks: tuple[Mark, ...]


@cache
def table() -> _Table:
    return msgspec.json.decode(files(__package__).joinpath("tools.json").read_bytes(), type=_Table)
