"""Read and write single objects."""

from urllib.parse import quote

from kdoctor.kube.client import JSON, ApiError, Client
from kdoctor.kube.decoding import decoder
from kdoctor.kube.discovery import group_version_path, is_withdrawn
from kdoctor.kube.redaction import redact
from kdoctor.model.operations import Json, Write
from kdoctor.model.refs import ObjectRef, Resource, join_api_version
from kdoctor.model.shapes import KubeObject, Shape

_METHODS = {
    "create": ("POST", JSON),
    "update": ("PUT", JSON),
    "delete": ("DELETE", JSON),
    "json-patch": ("PATCH", "application/json-patch+json"),
    "merge-patch": ("PATCH", "application/merge-patch+json"),
    "apply": ("PATCH", "application/apply-patch+yaml"),
}


class _Items(Shape, frozen=True):
    items: list[Json]


def collection_path(resource: Resource, namespace: str | None, version: str | None = None) -> str:
    base = group_version_path(resource.group, version or resource.versions[0])
    inside = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
    return f"{base}{inside}/{resource.plural}"


def object_path(resource: Resource, ref: ObjectRef, version: str | None = None) -> str:
    return f"{collection_path(resource, ref.namespace, version)}/{quote(ref.name, safe='')}"


def read_object(client: Client, resource: Resource, ref: ObjectRef) -> Json | None:
    """The whole object as it is now, or None if there is none."""
    try:
        return client.get(object_path(resource, ref), whole_object)
    except ApiError as error:
        if error.status == 404 and (error.from_kubernetes or is_withdrawn(client, resource)):
            return None
        raise


def read_first(client: Client, resource: Resource, namespace: str | None, limit: int) -> list[Json]:
    """The first whole objects of a type, each with the type that lists leave out."""
    page = client.get(collection_path(resource, namespace), decoder(_Items), {"limit": limit})
    api_version = join_api_version(resource.group, resource.versions[0])
    return [{"apiVersion": api_version, "kind": resource.kind, **item} for item in page.items]


def whole_object(body: bytes) -> Json:
    found: Json = decoder(dict)(body)
    if not isinstance(found.get("metadata"), dict) or "name" not in found["metadata"]:
        raise ValueError("it is not an object")
    return found


def cluster_uid(client: Client) -> str | None:
    """The uid of kube-system, which identifies a cluster; None if it cannot be read."""
    try:
        return client.get("/api/v1/namespaces/kube-system", decoder(KubeObject)).metadata.uid
    except ApiError:
        return None


def send_write(
    client: Client,
    resource: Resource,
    write: Write,
    *,
    dry_run: bool,
    current: Json | None = None,
    timeout: float | None = None,
) -> bytes:
    """Raises ApiError, its message free of the secrets in the body and in `current`."""
    if dry_run and not resource.honours_dry_run:
        raise ApiError("untested", "an aggregated API may not honour a dry run")
    path = object_path(resource, write.target, write.version)
    params = {"dryRun": "All"} if dry_run else {}
    body = write.body
    if write.verb == "delete":
        # The server ignores the query of a DELETE that has a body.
        body = {**body, "dryRun": ["All"]} if dry_run else body
    else:
        params["fieldManager"] = "kdoctor"
    if write.verb == "create":
        path = collection_path(resource, write.target.namespace, write.version)
    if write.verb == "apply":
        params["force"] = "true"
    if write.verb in ("create", "update", "apply"):
        params["fieldValidation"] = "Strict"
    if write.subresource:
        path += f"/{write.subresource}"
    method, content_type = _METHODS[write.verb]
    try:
        return client.send(method, path, params, body, content_type, timeout)
    except ApiError as error:
        raise ApiError(error.reason, redact(error.message, body, current), error.status) from None
