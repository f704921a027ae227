"""A cluster that is only a list of manifests, for quick tests of the pure layers."""

import re
from datetime import datetime, timedelta, timezone
from uuid import uuid4

from kdoctor.engine.examination import examine
from kdoctor.engine.registry import load_registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.discovery import Discovery
from kdoctor.model.logs.excerpt import excerpt_of
from kdoctor.model.logs.records import errors_in, records_of
from kdoctor.model.logs.subjects import errors_about
from kdoctor.model.migration import Losses, Migration
from kdoctor.model.options import Change, Inquiry, Options
from kdoctor.model.queries import Answer, Digest, Log, Metric, Objects, OpenApi, Replacements
from kdoctor.model.refs import Resource, split_api_version
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.shapes import to_shape
from kdoctor.model.snapshot import Cluster, Snapshot
from tests.lab import objects

NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)
REGISTRY = load_registry()
_ALWAYS_SERVED = [
    objects.pod("a/a"),
    objects.claim("a/a"),
    objects.service("a/a"),
    objects.deployment("a/a"),
    objects.cluster_role("a"),
    objects.manifest("coordination.k8s.io/v1", "Lease", "a/a"),
]


def ago(**duration):
    return (NOW - timedelta(**duration)).isoformat()


def deleted(obj, **duration):
    obj["metadata"]["deletionTimestamp"] = ago(**duration or {"hours": 1})
    return obj


def with_uid(obj):
    obj["metadata"].setdefault("uid", str(uuid4()))
    return obj


def operator(name, *rules, ready=True, **pod_fields):
    """A Deployment in `ops` with a role of its own."""
    deployment = objects.deployment(f"ops/{name}", serviceAccountName=name, **pod_fields)
    deployment["status"] = {"readyReplicas": int(ready)}
    return [deployment, objects.cluster_role(name, *rules), objects.binding(name, f"ops/{name}")]


def _resource(obj):
    group, version = split_api_version(obj["apiVersion"])
    plural = re.sub("s$", "se", obj["kind"].lower()) + "s"
    verbs = ("list", "delete", "patch")
    return Resource(group, plural, obj["kind"], "namespace" in obj["metadata"], (version,), verbs)


class FakeCluster:
    """A source. Namespaces that objects are in exist without being listed.

    A pod may have `logs`: the text by container, and by `CONTAINER previous`.
    """

    def __init__(self, *manifests, forbidden=()):
        homes = {each["metadata"].get("namespace") for each in manifests} - {None}
        homes -= {each["metadata"]["name"] for each in manifests if each["kind"] == "Namespace"}
        implied = [
            objects.namespace(name, spec={"finalizers": ["kubernetes"]}) for name in sorted(homes)
        ]
        self._objects = [(_resource(each).name, with_uid(each)) for each in (*manifests, *implied)]
        self._types = dict.fromkeys(map(_resource, (*manifests, *implied, *_ALWAYS_SERVED)))
        self._forbidden = forbidden

    def open(self, options):
        return Snapshot(
            Cluster("fake", "https://fake", "v1.34.0"),
            NOW,
            Discovery(tuple(self._types)),
            options,
        )

    def fetch(self, snapshot, queries):
        return {query.key: self._answer(query) for query in queries}

    def _answer(self, query):
        if isinstance(query, Migration):
            return Answer(Losses())  # its objects look the same in every version
        if isinstance(query, Digest):
            return Answer(query.of([o for name, o in self._objects if name == query.resource]))
        if isinstance(query, Log):
            return self._log(query)
        if isinstance(query, Metric):
            return Answer([])
        if isinstance(query, Replacements):
            return Answer({})
        if isinstance(query, OpenApi):
            return Answer(reason="not-found", message="there is no server")
        if not isinstance(query, Objects):
            return Answer(DryRunResult("untested", "there is no server"))
        if query.resource in self._forbidden:
            return Answer(reason="forbidden")
        found = (
            to_shape(obj, query.shape)
            for name, obj in self._objects
            if name == query.resource and query.name in (None, obj["metadata"]["name"])
        )
        return Answer([each for each in found if query.selects(each)])

    def _log(self, query):
        pods = (obj for name, obj in self._objects if name == "pods")
        pod = next(each for each in pods if each["metadata"]["uid"] == query.pod.uid)
        if "logs" not in pod or query.resource in self._forbidden:
            return Answer(reason="forbidden")
        name = f"{query.container} previous" if query.previous else query.container
        records = (records_of if query.has_ended else errors_in)(pod["logs"].get(name, ""))
        records = errors_about(records, query.about) if query.about else records
        return Answer(excerpt_of(records, query.has_ended, bool(query.about)))


def options_of(**given):
    """From the fields of `Options` and of its parts, side by side."""
    parts = {
        name: part(**{key: given.pop(key) for key in part.__struct_fields__ if key in given})
        for name, part in (("change", Change), ("inquiry", Inquiry))
    }
    return Options(**given, **parts)


def examined(source, *names, **options):
    exam = examine(source, source.open(options_of(**options)), REGISTRY, names)
    assert not exam.gaps
    return exam


def report(source, *names, **options):
    exam = examined(source, *names, **options)
    return report_on(exam, exam.own(names))
