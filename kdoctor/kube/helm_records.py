"""Read the records of Helm releases: a few by name, and many with a list."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kdoctor.files.helm_release import decode_chart_crds, decode_manifests, decode_release
from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import visit_each
from kdoctor.kube.objects import get_object
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.queries import Answer, Fetch, HelmRevision, RecordDigest
from kdoctor.model.refs import Resource
from kdoctor.model.snapshot import Snapshot

WORTH_A_LIST = 20
# From the watch cache, like their names. etcd would decode every older revision to pick these.
_DEPLOYED = {"labelSelector": "owner=helm,status=deployed", "resourceVersion": "0", "limit": 25}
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
            if query.part == "crds":
                return query.of(decode_chart_crds(record, ref.kind))
            return query.of(decode_manifests(record, ref.kind)[2])
    except ValueError as error:
        raise ApiError("damaged", f"{ref} holds no Helm release: {error}").redacted() from None


def worth_listing(snapshot: Snapshot, queries: Sequence[Fetch]) -> list[list[HelmRevision]]:
    """The revisions that are many, grouped by the list that should hold them."""
    revisions = (query for query in queries if isinstance(query, HelmRevision))
    lists = grouped(revisions, lambda query: (query.resource, _home(snapshot, query)))
    return [alike for alike in lists.values() if len(alike) >= WORTH_A_LIST]


def list_releases(
    client: Client, snapshot: Snapshot, alike: Sequence[HelmRevision]
) -> dict[str, Answer]:
    """Answers to some of the queries. What the list lacks or garbles must be read by name."""
    resource = snapshot.discovery.named(alike[0].resource)
    if resource is None:
        return {}
    wanted = {(query.record.namespace, query.record.name): query for query in alike}
    answers = {}

    def decode(record: Json) -> None:
        meta = record.get("metadata") or {}
        if query := wanted.get((meta.get("namespace"), meta.get("name", ""))):
            with suppress(ValueError):
                answers[query.key] = Answer(decode_release(record, resource.kind))

    params = _DEPLOYED | (_HELMS_SECRETS if resource.name == "secrets" else {})
    with suppress(ApiError):
        visit_each(client, resource, _home(snapshot, alike[0]), params, decode)
    return answers


def _home(snapshot: Snapshot, query: HelmRevision) -> str | None:
    return snapshot.options.namespace and query.record.namespace
