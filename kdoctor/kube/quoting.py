"""List objects whose text may be quoted, without the secret values of what that text is about."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import msgspec

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.kube.lists import list_objects
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.redaction import REDACTED, hiding, hiding_no_values
from kdoctor.model.refs import Resource, minor_of, split_api_version
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import Condition, KubeObject, to_shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.events import VETTED, Event, ends_a_pod
from kdoctor.resources.namespaces import Namespace
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.reported import Reported

# Kubernetes alone writes their conditions, and checks read those.
_IN_OWN_WORDS = (
    "apiservices.apiregistration.k8s.io",
    "customresourcedefinitions.apiextensions.k8s.io",
)
QUOTED = (Event, Reported, PodHealth, Namespace)
_BATCH = 50
_TO_THE_SECOND = len("2000-01-01T00:00:00")  # the server writes all times in UTC, so they sort
_Subjects = dict[tuple[str, str], Json]  # by namespace and name


def list_redacted(
    client: Client, snapshot: Snapshot, resource: Resource, query: Objects[Any]
) -> list[Any]:
    """`list_objects`, where each object's text also loses the values of its Secrets."""
    consistently = snapshot.options.reads_consistently
    if resource.name in _IN_OWN_WORDS:
        with hiding_no_values():
            return list_objects(client, resource, query, consistently)
    is_quoted = query.shape in QUOTED
    if not (
        is_quoted
        or (resource.custom and query.shape is not KubeObject and _has_conditions(query.shape))
    ):
        minor = minor_of(snapshot.cluster.version)
        return list_objects(client, resource, query, consistently, minor)
    found: list[Json] = list_objects(client, resource, replace(query, shape=dict), consistently)
    if query.shape is Event:
        subjects = cache(partial(_subjects, client, snapshot, query.namespace))
        pairs = [_with_subject(client, snapshot, query, each, subjects) for each in found]
    else:
        pairs = [(each, {"kind": resource.kind, **each}) for each in found]

    def redacted(start: int) -> list[Any]:
        return [_shaped(client, query.shape, *pair) for pair in pairs[start : start + _BATCH]]

    batches = side_by_side(redacted, range(0, len(pairs), _BATCH))  # each may read Secrets
    return [each for batch in batches for each in batch]


def _shaped(client: Client, shape: Any, obj: Json, subject: Json) -> Any:
    is_secret = subject.get("kind") == "Secret"
    referred = cache(lambda: client.secrets_of(subject))
    if shape is Event and may_quote_old_values(obj, subject, referred()):
        obj = obj | {"message": REDACTED}
    try:
        with hiding(SecretValues([subject], is_secret, referred)):
            return to_shape(obj, shape)
    except msgspec.ValidationError as error:
        raise damaged(error) from None


def may_quote_old_values(event: Json, subject: Json, referred: Sequence[Json]) -> bool:
    """Whether a Secret was written after the Event began. Nobody knows what it held before."""
    created = event.get("metadata", {}).get("creationTimestamp")
    stamps = (created, event.get("firstTimestamp"), event.get("eventTime"))
    began = min((each[:_TO_THE_SECOND] for each in stamps if each), default="")
    if subject.get("kind") != "Secret":
        return any(time >= began for each in referred for time in _rotations(each["metadata"]))
    meta, seen = subject["metadata"], event["involvedObject"].get("resourceVersion")
    if seen == meta["resourceVersion"]:
        return False
    if seen and not meta.get("deletionTimestamp"):  # a deletion changes the version too
        return True
    writes = [each.get("time") or began for each in meta.get("managedFields") or ()]
    return max(writes, default=began) >= began


def _rotations(meta: Json) -> Iterator[str]:
    for write in meta.get("managedFields") or ():
        has_data = {"f:data", "f:stringData"}.intersection(write.get("fieldsV1") or ())
        if has_data and write.get("time", "") > meta["creationTimestamp"]:
            yield write["time"]


def _with_subject(
    client: Client,
    snapshot: Snapshot,
    query: Objects[Any],
    event: Json,
    subjects: Callable[[Resource], _Subjects | None],
) -> tuple[Json, Json]:
    """An Event, and the object that it is about. If that has gone, so has the message."""
    about = event.get("involvedObject") or {}
    namespace, name = about.get("namespace") or "", about.get("name") or ""
    group, _ = split_api_version(about.get("apiVersion") or "")
    discovery = snapshot.discovery
    resource = discovery.of_kind(group, about.get("kind", "")) or discovery.named(query.quoting)
    if resource and resource.name == "secrets":
        named = {"kind": "Secret", "metadata": {"namespace": namespace, "name": name}}
        subject = next((s for s in client.secrets_of(named) if s["metadata"]["name"] == name), None)
        event = event | {"metadata": event.get("metadata", {}) | {"annotations": {VETTED: "true"}}}
    elif resource and (listed := subjects(resource)) is not None:
        subject = listed.get((namespace if resource.namespaced else "", name))
    else:
        return event, {}  # credentials of a known form are still taken out
    # The kubelet gives a node's name for its uid.
    if subject and about.get("uid") in (None, "", name, subject["metadata"].get("uid")):
        return event, subject
    is_the_kubelets = (event.get("source") or {}).get("component") == "kubelet"
    if is_the_kubelets and ends_a_pod(about.get("kind", ""), event.get("reason") or ""):
        return event, {}  # it quotes no variable in these
    return event | {"message": REDACTED}, {}


def _subjects(
    client: Client, snapshot: Snapshot, namespace: str | None, resource: Resource
) -> _Subjects | None:
    """None if they cannot be read, or must not be."""
    if snapshot.excludes(resource.name):
        return None
    whole: Objects[Any] = Objects(resource.name, dict, namespace)
    try:
        found: list[Json] = list_objects(client, resource, whole)
    except ApiError:
        return None
    return {
        (meta.get("namespace") or "", meta.get("name", "")): {"kind": resource.kind, **each}
        for each in found
        if (meta := each.get("metadata"))
    }


def _has_conditions(shape: type) -> bool:
    _, parts = msgspec.json.schema_components([shape])
    return any(name.endswith(Condition.__name__) for name in parts)
