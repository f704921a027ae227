"""Reads fields of objects that nothing has validated. One of the wrong type counts as missing."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import ValidationError, convert

from kdoctor.model.operations import Json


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
