"""The schemas of CRDs. They are large, so they are read by name."""

from typing import Any

from msgspec import field

from kdoctor.model.shapes import KubeObject, Shape


class FieldSchema(Shape, frozen=True):
    """Only the names of fields: a default may be a secret."""

    properties: "dict[str, FieldSchema]" = {}
    items: "FieldSchema | None" = None
    additional_properties: "FieldSchema | bool" = False
    open: bool = field(default=False, name="x-kubernetes-preserve-unknown-fields")


class _Validation(Shape, frozen=True):
    root: FieldSchema = field(default=FieldSchema(open=True), name="openAPIV3Schema")


class _Version(Shape, frozen=True):
    schema: _Validation = _Validation()


class _Spec(Shape, frozen=True):
    versions: tuple[_Version, ...] = ()


class CrdFields(KubeObject, frozen=True):
    stored_as = "CrdFields"
    spec: _Spec = _Spec()


class _WholeVersion(Shape, frozen=True):
    name: str = ""
    served: bool = False
    schema: Any = None


class _WholeSpec(Shape, frozen=True):
    versions: tuple[_WholeVersion, ...] = ()


class CrdSchemas(KubeObject, frozen=True):
    stored_as = "CrdSchemas"
    spec: _WholeSpec = _WholeSpec()
