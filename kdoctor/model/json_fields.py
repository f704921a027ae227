"""Reads fields of objects that nothing has validated. One of the wrong type counts as missing."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import ValidationError, convert

from kdoctor.model.operations import Json

KeyPath = tuple[str | int, ...]  # keys of maps, and positions in lists


def at(node: Any, path: str) -> Any:
    for key in path.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node


def text(node: Any, path: str) -> str:
    found = at(node, path)
    return "" if found is None or isinstance(found, dict | list) else str(found)


def mapping(node: Any, path: str) -> Json:
    return found if isinstance(found := at(node, path), dict) else {}


def items(node: Any, path: str) -> list[Any]:
    return found if isinstance(found := at(node, path), list) else []


def maps(node: Any, path: str) -> list[Json]:
    return [each for each in items(node, path) if isinstance(each, dict)]


def merged(under: Json, over: Json) -> Json:
    both = (k for k in over if isinstance(over[k], dict) and isinstance(under.get(k), dict))
    return under | over | {key: merged(under[key], over[key]) for key in both}


def last_change(node: Json) -> datetime | None:
    """Of a condition, or of a like part of a status."""
    for key in ("lastUpdateTime", "lastTransitionTime", "finishedAt"):
        with suppress(ValidationError):
            if (time := convert(node.get(key), datetime)).tzinfo:
                return time
    return None


def value_at(value: Any, path: KeyPath) -> Any:
    """None if there is none."""
    for step in path:
        if isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def read_path(written: str) -> KeyPath:
    """As the server names a field: `spec.ports[0].name`."""
    return tuple(int(e) if e.isdecimal() else e for e in re.findall(r"[^.\[\]]+", written))


def show_path(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
