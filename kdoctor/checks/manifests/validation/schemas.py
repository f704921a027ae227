"""Validate a custom object as the API server does, but for CEL rules. No result holds a value."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from kdoctor.checks.manifests.validation.formats import (
    FORMATS,
    fits,
    is_checked_number_format,
    is_checked_string_format,
    unfit_bound,
)
from kdoctor.checks.manifests.validation.schema_fields import as_stored, json_types, lists_in
from kdoctor.model.json_fields import KeyPath
from kdoctor.model.operations import Json
from kdoctor.resources.crd_schemas import Schema

_AS_IN_JSON_SCHEMA = (
    *("required", "enum", "minimum", "maximum", "multipleOf"),
    *("exclusiveMinimum", "exclusiveMaximum"),
    *(f"{side}{size}" for side in ("min", "max") for size in ("Length", "Items", "Properties")),
)
_BREAKS = {
    "goPattern": "does not match its pattern",
    "numberFormat": "is out of its format's range (checked from Kubernetes 1.36)",
    "unfitBound": "has a bound that does not fit its format (checked from Kubernetes 1.36)",
    "type": "has another type",
    "enum": "is not an allowed value",
    "required": "is missing",
}


class Fault(NamedTuple):
    path: KeyPath
    says: str  # completes the path


class Judgement(NamedTuple):
    dropped: list[tuple[KeyPath, Any]]
    faults: list[Fault]


class Validator:
    """Checks each format that it is given; `as_enforced` gives those of one version."""

    def __init__(self, root: Schema) -> None:
        import jsonschema_rs  # only a run that needs it pays for it

        self._root = root
        self._library = jsonschema_rs.Draft4Validator(
            _json_schema(root),
            formats={f"kubernetes-{name}": test for name, test in FORMATS.items()},
            validate_formats=True,
            keywords={
                "goPattern": _GoPattern,
                "numberFormat": _NumberFormat,
                "unfitBound": _UnfitBound,
            },
            offline=True,
        )

    def judge(self, obj: Json) -> Judgement:
        stored = as_stored(obj, self._root)
        faults = list(_duplicates(stored.value, self._root))
        for error in self._library.iter_errors(stored.value):
            keyword, path = str(error.schema_path[-1]), tuple(error.instance_path)
            if keyword == "required":
                path += (error.kind.as_dict()["property"],)
            faults.append(Fault(path, _BREAKS.get(keyword, f"violates its {keyword}")))
        return Judgement(stored.dropped, list(dict.fromkeys(faults)))


def with_integers(value: Any) -> Any:
    """The tools write 2.0 as 2."""
    if isinstance(value, dict):
        return {key: with_integers(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_integers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _NumberFormat:
    """JSON Schema's `format` is only for strings."""

    def __init__(self, _schema: Json, name: str, _path: object) -> None:
        self._name = name

    def validate(self, instance: object) -> None:
        # A fraction in place of an integer has another type, which is said already.
        if isinstance(instance, int | float) and not fits(int(instance), self._name):
            raise ValueError


class _UnfitBound:
    """Refuses every number, as the server does."""

    def __init__(self, *_: object) -> None:
        pass

    def validate(self, instance: object) -> None:
        if isinstance(instance, int | float):
            raise ValueError


class _GoPattern:
    """The keyword `pattern`, in Go's dialect. JSON Schema's lacks `(?i)` and more."""

    def __init__(self, _schema: Json, pattern: str, _path: object) -> None:
        self._pattern = _compiled(pattern)

    def validate(self, instance: object) -> None:
        if isinstance(instance, str) and self._pattern and not self._pattern.search(instance):
            raise ValueError


@cache
def _compiled(pattern: str) -> Any:
    """None if it is invalid, which the CRD's own dry run explains."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


def _duplicates(value: Json, root: Schema) -> Iterator[Fault]:
    for path, items, schema in lists_in(value, root):
        if schema.list_type == "map":
            items = [[e.get(key) for key in schema.map_keys] for e in items if isinstance(e, dict)]
        is_unique = schema.list_type in ("set", "map")
        if is_unique and len({json.dumps(each, sort_keys=True) for each in items}) < len(items):
            yield Fault(path, "has duplicate items")


def _json_schema(schema: Schema) -> Json:
    """Only what is listed here reaches the library, so no `$ref` can."""
    own = to_builtins(replace(schema, properties={}, items=None, additional_properties=None))
    result = {keyword: own[keyword] for keyword in _AS_IN_JSON_SCHEMA if keyword in own}
    for side in ("minimum", "maximum"):
        if side not in result:
            result.pop(f"exclusive{side.title()}", None)
    for keyword in result.keys() & {"enum", "required"}:  # the library refuses a repeated item
        result[keyword] = list({json.dumps(each): each for each in result[keyword]}.values())
    if types := json_types(schema):
        result["type"] = sorted(types | ({"null"} if schema.nullable else set()))
    if schema.pattern:
        result["goPattern"] = schema.pattern
    if unfit_bound(schema):
        result["unfitBound"] = True
    elif is_checked_number_format(schema):
        result["numberFormat"] = schema.format
    if is_checked_string_format(schema):
        result["format"] = f"kubernetes-{schema.format.replace('-', '')}"
        if schema.type:
            result["type"].append("array")  # the server lets a list pass for a formatted string
    return result | _nested(schema)


def _nested(schema: Schema) -> Json:
    logic: Json = {"not": _json_schema(schema.not_)} if schema.not_ else {}
    parts = {"allOf": schema.all_of, "anyOf": schema.any_of, "oneOf": schema.one_of}
    logic |= {key: list(map(_json_schema, those)) for key, those in parts.items() if those}
    # The server applies none of these to a null.
    result: Json = {"anyOf": [{"type": "null"}, logic]} if logic and schema.nullable else logic
    if schema.properties:
        result["properties"] = {name: _json_schema(s) for name, s in schema.properties.items()}
    if schema.items:
        result["items"] = _json_schema(schema.items)
    if (others := schema.additional_properties) is not None:
        result["additionalProperties"] = (
            others if isinstance(others, bool) else _json_schema(others)
        )
    return result
