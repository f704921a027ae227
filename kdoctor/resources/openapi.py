"""The schemas that the server publishes, cut down to what refuses a manifest."""

from collections.abc import Iterator
from typing import Any

from kdoctor.model.operations import Json
from kdoctor.model.quantities import QUANTITY
from kdoctor.model.queries import Definitions
from kdoctor.model.refs import join_api_version

OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_BUILT_IN = tuple(
    f"io.k8s.{module}."
    for module in ("api", "apimachinery", "apiextensions-apiserver", "kube-aggregator")
)
_BASE64_DIGIT = r"(?:[A-Za-z0-9+/][\r\n]*)"
BASE64 = (
    rf"^[\r\n]*(?:{_BASE64_DIGIT}{{4}})*"
    rf"(?:{_BASE64_DIGIT}{{2}}=[\r\n]*=|{_BASE64_DIGIT}{{3}}=)?[\r\n]*$"
)
_OPEN = "x-kubernetes-preserve-unknown-fields"
_ANYTHING: Json = {_OPEN: True, "nullable": True}
# Go types that decode themselves, and take more or less than their schema says.
_SELF_DECODING: dict[str, Json] = {
    "resource.Quantity": {"anyOf": [{"type": "string"}, {"type": "number"}], "pattern": QUANTITY},
    "intstr.IntOrString": {"x-kubernetes-int-or-string": True},
    "runtime.RawExtension": _ANYTHING,
}
_BY_FORMAT: dict[str, Json] = {
    "int32": {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1},
    "byte": {"anyOf": [{"type": "string"}, {"type": "array"}], "pattern": BASE64},
    "date-time": {"type": "string", "format": "date-time"},
}
# Published as required, though the server fills them in or takes them empty. The sources are the
# files defaults.go and validation.go under pkg/apis in kubernetes/kubernetes.
_NOT_REQUIRED = {
    "CSIDriver": ["spec"],
    "CSINode": ["spec"],
    "CSINodeSpec": ["drivers"],
    "ControllerRevision": ["revision"],
    "Counter": ["value"],
    "DeviceCapacity": ["value"],
    "DeviceClass": ["spec"],
    "EndpointSlice": ["endpoints"],
    "Event": ["involvedObject"],
    "HTTPHeader": ["value"],
    "ISCSIPersistentVolumeSource": ["lun"],
    "ISCSIVolumeSource": ["lun"],
    "LimitRangeSpec": ["limits"],
    "PodFailurePolicy": ["rules"],
    "PodFailurePolicyOnPodConditionsPattern": ["status"],
    "PodFailurePolicyRule": ["onPodConditions"],
    "PreferredSchedulingTerm": ["preference"],
    "PriorityClass": ["value"],
    "ProjectedVolumeSource": ["sources"],
    "ResourceClaim": ["spec"],
    "ResourceClaimTemplate": ["spec"],
    "ResourceClaimTemplateSpec": ["spec"],
    "ResourcePool": ["generation"],
    "RoleRef": ["apiGroup"],
    "ScaleIOPersistentVolumeSource": ["secretRef"],
    "ScaleIOVolumeSource": ["secretRef"],
    "SleepAction": ["seconds"],
    "StatefulSetSpec": ["serviceName"],
    "Sysctl": ["value"],
    "TokenRequest": ["audience"],
}
_STRATEGIC = "application/strategic-merge-patch+json"
_APPLY = "application/apply-patch+yaml"
_LOGIC = ("allOf", "anyOf", "oneOf", "not")
_PROSE = ("description", "example", "externalDocs", "title", "x-kubernetes-validations")


def definitions_in(document: Json) -> Definitions:
    """From OpenAPI v2 or v3."""
    is_v2 = "definitions" in document
    published = document["definitions"] if is_v2 else document["components"]["schemas"]
    roots = {
        _root_key(kind): name
        for name, each in published.items()
        if "metadata" in each.get("properties", ()) and OBJECT_META in _references(each)
        for kind in each.get("x-kubernetes-group-version-kind", ())
    }
    schemas: dict[str, Json] = {}
    in_one_piece = set()
    pending = list(names := set(roots.values()))
    for name in pending:  # which grows
        if name not in schemas and name in published:
            schema = _without_status(published[name]) if name in names else published[name]
            # A CRD's schema is all in one piece. Any other is made from Go's types.
            is_custom = name in names and not name.startswith(_BUILT_IN)
            is_custom &= all(each.startswith(_BUILT_IN) for each in _references(published[name]))
            schemas[name] = _of_crd(schema, is_v2) if is_custom else _of_go_type(name, schema)
            pending += _references(schemas[name])
            if is_custom:
                in_one_piece.add(name)
    of_crds = {each for each in _patched_like_crds(document) if roots.get(each) in in_one_piece}
    return Definitions(roots, schemas, tuple(sorted(of_crds)))


def _patched_like_crds(document: Json) -> Iterator[str]:
    """Kubernetes documents that a CRD, unlike an aggregated API, takes no strategic merge patch.

    Since a server that was written from scratch may lack that too, the type must also publish
    that it takes `dryRun`.
    """
    for path in document.get("paths", {}).values():
        patch = path.get("patch", {})
        takes = patch.get("consumes") or patch.get("requestBody", {}).get("content", ())
        # OpenAPI v2 may refer to a shared parameter, as in `#/parameters/dryRun-4rD1fPbT`.
        parameters = (
            each.get("name") or each.get("$ref", "") for each in patch.get("parameters", ())
        )
        has_dry_run = any("dryRun" in each for each in parameters)
        kind = patch.get("x-kubernetes-group-version-kind")
        if kind and has_dry_run and _APPLY in takes and _STRATEGIC not in takes:
            yield _root_key(kind)


def _root_key(kind: Json) -> str:
    return f"{join_api_version(kind['group'], kind['version'])} {kind['kind']}"


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"].rpartition("/")[2]
    for each in node.values() if isinstance(node, dict) else node:
        if isinstance(each, dict | list):
            yield from _references(each)


def _without_status(root: Json) -> Json:
    """The server ignores it."""
    required = [name for name in root.get("required", ()) if name != "status"]
    return root | {"properties": root["properties"] | {"status": _ANYTHING}, "required": required}


def _reference(node: Json) -> Json | None:
    target = (node.get("allOf") or [node])[0].get("$ref")
    if not target:
        return None
    # Go reads a struct that is left out as an empty one, unless it has a pointer to it.
    return {"$ref": target.rpartition("/")[2], **({"default": {}} if "default" in node else {})}


def _of_go_type(name: str, node: Json) -> Json:
    """Go reads null, and often an empty string, as if the field were left out."""
    known = _SELF_DECODING.get(".".join(name.split(".")[-2:]))
    if known := known or _reference(node) or _BY_FORMAT.get(node.get("format", "")):
        return known
    fields, values = node.get("properties", {}), node.get("additionalProperties")
    if "type" not in node or (node["type"] == "object" and not (fields or values)):
        return _ANYTHING
    schema = {"type": node["type"]}
    if fields:
        schema["properties"] = {key: _of_go_type("", each) for key, each in fields.items()}
    for key in ("items", "additionalProperties"):
        if key in node:
            schema[key] = _of_go_type("", node[key] if isinstance(node[key], dict) else {})
    if "enum" in node:
        schema["enum"] = [*node["enum"], ""]
    if name.startswith(_BUILT_IN):  # what an aggregated API fills in is not known
        schema["required"] = [
            key
            for key in node.get("required", ())
            if key not in _NOT_REQUIRED.get(name.rpartition(".")[2], ())
            and fields.get(key, {}).get("type") != "boolean"
        ]
    return schema


def _of_crd(node: Json, is_v2: bool) -> Json:
    """A default may be a secret, so it gives way to a field that is optional."""
    if reference := _reference(node):
        return reference
    if node is _ANYTHING or (is_v2 and not node.keys() & {"properties", "items", "type"}):
        return _ANYTHING
    fields = node.get("properties", {})
    schema = {key: each for key, each in node.items() if key not in (*_PROSE, "default")}
    if fields:
        schema["properties"] = {key: _of_crd(each, is_v2) for key, each in fields.items()}
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            schema[key] = _of_crd(node[key], is_v2)
    if "required" in node:  # v2 does not say which fields have defaults
        needed = (key for key in node["required"] if "default" not in fields.get(key, ()))
        schema["required"] = [] if is_v2 else list(needed)
    if is_v2 and node.get("type") == "object" and not (fields or "additionalProperties" in node):
        schema[_OPEN] = True
    if schema.keys() & {*_LOGIC, "minProperties"} and _has_defaults(node):
        schema = {k: each for k, each in schema.items() if k not in (*_LOGIC, "minProperties")}
    return schema | {"nullable": True} if "default" in node else schema


def _has_defaults(node: Json) -> bool:
    inner = [*node.get("properties", {}).values(), node.get("items")]
    return any("default" in each or _has_defaults(each) for each in inner if isinstance(each, dict))
