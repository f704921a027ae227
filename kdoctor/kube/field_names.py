"""Read which fields objects have, and drop their values."""

from collections.abc import Iterator
from typing import Any

from kdoctor.kube.client import Client
from kdoctor.kube.lists import list_objects
from kdoctor.model.queries import FieldNames, Objects
from kdoctor.model.refs import Resource

_IN_EVERY_OBJECT = ("apiVersion", "kind", "metadata")


def list_field_names(client: Client, resource: Resource, query: FieldNames) -> dict[str, list[str]]:
    whole: Any = dict
    objects = list_objects(client, resource, Objects(resource.name, whole, query.namespace))
    return field_names(objects)


def field_names(objects: list[dict[str, Any]]) -> dict[str, list[str]]:
    return {
        each["metadata"]["uid"]: sorted(
            set(_paths({key: each[key] for key in each if key not in _IN_EVERY_OBJECT}))
        )
        for each in objects
        if each.get("metadata", {}).get("finalizers") and "uid" in each["metadata"]
    }


def _paths(value: object, prefix: str = "") -> Iterator[str]:
    for item in value if isinstance(value, list) else ():
        yield from _paths(item, prefix)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        yield from _paths(item, f"{prefix}{key}.")
