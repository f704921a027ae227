"""What would be lost if a CRD's objects were stored anew, in its storage version."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from kdoctor.model.field_sets import FieldPath, show_field
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest


class Losses(Struct, frozen=True, omit_defaults=True):
    """Names of objects and paths of fields, but no value."""

    fields: dict[str, list[str]] = {}  # by object
    unproved: str = ""  # why some of those are only suspected
    owners: dict[str, list[str]] = {}  # by object, the fields that would lose their manager
    unread: dict[str, str] = {}  # by stored version, why the objects cannot be read in it


@dataclass(frozen=True)
class Migration(Digest):
    """The objects are read in `version`, which is the storage version, and in the old ones."""

    stored: tuple[str, ...]  # the old versions that objects may be stored in
    stale: tuple[str, ...]  # the API versions to clear from managedFields
    converted: tuple[str, ...]  # the old versions, of either sort, that a webhook converts
    answer_type = Losses

    @property
    def key(self) -> str:
        versions = (",".join(each) for each in (self.stored, self.stale, self.converted))
        return "|".join(["migration", self.resource, self.version, *versions])


def missing_fields(before: Json, after: Json) -> set[FieldPath]:
    """The fields of `before` that `after` lacks or has changed. The order of lists is ignored."""
    return {path for path, _ in Counter(_content(before)) - Counter(_content(after))}


def outermost(paths: set[FieldPath]) -> list[str]:
    outer = (path for path in paths if not any(path[:n] in paths for n in range(len(path))))
    return sorted(map(show_field, outer))


def _content(obj: Json) -> Iterator[tuple[FieldPath, Any]]:
    for name, value in obj.items():
        if name not in ("apiVersion", "kind", "metadata"):
            yield from _nodes(value, (f"f:{name}",))
    # A converter can change no other metadata. It keeps its own notes here, so only keys count.
    for part in ("labels", "annotations"):
        for key in obj["metadata"].get(part) or ():
            yield ("f:metadata", f"f:{part}", f"f:{key}"), None


def _nodes(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """An empty map can mean something, as in `selfSigned: {}`; an empty list or a null cannot."""
    if isinstance(value, dict):
        yield path, dict
        for name, each in value.items():
            yield from _nodes(each, (*path, f"f:{name}"))
    elif isinstance(value, list):
        for each in value:
            yield from _nodes(each, (*path, "i:"))
    elif value is not None:
        yield path, value
