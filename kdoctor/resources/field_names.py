"""Which fields objects have, without their values."""

from collections.abc import Iterator

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest

_IN_EVERY_OBJECT = ("apiVersion", "kind", "metadata")


class FieldNames(Digest):
    """By uid, the paths of the fields that each object with a finalizer has."""

    answer_type = dict[str, list[str]]

    @property
    def key(self) -> str:
        return f"fields|{self.resource}|{self.namespace or ''}"

    def of(self, objects: list[Json]) -> dict[str, list[str]]:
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
