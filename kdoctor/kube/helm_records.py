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
from kdoctor.model.operations import Json
from kdoctor.model.queries import Answer, HelmRevision, Objects, RecordDigest
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject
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


def list_releases(
    client: Client, snapshot: Snapshot, query: Objects[Any], records: Sequence[KubeObject]
) -> dict[str, Answer]:
    """The answers for the deployed ones among `records`, if they are many.

    What the list lacks or garbles is left to be read by name.
    """
    resource = snapshot.discovery.named(query.resource)
    if resource is None:
        return {}
    wanted = {
        (each.metadata.namespace, each.name): HelmRevision(each.ref("", resource.kind))
        for each in records
        if each.metadata.labels.get("status") == "deployed"
    }
    answers = {}

    def decode(record: Json) -> None:
        meta = record.get("metadata") or {}
        if revision := wanted.get((meta.get("namespace"), meta.get("name", ""))):
            with suppress(ValueError):
                answers[revision.key] = Answer(decode_release(record, resource.kind))

    if len(wanted) >= WORTH_A_LIST:
        params = _DEPLOYED | (_HELMS_SECRETS if resource.name == "secrets" else {})
        with suppress(ApiError):
            visit_each(client, resource, query.namespace, params, decode)
    return answers
