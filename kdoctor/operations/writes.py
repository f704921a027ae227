"""Writes that cannot land on a replacement."""

from typing import Any

from kdoctor.model.operations import Json, Write
from kdoctor.model.refs import ObjectRef


def guarded_patch(target: ObjectRef, current: Json, *changes: Json) -> Write:
    same_object = {"op": "test", "path": "/metadata/uid", "value": current["metadata"]["uid"]}
    return Write("json-patch", target, [same_object, *changes])


def guarded_delete(target: ObjectRef, current: Json, version: str, **options: Any) -> Write:
    preconditions = {"uid": current["metadata"]["uid"], "resourceVersion": version}
    return Write("delete", target, {"preconditions": preconditions, **options})
