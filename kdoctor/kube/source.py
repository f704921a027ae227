"""Answer queries from a live cluster."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from kdoctor.kube.client import Client, decoder
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.crds import list_crds
from kdoctor.kube.discovery import discover, is_withdrawn
from kdoctor.kube.dry_runs import try_change, try_serving
from kdoctor.kube.errors import ApiError
from kdoctor.kube.helm_records import deployed_releases, read_record, wanted_releases
from kdoctor.kube.lists import list_objects, visit_each
from kdoctor.kube.logs import LogReader
from kdoctor.kube.objects import cluster_uid, name_selector
from kdoctor.kube.published import read_metric, read_openapi
from kdoctor.kube.quoting import list_redacted
from kdoctor.kube.replacements import try_replacements
from kdoctor.kube.secret_reader import SecretReader
from kdoctor.kube.shared_lists import answer_together, by_list
from kdoctor.kube.versions import losses_in
from kdoctor.kube.webhook_waits import WebhookWaits
from kdoctor.model.errors import KdoctorError, UnreachableError
from kdoctor.model.migration import Migration
from kdoctor.model.operations import Json
from kdoctor.model.options import Options
from kdoctor.model.queries import (
    WITHDRAWN,
    Answer,
    Digest,
    DryRun,
    Fetch,
    HelmRevision,
    Log,
    Metric,
    Objects,
    OpenApi,
    Probe,
    RecordDigest,
    Replacements,
)
from kdoctor.model.redaction import hiding
from kdoctor.model.refs import Resource
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.rehearsal import Rehearsal
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Cluster, Snapshot
from kdoctor.model.source import Progress
from kdoctor.resources.crds import CRDS

_PAGE = {"limit": 100}
_OfOneType = Objects[Any] | Digest | HelmRevision | RecordDigest


class _Version(Shape, frozen=True):
    git_version: str


def secrets_in(options: Options) -> SecretValues:
    return SecretValues([manifest.body for manifest in options.change.manifests])


class LiveCluster:
    _waits: WebhookWaits  # for the snapshot that was opened last, since webhooks come and go
    _logs: LogReader

    def __init__(self, client: Client, progress: Progress, with_uid: bool = True) -> None:
        self.client = client
        self._with_uid = with_uid
        self._progress = progress

    def open(self, options: Options) -> Snapshot:
        login = self.client.login
        self._progress("Connecting", 0, 1)
        try:
            version = self.client.get("/version", decoder(_Version)).git_version
            with hiding(secrets_in(options)):
                discovery = discover(self.client)
        except ApiError as error:
            for_good = error.reason == "login" or error.http_status in (401, 403)
            raise (KdoctorError if for_good else UnreachableError)(self._why_not(error)) from None
        finally:
            self._progress("Connecting", 1, 1)
        cluster = Cluster(login.context, login.server, version)
        now, tick = self.client.now, time.monotonic()
        snapshot = Snapshot(cluster, now, discovery, options, login.namespace, opened_at=tick)
        if self._with_uid and not snapshot.excludes("namespaces"):
            cluster = replace(cluster, uid=cluster_uid(self.client))
            snapshot = dataclasses.replace(snapshot, cluster=cluster)
        self._waits = WebhookWaits(self.client, snapshot)
        self.client.secrets_of = SecretReader(self.client, snapshot).referred_by
        self._logs = LogReader(self.client, snapshot)
        return snapshot

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        with hiding(secrets_in(snapshot.options)):
            listed = wanted_releases(self.client, snapshot, queries)
            rest = by_list(snapshot.discovery, [e for e in queries if e.key not in listed])
            parts = side_by_side(
                partial(self._answers, snapshot),
                rest,
                lambda done: self._progress("Reading the cluster", done, len(rest)),
            )
        return listed | {key: answer for part in parts for key, answer in part.items()}

    def _answers(self, snapshot: Snapshot, group: Sequence[Fetch]) -> dict[str, Answer]:
        """Releases follow at once, so that they are unpacked while other lists are on their way."""
        if len(group) > 1:
            return answer_together(group, partial(self._answer, snapshot))
        [query] = group
        answers = {query.key: (answer := self._answer(snapshot, query))}
        if isinstance(query, Objects) and query.with_releases:
            answers |= deployed_releases(self.client, snapshot, query, answer.value or ())
        return answers

    def _answer(self, snapshot: Snapshot, query: Fetch) -> Answer:
        if isinstance(query, DryRun):
            resource = snapshot.discovery.of(query.change.target)
            if resource is None:
                return Answer(DryRunResult("untested", "the type is not served"))
            return try_change(self.client, resource, query.change, self._waits)
        if isinstance(query, Replacements):
            return try_replacements(self.client, snapshot, query, self._waits)
        if isinstance(query, Rehearsal):
            return Answer(reason="unknown", message="it takes --rehearse")
        if isinstance(query, Log):
            return self._logs.answer(query)
        if isinstance(query, Probe):
            return try_serving(self.client, query)
        try:
            if isinstance(query, Metric):
                return Answer(read_metric(self.client, query))
            if isinstance(query, OpenApi):
                return Answer(read_openapi(self.client, query))
        except ApiError as error:
            return Answer(reason=error.reason, message=error.message)
        return self._about_objects(snapshot, query)

    def _about_objects(self, snapshot: Snapshot, query: _OfOneType) -> Answer:
        discovery = snapshot.discovery
        resource = discovery.named(query.resource)
        if resource is None:
            failure = discovery.group_failure(query.resource.partition(".")[2])
            return Answer(reason="discovery", message=failure) if failure else Answer()
        try:
            return Answer(self._read(snapshot, resource, query))
        except ApiError as error:
            if error.http_status == 404 and is_withdrawn(self.client, resource):
                return WITHDRAWN
            return Answer(reason=error.reason, message=error.message, refusal=error.refusal)

    def _read(self, snapshot: Snapshot, resource: Resource, query: _OfOneType) -> Any:
        if isinstance(query, Objects):
            if dataclasses.replace(query, optional="") == CRDS:
                return list_crds(self.client, snapshot, resource)
            return list_redacted(self.client, snapshot, resource, query)
        if isinstance(query, Migration):
            return losses_in(self.client, resource, query)
        if isinstance(query, Digest):
            return _digested(self.client, resource, query)
        return read_record(self.client, resource, query)

    def _why_not(self, error: ApiError) -> str:
        login = self.client.login
        where = f"{login.server} (context {login.context})"
        if error.reason == "login":
            return error.message
        if error.http_status == 401:
            return f"The server {where} rejected your credentials; log in again."
        if error.http_status == 403:
            return f"The server {where} rejected your credentials: {error.message}."
        if error.http_status == 0 and error.reason != "damaged":
            return f"Cannot reach the server {where}: {error.message}."
        return f"The server {where} does not answer as a Kubernetes API: {error.message}."


def _digested(client: Client, resource: Resource, query: Digest) -> Any:
    if query.only:  # by a list, since the role for `check` may not `get`
        if resource.name == "secrets" and not query.reads_secrets:
            raise ApiError("refused", "checks may read only the metadata of Secrets")
        found: list[Json] = []
        params = {"fieldSelector": name_selector(query.only)}
        visit_each(client, resource.at(query.version), query.namespace, params, found.append)
        return query.of(found)
    if query.one_at_a_time:
        merged: Json = {}
        visit_each(client, resource, query.namespace, _PAGE, lambda o: merged.update(query.of([o])))
        return merged
    whole: Objects[Any] = Objects(resource.name, dict, query.namespace, version=query.version)
    return query.of(list_objects(client, resource, whole))
