"""Runs one case. This is the only file here that knows kdoctor's internals."""

from dataclasses import replace
from datetime import timedelta

import msgspec

from kdoctor.checks import BUILT_IN
from kdoctor.engine.examination import examine
from kdoctor.model.chart import Chart, HelmCommand
from kdoctor.model.discovery import Discovery
from kdoctor.model.manifest import Manifest
from kdoctor.model.preflight import Deleting, Deployment, Preflight
from kdoctor.model.queries import (
    Answer,
    DryRun,
    HelmRevision,
    KnownKeys,
    Metric,
    Objects,
    Probe,
    RecordDigest,
    Replacements,
)
from kdoctor.model.refs import Location, ObjectRef, Resource, split_api_version
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.rehearsal import Rehearsal, Rehearsed, Replayed
from kdoctor.model.release import Release, ReleaseObject
from kdoctor.model.snapshot import Cluster
from kdoctor.tools import kubectl
from kdoctor.tools.kubectl import draining
from tests.cases.objects import NOW, manifests
from tests.lab import fake_cluster
from tests.lab.deployers import kustomization

CODES = {check.name: set(check.codes) for check in BUILT_IN}
_IN_EVERY_CLUSTER = {"ConfigMap default/kube-root-ca.crt": None}
_CRDS = Resource(
    "apiextensions.k8s.io",
    "customresourcedefinitions",
    "CustomResourceDefinition",
    namespaced=False,
    versions=("v1",),
    verbs=("list", "delete", "patch"),
)


def findings(check, case, after_all_checks=False):
    """The check's own findings, each with its `code`, `severity`, `object` and `details`."""
    source = _CaseCluster(case)
    snapshot = source.open(_options(case, source))
    if after_all_checks:
        snapshot = examine(source, snapshot, fake_cluster.REGISTRY, []).snapshot
    exam = examine(source, snapshot, fake_cluster.REGISTRY, [check])
    own = exam.own([check])
    assert not exam.gaps or any(each.code == "target-beyond-table" for each in own), exam.gaps
    return [
        {
            "code": each.code,
            "severity": each.severity,
            "object": str(each.object),
            "details": each.details,
        }
        for each in own
    ]


def _options(case, source):
    flags = dict(case.get("flags", {}))
    subject, target = flags.pop("why", None), flags.pop("target-version", None)
    template, deleting = case.get("template"), flags.pop("deleting", None)
    options = fake_cluster.options_of(
        require_crds=tuple(flags.pop("require-crd", ())),
        require_apis=tuple(flags.pop("require-api", ())),
        replaces=tuple(flags.pop("replaces", ())),
        rehearse="rehearsed" in case,
        applier=flags.pop("applier", None),
        command=_helm_command(case.get("helm")),
        preflight=_preflight(deleting, flags.pop("drain", None)),
        deployments=_deployments(flags.pop("unset", None)),
        uninstall=flags.pop("uninstall", None),
        target_minor=target and int(target.partition(".")[2]),
        subject=subject and source.refs[subject],
        try_repairs=bool(subject),
        manifests=tuple(
            Manifest(body, Location("case.yaml", line, template))
            for line, body in enumerate(manifests(case.get("manifests", {})), 1)
        ),
    )
    assert not flags, f"unknown flags: {flags}"
    return options


def _preflight(deleting, drain):
    if drain:
        return draining.drain(kubectl.read(["kubectl", "drain", *drain.split()])).preflight
    return Preflight(deleting=msgspec.convert(deleting, Deleting)) if deleting else None


def _deployments(unset):
    own = Manifest(kustomization(), Location("case.yaml", 1))
    return {"kustomization/ops/acme": Deployment(own, unset=tuple(unset))} if unset else {}


def _helm_command(told):
    if not told:
        return None
    keys = {tuple(each.split(".")): tuple(each.split(".")) for each in told.get("unknown", ())}
    chart = Chart(
        name="acme", version="2.0.0", kube_version=told.get("kubeVersion", ""), unknown_keys=keys
    )
    release = {"release": "acme", "namespace": "ops", "major": 4, "chart_words": ("./acme",)}
    return HelmCommand(action=told["action"], set_keys=tuple(keys), chart=chart, **release)


def _ref(obj):
    group, meta = split_api_version(obj["apiVersion"])[0], obj["metadata"]
    return ObjectRef(group, obj["kind"], meta.get("namespace"), meta["name"], meta.get("uid"))


class _CaseCluster(fake_cluster.FakeCluster):
    def __init__(self, case):
        self._case = case
        there = list(
            map(fake_cluster.with_uid, manifests(_IN_EVERY_CLUSTER | case.get("cluster", {})))
        )
        self.refs = {str(ref): ref for ref in map(_ref, there)}
        super().__init__(*there)

    def open(self, options):
        snapshot = super().open(options)
        served = {each.name: each for each in (*snapshot.discovery.resources, _CRDS)}
        failed = dict.fromkeys(self._case.get("failing", ()), "its discovery is stale")
        return replace(
            snapshot,
            cluster=Cluster("case", "https://case", self._case.get("server", "v1.34.0")),
            now=NOW,
            discovery=Discovery(tuple(served.values()), failed),
        )

    def _answer(self, query):
        if isinstance(query, HelmRevision):
            return Answer(self._release(query.record))
        if isinstance(query, Metric):
            return Answer(self._case.get("called", []))
        if isinstance(query, Rehearsal):
            said = self._case["rehearsed"].items()
            objects = [
                Replayed(each["origin"], self._refs(name), "v1", **each["says"])
                for name, each in said
            ]
            return Answer(Rehearsed(query.minor, objects))
        if isinstance(query, KnownKeys):
            known = self._fields(query.revision.record).get("knows", ())
            return Answer([n for n, key in enumerate(query.keys) if ".".join(key) in known])
        if isinstance(query, RecordDigest):
            shipped = manifests(self._fields(query.revision.record).get("crds", {}))
            return Answer(query.of(shipped))
        if isinstance(query, DryRun):
            return Answer(self._trial(str(query.change.target)))
        if isinstance(query, Replacements):
            return Answer({each.key: self._trial(each.key) for each in query.wanted})
        if isinstance(query, Probe):
            return Answer(self._trial(query.api_version))
        answer = super()._answer(query)
        if isinstance(query, Objects) and query.resource == "namespaces":
            forced = self._case.get("forced", ())
            return Answer([each for each in answer.value if each.name not in forced])
        return answer

    def _trial(self, subject):
        if said := self._case.get("warned", {}).get(subject):
            return DryRunResult("accepted", warnings=(said,))
        if subject not in self._case.get("refused", {}):
            return DryRunResult("accepted")
        status, message = self._case["refused"][subject]
        lacks_the_right = "is forbidden: User" in message
        return DryRunResult("forbidden" if lacks_the_right else "refused", message, status)

    def _refs(self, name):
        return _ref(manifests({name: None})[0])

    def _fields(self, record):
        return self._case["cluster"][f"Release {record.namespace}/{record.name.split('.')[4]}"]

    def _release(self, record):
        name, fields = record.name.split(".")[4], self._fields(record)
        held = [
            ReleaseObject(each["apiVersion"], ref.kind, ref.name, ref.namespace)
            for each in manifests(fields["objects"])
            for ref in [_ref(each)]
        ]
        held += [
            ReleaseObject(each["apiVersion"], each["kind"], _ref(each).name, None, True, True)
            for each in manifests(fields.get("crds", {}))
        ]
        return Release(
            name=name,
            namespace=record.namespace,
            revision=1,
            status=fields.get("status", "deployed"),
            chart=f"{name}-1.0.0",
            app_version=fields.get("appVersion", ""),
            kube_version=fields.get("kubeVersion", ""),
            changed=NOW - timedelta(seconds=fields.get("changed", 86400)),
            objects=tuple(held),
        )
