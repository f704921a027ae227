"""A CRD's schemas: faults that show without a server, and whether they change."""

from collections.abc import Iterator
from typing import Any

from msgspec import field

from kdoctor.analysis.changes.incoming import Incoming
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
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


class _Version(Shape, frozen=True):
    name: str = ""
    schema: _Validation = _Validation()


class _Spec(Shape, frozen=True):
    versions: tuple[_Version, ...] = ()


class _Crd(KubeObject, frozen=True):
    spec: _Spec = _Spec()


def has_same_schemas(snapshot: Snapshot, crd: Incoming) -> bool:
    query = Objects(CRDS.resource, CrdSchemas, name=crd.ref.name)
    new = crd.manifest.shaped(CrdSchemas)
    live = snapshot.objects(query) if snapshot.has(query) else ()
    return new is not None and any(old.spec == new.spec for old in live)


def _versions(item: Incoming) -> tuple[_Version, ...]:
    crd = item.manifest.shaped(_Crd) if item.crd and item.manifest.version == "v1" else None
    return crd.spec.versions if crd else ()


def schemaless_versions(item: Incoming) -> list[str]:
    """Versions that describe no field, for which `kubectl explain` has nothing to say."""
    return [v.name for v in _versions(item) if not (v.schema.root and v.schema.root.properties)]


def schema_errors(item: Incoming) -> Iterator[str]:
    for version in _versions(item):
        if version.schema.root is None:
            yield f"version {version.name} has no schema.openAPIV3Schema"
        else:
            yield from _loose_map_keys(version.schema.root, version.name)


def _loose_map_keys(schema: _Schema, path: str) -> Iterator[str]:
    items = schema.items or _Schema()
    for key in schema.map_keys:
        if key not in items.required and items.properties.get(key, _Schema()).default is None:
            yield f"{path}: the list-map key {key} must have a default or be required"
    children = {**schema.properties, "[]": schema.items, "*": schema.additional_properties}
    for name, child in children.items():
        if isinstance(child, _Schema):
            yield from _loose_map_keys(child, f"{path}.{name}")
