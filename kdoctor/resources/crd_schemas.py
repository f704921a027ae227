"""The schemas of CRDs. They are large, so they are read by name."""

from collections.abc import Iterator
from typing import Any

from msgspec import field

from kdoctor.model.operations import Json
from kdoctor.model.queries import RecordDigest
from kdoctor.model.shapes import KubeObject, Shape, to_shape


class FieldSchema(Shape, frozen=True):
    """Only the names of fields: a default may be a secret."""

    properties: "dict[str, FieldSchema]" = {}
    items: "FieldSchema | None" = None
    additional_properties: "FieldSchema | bool" = False
    open: bool = field(default=False, name="x-kubernetes-preserve-unknown-fields")

    def __post_init__(self) -> None:
        for name, inner in self.properties.items():
            if inner == _PLAIN:  # as nearly all are, so they share one copy
                self.properties[name] = _PLAIN


_PLAIN = FieldSchema()


class _Validation(Shape, frozen=True):
    root: FieldSchema = field(default=_PLAIN, name="openAPIV3Schema")


class _Version(Shape, frozen=True):
    name: str = ""
    schema: _Validation = _Validation()


class _Spec(Shape, frozen=True):
    versions: tuple[_Version, ...] = ()
    preserve_unknown_fields: bool = False


class CrdFields(KubeObject, frozen=True):
    stored_as = "CrdFields"
    spec: _Spec = _Spec()

    def root_of(self, version: str) -> FieldSchema | None:
        """None if nothing is pruned."""
        own = (each.schema.root for each in self.spec.versions if each.name == version)
        return None if self.spec.preserve_unknown_fields else next(own, None)


class ChartCrds(RecordDigest):
    part = "crds"
    answer_type = list[CrdFields]

    def of(self, objects: list[Json]) -> list[CrdFields]:
        return [to_shape(each, CrdFields) for each in objects]


class Rule(Shape, frozen=True):
    rule: str = ""


class Schema(Shape, frozen=True):
    """All that decides what the server accepts and stores. Only `-f` reads it."""

    type: str = ""
    int_or_string: bool = field(default=False, name="x-kubernetes-int-or-string")
    nullable: bool = False
    default: Any = None
    properties: "dict[str, Schema]" = {}
    additional_properties: "Schema | bool | None" = None
    items: "Schema | None" = None
    open: bool = field(default=False, name="x-kubernetes-preserve-unknown-fields")
    embedded: bool = field(default=False, name="x-kubernetes-embedded-resource")
    required: tuple[str, ...] = ()
    enum: tuple[Any, ...] = ()
    format: str = ""
    pattern: str = ""
    minimum: int | float | None = None
    maximum: int | float | None = None
    exclusive_minimum: bool = False
    exclusive_maximum: bool = False
    multiple_of: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    min_properties: int | None = None
    max_properties: int | None = None
    list_type: str = field(default="", name="x-kubernetes-list-type")
    map_keys: tuple[str, ...] = field(default=(), name="x-kubernetes-list-map-keys")
    all_of: "tuple[Schema, ...]" = ()
    any_of: "tuple[Schema, ...]" = ()
    one_of: "tuple[Schema, ...]" = ()
    not_: "Schema | None" = field(default=None, name="not")
    rules: tuple[Rule, ...] = field(default=(), name="x-kubernetes-validations")


class _WholeValidation(Shape, frozen=True):
    root: Schema | None = field(default=None, name="openAPIV3Schema")


class WholeVersion(Shape, frozen=True):
    name: str = ""
    served: bool = False
    storage: bool = False
    deprecated: bool = False
    schema: _WholeValidation = _WholeValidation()


class _WholeSpec(Shape, frozen=True):
    versions: tuple[WholeVersion, ...] = ()


class WholeCrd(KubeObject, frozen=True):
    stored_as = "WholeCrd"
    spec: _WholeSpec = _WholeSpec()

    @property
    def versions(self) -> dict[str, WholeVersion]:
        return {each.name: each for each in self.spec.versions}

    @property
    def served(self) -> list[str]:
        return [each.name for each in self.spec.versions if each.served]


def fields_of(crd: CrdFields) -> Iterator[tuple[str, str]]:
    """Each as its version and its path."""
    pending = [(version.name, "", version.schema.root) for version in crd.spec.versions]
    for version, path, schema in pending:  # which grows
        yield version, path
        named = schema.properties.items()
        pending += ((version, f"{path}.{name}".lstrip("."), each) for name, each in named)
        inner = (schema.items, schema.additional_properties)
        pending += ((version, path, each) for each in inner if isinstance(each, FieldSchema))
