"""The sets of fields that entries of `managedFields` own, and their paths in an object."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from kdoctor.model.operations import Json

# Steps as `fieldsV1` spells them: `f:name`, and in a list `k:{"key":…}`, `v:value` or `i:index`.
FieldPath = tuple[str, ...]
ABSENT = object()


def paths_in(fields: Json, above: FieldPath = ()) -> Iterator[FieldPath]:
    for step, below in fields.items():
        if step == ".":
            yield above
        elif below:
            yield from paths_in(below, (*above, step))
        else:
            yield (*above, step)


def as_fields(paths: Iterable[FieldPath]) -> Json:
    """The inverse of `paths_in`."""
    fields: Json = {}
    for path in sorted(set(paths), key=len, reverse=True):
        node = fields
        for step in path:
            node = node.setdefault(step, {})
        if node:  # it has members beneath it, so it must say that it is one itself
            node["."] = {}
    return fields


def value_at(value: Any, path: FieldPath) -> Any:
    """`ABSENT` if there is none."""
    for step in path:
        kind, _, name = step.partition(":")
        if kind == "f":
            value = value.get(name, ABSENT) if isinstance(value, dict) else ABSENT
        else:
            items = enumerate(value if isinstance(value, list) else ())
            value = next((item for n, item in items if _selects(kind, name, n, item)), ABSENT)
    return value


def _selects(kind: str, selector: str, index: int, item: Any) -> bool:
    wanted = json.loads(selector)
    if kind == "k":
        return isinstance(item, dict) and all(item.get(k) == v for k, v in wanted.items())
    return bool(wanted == (index if kind == "i" else item))


def show_field(path: FieldPath) -> str:
    """Without the keys of list items, which are values."""
    steps = (f".{step[2:]}" if step.startswith("f:") else "[]" for step in path)
    return "".join(steps).removeprefix(".")
