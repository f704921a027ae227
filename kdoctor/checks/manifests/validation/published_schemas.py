"""Validate manifests against the schemas that the server publishes. No result holds a value."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from kdoctor.checks.manifests.input.incoming import incoming
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.validation.formats import as_enforced, strictest_minor
from kdoctor.checks.manifests.validation.schema_fields import ANYTHING, json_types, schema_at
from kdoctor.checks.manifests.validation.schemas import Fault, Validator, with_integers
from kdoctor.model.grouping import grouped
from kdoctor.model.json_fields import KeyPath
from kdoctor.model.operations import Json
from kdoctor.model.quantities import QUANTITY
from kdoctor.model.queries import Definitions, OpenApi
from kdoctor.model.shapes import to_shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crd_schemas import Schema
from kdoctor.resources.openapi import BASE64

_NESTED = ("properties", "items", "additionalProperties")
_BY_PATTERN = {QUANTITY: "is not a quantity, such as 500m or 2Gi", BASE64: "is not base64"}
_TYPES = {"array": "a list", "boolean": "true or false", "integer": "an integer", "object": "a map"}
_MOST_CHOICES = 8
# The server puts its own values there, or the tool takes them out.
_SERVER_SET = ("uid", "resourceVersion", "managedFields", "creationTimestamp", "generation")


class Validated(NamedTuple):
    faults: list[Fault]
    unknown: list[KeyPath]


def definitions(snapshot: Snapshot, api_version: str) -> Definitions | None:
    answer = snapshot.answer(OpenApi(api_version))
    if answer.value is None and not answer.reason:
        answer = snapshot.answer(OpenApi())
    found: Definitions | None = answer.value
    return found


def validated(snapshot: Snapshot, item: Incoming) -> Validated | None:
    """None if there is no schema to go by."""
    try:
        if not (found := _validator(snapshot, item.manifest.api_version, item.ref.kind)):
            return None
        root, validator = found
        dropped, faults = validator.judge({"": _as_sent(item.manifest.body)})
    except (ValueError, TypeError, AttributeError):  # a malformed schema, or text that is no UTF-8
        return None
    first = {each.path: each for each in reversed(faults)}  # a wrong type breaks other rules too
    return Validated(
        [Fault(path[1:], _explained(first[path], root)) for path in sorted(first, key=str)],
        [path[1:] for path, value in dropped if value is not None],
    )


@derived
def _validator(snapshot: Snapshot, api_version: str, kind: str) -> tuple[Schema, Validator] | None:
    found = definitions(snapshot, api_version)
    if not (found and (name := found.roots.get(f"{api_version} {kind}"))):
        return None
    bodies = [each.manifest.body for each in _by_type(snapshot)[api_version, kind]]
    # One level down, since a validator leaves the metadata at the top alone.
    root = Schema(properties={"": _expanded(found, {"$ref": name}, bodies)})
    return root, Validator(as_enforced(root, strictest_minor(snapshot)))


@derived
def _by_type(snapshot: Snapshot) -> dict[tuple[str, str], list[Incoming]]:
    return grouped(incoming(snapshot), lambda each: (each.manifest.api_version, each.ref.kind))


def _expanded(found: Definitions, node: Json, values: list[Any]) -> Schema:
    """Only as far as the values reach, since a schema may contain itself."""
    resolved = found.schemas.get(node["$ref"]) if "$ref" in node else node
    if resolved is None or not values:
        return ANYTHING
    own = to_shape({key: each for key, each in resolved.items() if key not in _NESTED}, Schema)
    fields, items, others = resolved.get("properties", {}), *map(resolved.get, _NESTED[1:])
    if fields and "default" in node:
        own = replace(own, default={})
    present: dict[str, list[Any]] = {k: [{}] for k, each in fields.items() if "default" in each}
    for name, value in (pair for each in values if isinstance(each, dict) for pair in each.items()):
        present.setdefault(name, []).append(value)
    if isinstance(others, dict):
        others = _expanded(found, others, _joined(present[k] for k in present if k not in fields))
    if items:
        items = _expanded(found, items, _joined(each for each in values if isinstance(each, list)))
    return replace(
        own,
        properties={k: _expanded(found, fields[k], present[k]) for k in present if k in fields},
        # In a list of one of Go's types, a null stands for an empty item.
        items=replace(items, nullable=True) if items else None,
        additional_properties=others,
    )


def _joined(lists: Iterable[list[Any]]) -> list[Any]:
    return [value for each in lists for value in each]


def _as_sent(body: Json) -> Json:
    metadata = {key: each for key, each in body["metadata"].items() if key not in _SERVER_SET}
    sent: Json = with_integers(body | {"metadata": metadata})
    return sent


def _explained(fault: Fault, root: Schema) -> str:
    schema = schema_at(root, fault.path)
    if fault.says == "is missing":
        return fault.says
    if 0 < len(choices := [str(each) for each in schema.enum if each != ""]) <= _MOST_CHOICES:
        return f"must be one of {', '.join(dict.fromkeys(choices))}"
    if fault.says == "has another type":
        wanted = (_TYPES.get(each, f"a {each}") for each in sorted(json_types(schema)))
        return f"must be {' or '.join(wanted)}"
    return _BY_PATTERN.get(schema.pattern, fault.says)
