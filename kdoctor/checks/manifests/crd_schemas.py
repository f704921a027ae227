"""A CRD's schemas: faults that show without a server, and whether they change."""

from collections.abc import Iterator
from typing import Any

from msgspec import ValidationError, field

from kdoctor.analysis.changes.incoming import Incoming
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import Shape, to_shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crd_schemas import CrdSchemas
from kdoctor.resources.crds import CRDS


class _Schema(Shape, frozen=True):
    properties: "dict[str, _Schema]" = {}
    items: "_Schema | None" = None
    additional_properties: "_Schema | bool" = False
    required: tuple[str, ...] = ()
    default: Any = None
    map_keys: tuple[str, ...] = field(default=(), name="x-kubernetes-list-map-keys")


class _Validation(Shape, frozen=True):
    root: _Schema | None = field(default=None, name="openAPIV3Schema")


def has_same_schemas(snapshot: Snapshot, crd: Incoming) -> bool:
    query = Objects(CRDS.resource, CrdSchemas, name=crd.ref.name)
    new = crd.manifest.shaped(CrdSchemas)
    return new is not None and any(old.spec == new.spec for old in snapshot.objects(query))


def _roots(item: Incoming) -> dict[str, _Schema | None]:
    """By version. Nothing if they are malformed, which a dry run then explains."""
    crd = item.manifest.shaped(CrdSchemas) if item.crd and item.manifest.version == "v1" else None
    try:
        return (
            {v.name: to_shape(v.schema or {}, _Validation).root for v in crd.spec.versions}
            if crd
            else {}
        )
    except ValidationError:
        return {}


def schemaless_versions(item: Incoming) -> list[str]:
    """Versions that describe no field, for which `kubectl explain` has nothing to say."""
    return [version for version, root in _roots(item).items() if not (root and root.properties)]


def schema_errors(item: Incoming) -> Iterator[str]:
    for version, root in _roots(item).items():
        if root is None:
            yield f"version {version} has no schema.openAPIV3Schema"
        else:
            yield from _loose_map_keys(root, version)


def _loose_map_keys(schema: _Schema, path: str) -> Iterator[str]:
    items = schema.items or _Schema()
    for key in schema.map_keys:
        if key not in items.required and items.properties.get(key, _Schema()).default is None:
            yield f"{path}: the list-map key {key} must have a default or be required"
    children = {**schema.properties, "[]": schema.items, "*": schema.additional_properties}
    for name, child in children.items():
        if isinstance(child, _Schema):
            yield from _loose_map_keys(child, f"{path}.{name}")
