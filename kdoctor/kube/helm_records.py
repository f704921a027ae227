"""Read the records of Helm releases: a few by name, and many with a list."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kdoctor.files.helm_release import (
    decode_chart_crds,
    decode_known_keys,
    decode_manifests,
    decode_release,
)
from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import CACHED, visit_each
from kdoctor.kube.objects import get_object
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.queries import Answer, Fetch, HelmRevision, KnownKeys, Objects, RecordDigest
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot

WORTH_A_LIST = 20
_DEPLOYED = {"labelSelector": "owner=helm,status=deployed", "limit": 25}
_HELMS_SECRETS = {"fieldSelector": "type=helm.sh/release.v1"}
# Side by side it is no faster, and a record unpacks to many megabytes.
_UNPACKING = threading.Lock()


def read_record(client: Client, resource: Resource, query: HelmRevision | RecordDigest) -> Any:
    ref = (query.revision if isinstance(query, RecordDigest) else query).record
    record = get_object(client, resource, ref)
    if record is None:  # deleted since it was listed
        return None
    try:
        with _UNPACKING:
            if isinstance(query, HelmRevision):
                return decode_release(record, ref.kind)
            if isinstance(query, KnownKeys):
                return decode_known_keys(record, ref.kind, query.keys)
            if query.part == "crds":
                return query.of(decode_chart_crds(record, ref.kind))
            return query.of(decode_manifests(record, ref.kind)[2])
    except ValueError as error:
        raise ApiError("damaged", f"{ref} holds no Helm release: {error}").redacted() from None


def deployed_releases(
    client: Client, snapshot: Snapshot, query: Objects[Any], records: Sequence[KubeObject]
) -> dict[str, Answer]:
    """For the `records` that a query `with_releases` has found, ahead of being asked."""
    resource = snapshot.discovery.named(query.resource)
    if resource is None:
        return {}
    deployed = (each for each in records if each.metadata.labels.get("status") == "deployed")
    revisions = [HelmRevision(each.ref("", resource.kind)) for each in deployed]
    return _listed(client, snapshot, resource, query.namespace, revisions)


def wanted_releases(
    client: Client, snapshot: Snapshot, queries: Sequence[Fetch]
) -> dict[str, Answer]:
    """For a run that has read only the names of the records so far."""
    if any(isinstance(each, Objects) and each.with_releases for each in snapshot.queries):
        return {}
    lists = grouped(
        (query for query in queries if isinstance(query, HelmRevision)),
        lambda query: (query.resource, snapshot.options.namespace and query.record.namespace),
    )
    answers: dict[str, Answer] = {}
    for (name, home), revisions in lists.items():
        if resource := snapshot.discovery.named(name):
            answers |= _listed(client, snapshot, resource, home, revisions)
    return answers


def _listed(
    client: Client,
    snapshot: Snapshot,
    resource: Resource,
    namespace: str | None,
    revisions: Sequence[HelmRevision],
) -> dict[str, Answer]:
    """Nothing if they are few. What the list lacks or garbles is left to be read by name too."""
    wanted = {(each.record.namespace, each.record.name): each for each in revisions}
    answers = {}

    def decode(record: Json) -> None:
        meta = record.get("metadata") or {}
        if revision := wanted.get((meta.get("namespace"), meta.get("name", ""))):
            with suppress(ValueError):
                answers[revision.key] = Answer(decode_release(record, resource.kind))

    if len(wanted) >= WORTH_A_LIST:
        params = _DEPLOYED | (_HELMS_SECRETS if resource.name == "secrets" else {})
        # etcd decodes every older revision to pick these, but a name may have been used again.
        if not snapshot.options.reads_consistently:
            params |= CACHED
        with suppress(ApiError):
            visit_each(client, resource, namespace, params, decode)
    return answers
