"""Read and write single objects."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from kdoctor.kube.client import JSON, Client, Reply, decoder
from kdoctor.kube.discovery import group_version_path, is_withdrawn
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.model.json_fields import at
from kdoctor.model.operations import Json, Submission, Write
from kdoctor.model.redaction import REDACTED, hiding, redact
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.refusal import Refusal, classify
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.operations.delete_collection import CollectionDelete

# Kubernetes 1.34 says this of nearly every CRD, by mistake.
_NOISE = re.compile(r'unrecognized format "(int32|int64|float|double)"')
_METHODS = {
    "create": ("POST", JSON),
    "update": ("PUT", JSON),
    "delete": ("DELETE", JSON),
    "json-patch": ("PATCH", "application/json-patch+json"),
    "merge-patch": ("PATCH", "application/merge-patch+json"),
    "apply": ("PATCH", "application/apply-patch+yaml"),
}


class _Identity(Shape, frozen=True):
    name: str = ""
    generate_name: str = ""
    uid: str = ""


class _Receipt(Shape, frozen=True):
    """The answer to a write: the object, or a Status."""

    kind: str = ""
    metadata: _Identity = _Identity()
    status: object = None


def collection_path(resource: Resource, namespace: str | None, version: str | None = None) -> str:
    base = group_version_path(resource.group, version or resource.versions[0])
    inside = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
    return f"{base}{inside}/{resource.plural}"


def object_path(resource: Resource, ref: ObjectRef, version: str | None = None) -> str:
    return f"{collection_path(resource, ref.namespace, version)}/{quote(ref.name, safe='')}"


def name_selector(name: str) -> str:
    return "metadata.name=" + name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")


def get_object(client: Client, resource: Resource, ref: ObjectRef) -> Json | None:
    """The whole object as it is now, or None if the server itself says that there is none."""

    def decode(body: bytes) -> Json:
        found: Json = decoder(dict)(body)
        if (found.get("kind"), at(found, "metadata.name")) != (resource.kind, ref.name):
            raise ValueError(f"it is not {ref}")
        return found

    try:
        return client.get(object_path(resource, ref), decode)
    except ApiError as error:
        if error.http_status == 404 and (error.about == ref.name or is_withdrawn(client, resource)):
            return None
        raise


def read_object(client: Client, resource: Resource, ref: ObjectRef) -> Json | None:
    """`get_object` for the sake of a write, on which a failure must not pass for a verdict."""
    try:
        return get_object(client, resource, ref)
    except ApiError as error:
        if error.http_status == 404 or _is_refusal_by_gateway(error):
            raise ApiError("damaged", error.message) from None
        raise


class _List(Shape, frozen=True):
    items: list[KubeObject]


def cluster_uid(client: Client) -> str | None:
    """The uid of kube-system, which identifies a cluster; None if it cannot be read."""
    with suppress(ApiError):  # the read-only role may only list
        named = {"fieldSelector": "metadata.name=kube-system"}
        found = client.get("/api/v1/namespaces", decoder(_List), params=named).items
        return next((each.metadata.uid for each in found if each.name == "kube-system"), None)
    with suppress(ApiError):
        return client.get("/api/v1/namespaces/kube-system", decoder(KubeObject)).metadata.uid
    return None


def send_write(
    client: Client,
    resource: Resource,
    write: Write,
    *,
    dry_run: bool,
    current: Json | None = None,
    timeout: float | None = None,
) -> Reply:
    """The reply's warnings, and any ApiError, lack the secrets in the body and `current`.

    If its status is 0, the server has not answered, and may or may not have made the write.
    """
    if dry_run and not resource.honours_dry_run:
        raise ApiError("untested", "an aggregated API may not honour a dry run")
    path, params, body = _request(resource, write, dry_run)
    method, content_type = _METHODS[write.verb]
    try:
        answer = client.send(method, path, params, body, content_type, timeout)
    except ApiError as error:
        if _is_refusal_by_gateway(error):
            error.reason = "damaged"
        secrets = SecretValues([body, current], even_short=True)
        if error.refusal.by != "server":
            secrets, is_blind = _open_to_webhooks(client, resource, write, current)
            if is_blind:
                raise error.withheld() from None
        with hiding(secrets):
            raise (error.redacted() if error.http_status else error) from None
    if not _is_receipt(answer.body, resource, write):
        raise damaged(f"it is not {write.target}")
    warnings = [each for each in answer.warnings if not _NOISE.match(each)]
    if not warnings:
        return Reply(answer.body, [])
    warned_of = tuple(Refusal(faults=classify(each).faults) for each in warnings)
    secrets, is_blind = _open_to_webhooks(client, resource, write, current)
    with hiding(secrets):
        return Reply(
            answer.body, [REDACTED if is_blind else redact(w) for w in warnings], warned_of
        )


def _open_to_webhooks(
    client: Client, resource: Resource, write: Write, current: Json | None
) -> tuple[SecretValues, bool]:
    """A webhook or a policy is shown the stored object too, and may look up its Secrets.

    Also returns whether that object is a Secret which cannot be read.
    """
    is_blind = False
    if current is None and (write.verb != "create" or write.subresource):
        try:
            current = get_object(client, resource, write.target)
        except ApiError:
            is_blind = resource.name == "secrets"
    # A patch has no metadata, and a manifest may leave out its namespace.
    sent = {"metadata": {"namespace": write.target.namespace}, "body": write.body}
    secrets = SecretValues(
        [write.body, current],
        even_short=True,
        referred=lambda: [*client.secrets_of(sent), *client.secrets_of(current or {})],
    )
    return secrets, is_blind


def _request(resource: Resource, write: Write, dry_run: bool) -> tuple[str, dict[str, str], Any]:
    path = object_path(resource, write.target, write.version)
    params = {"dryRun": "All"} if dry_run else {}
    body = write.body
    sender = write if isinstance(write, Submission) else Submission(write.verb, write.target, body)
    if write.verb == "delete":
        # The server ignores the query of a DELETE that has a body.
        body = {**body, "dryRun": ["All"]} if dry_run else body
    else:
        params["fieldManager"] = sender.manager
    if write.verb == "create" and not write.subresource:
        path = collection_path(resource, write.target.namespace, write.version)
    if write.verb == "apply" and sender.force:
        params["force"] = "true"
    if write.verb in ("create", "update", "apply"):
        params["fieldValidation"] = "Strict" if sender.strict else "Warn"
    if isinstance(write, CollectionDelete):
        path = collection_path(resource, write.target.namespace, write.version)
        params["fieldSelector"] = name_selector(write.target.name)
    if write.subresource:
        path += f"/{write.subresource}"
    return path, params, body


def _is_refusal_by_gateway(error: ApiError) -> bool:
    """An expired login and throttling mean the same from a gateway as from the server."""
    code = error.http_status
    return not error.status and 300 <= code < 500 and code not in (401, 429)


def _is_receipt(answer: bytes, resource: Resource, write: Write) -> bool:
    try:
        receipt = decoder(_Receipt)(answer)
    except (msgspec.DecodeError, ValueError):
        return False
    if receipt.kind == "Status" and resource.kind != "Status":
        return receipt.status == "Success"
    if isinstance(write, CollectionDelete):  # a list, which a CRD may call what it likes
        return bool(receipt.kind)
    meta = receipt.metadata
    # Whatever the server stores has a uid, which an echo of the request lacks.
    is_stored = resource.honours_dry_run and "list" in resource.verbs
    is_named = meta.name == write.target.name or (write.verb == "create" and meta.generate_name)
    is_of_kind = receipt.kind == resource.kind or write.subresource
    return bool(is_of_kind and is_named and (meta.uid or not is_stored))
