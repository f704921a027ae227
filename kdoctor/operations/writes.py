"""Writes that cannot land on a replacement."""

from collections.abc import Container, Sequence
from typing import Any

from kdoctor.model.operations import Json, Write
from kdoctor.model.refs import ObjectRef


def guarded_patch(target: ObjectRef, current: Json, *changes: Json) -> Write:
    same_object = {"op": "test", "path": "/metadata/uid", "value": current["metadata"]["uid"]}
    return Write("json-patch", target, [same_object, *changes])


def guarded_delete(target: ObjectRef, current: Json, version: str, **options: Any) -> Write:
    preconditions = {"uid": current["metadata"]["uid"], "resourceVersion": version}
    return Write("delete", target, {"preconditions": preconditions, **options})


def versioned_patch(target: ObjectRef, current: Json, change: Json) -> Write:
    version = {"resourceVersion": current["metadata"]["resourceVersion"]}
    return Write("merge-patch", target, change | {"metadata": change.get("metadata", {}) | version})


def finalizers_in(obj: Json | None, section: str) -> list[str]:
    return list(((obj or {}).get(section) or {}).get("finalizers") or [])


def finalizer_removal(entries: Sequence[str], names: Container[str]) -> list[Json]:
    """A JSON patch that leaves the other finalizers, and fails if the list has changed."""
    changes: list[Json] = []
    for index in reversed(range(len(entries))):  # an entry can be listed twice
        if entries[index] in names:
            path = f"/metadata/finalizers/{index}"
            changes.append({"op": "test", "path": path, "value": entries[index]})
            changes.append({"op": "remove", "path": path})
    return changes
