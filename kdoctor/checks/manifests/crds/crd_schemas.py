"""Faults that show without a server: in a CRD's schemas, and in the objects that come with it."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.crds.misfits import DROPPED
from kdoctor.checks.manifests.input.incoming import applier_of, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.validation.formats import as_enforced, strictest_minor
from kdoctor.checks.manifests.validation.schemas import Fault, Validator, with_integers
from kdoctor.model.json_fields import show_path
from kdoctor.model.refs import crd_ref
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crd_schemas import Schema


def _roots(item: Incoming) -> dict[str, Schema | None]:
    """By version. Nothing if they are malformed, which a dry run then explains."""
    versions = item.whole_crd.versions if item.whole_crd else {}
    return {name: each.schema.root for name, each in versions.items()}


def schemaless_versions(item: Incoming) -> list[str]:
    """Versions that describe no field, for which `kubectl explain` has nothing to say."""
    return [version for version, root in _roots(item).items() if not (root and root.properties)]


def static_errors(snapshot: Snapshot, item: Incoming) -> Iterator[str]:
    for version, root in _roots(item).items():
        if root is None:
            yield f"version {version} has no schema.openAPIV3Schema"
        else:
            yield from _loose_map_keys(root, version)
    if item.resource and (
        validator := _validator(snapshot, item.resource.name, item.manifest.version)
    ):
        body = {key: value for key, value in item.manifest.body.items() if key != "status"}
        dropped, faults = validator.judge(with_integers(body))
        if applier_of(snapshot, item).strict:
            faults += [Fault(path, DROPPED) for path, value in dropped if value is not None]
        yield from (f"by its new CRD, {show_path(path) or 'it'} {says}" for path, says in faults)


@derived
def _validator(snapshot: Snapshot, crd_name: str, version: str) -> Validator | None:
    crd = incoming_by_key(snapshot).get(crd_ref(crd_name).key)
    root = _roots(crd).get(version) if crd else None
    if root is None:
        return None
    root = as_enforced(root, strictest_minor(snapshot))
    # Its status is ignored, and so must not get defaults either.
    fields = {name: each for name, each in root.properties.items() if name != "status"}
    required = tuple(name for name in root.required if name != "status")
    try:
        return Validator(replace(root, properties=fields, required=required))
    except ValueError:  # the schema is invalid, which the CRD's own dry run explains
        return None


def _loose_map_keys(schema: Schema, path: str) -> Iterator[str]:
    items = schema.items or Schema()
    for key in schema.map_keys:
        if key not in items.required and items.properties.get(key, Schema()).default is None:
            yield f"{path}: the list-map key {key} must have a default or be required"
    children = {**schema.properties, "[]": schema.items, "*": schema.additional_properties}
    for name, child in children.items():
        if isinstance(child, Schema):
            yield from _loose_map_keys(child, f"{path}.{name}")
