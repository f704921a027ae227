"""What the server makes of a custom object before it validates it: pruning and defaults."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from kdoctor.model.json_fields import KeyPath
from kdoctor.resources.crd_schemas import Schema

META = ("apiVersion", "kind", "metadata")  # never pruned from an object, or from an embedded one
ANYTHING = Schema(open=True, nullable=True)
_NO_FIELDS = Schema(nullable=True)


class Stored(NamedTuple):
    value: Any
    dropped: list[tuple[KeyPath, Any]]


def child(schema: Schema, name: str | None) -> Schema | None:
    """The schema of a field, or with no name of any unnamed field. None if it is pruned."""
    if name in schema.properties:
        return schema.properties[name]
    if isinstance(schema.additional_properties, Schema):
        return schema.additional_properties
    if schema.additional_properties is not None:
        return _NO_FIELDS  # even `true` keeps only the keys, and prunes the objects beneath them
    return ANYTHING if schema.open else None


def items_of(schema: Schema) -> Schema:
    """A list that preserves unknown fields passes that on to its items."""
    if schema.items is None:
        return ANYTHING if schema.open else _NO_FIELDS
    return replace(schema.items, open=True) if schema.open else schema.items


def json_types(schema: Schema) -> set[str]:
    """Empty if any will do."""
    return {"integer", "string"} if schema.int_or_string else {schema.type} - {""}


def as_stored(obj: dict[str, Any], root: Schema) -> Stored:
    dropped: list[tuple[KeyPath, Any]] = []

    def walk(value: Any, schema: Schema, path: KeyPath) -> Any:
        if isinstance(value, list):
            items = items_of(schema)
            filled = (_or_default(each, items) for each in value)
            return [walk(each, items, (*path, n)) for n, each in enumerate(filled)]
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, each in (_defaults(schema) | value).items():
            inner = child(schema, name)
            if name in META and (schema.embedded or not path):
                kept[name] = each
            elif inner and (_or_default(each, inner) is not None or inner.nullable):
                kept[name] = walk(_or_default(each, inner), inner, (*path, name))
            else:
                dropped.append(((*path, name), each))
        return kept

    return Stored(walk(obj, root, ()), dropped)


def _defaults(schema: Schema) -> dict[str, Any]:
    return {name: s.default for name, s in schema.properties.items() if s.default is not None}


def _or_default(value: Any, schema: Schema) -> Any:
    return schema.default if value is None and not schema.nullable else value


def lists_in(
    value: Any, schema: Schema, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, Any, Schema]]:
    if isinstance(value, list):
        yield path, value, schema
        for number, each in enumerate(value if schema.items else ()):
            yield from lists_in(each, schema.items or ANYTHING, (*path, number))
    for name, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, list | dict) and (inner := child(schema, name)):
            yield from lists_in(each, inner, (*path, name))


def schema_at(root: Schema, path: KeyPath) -> Schema:
    schema = root
    for step in path:
        schema = (schema.items if isinstance(step, int) else child(schema, step)) or ANYTHING
    return schema
