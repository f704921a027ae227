"""Lets Flux follow a repository, and reads what it applied."""

import uuid

import yaml

from tests.conformance.merges.cluster import helm_release
from tests.conformance.stage import is_terminating, title

_SOURCES = "source.toolkit.fluxcd.io/v1"
_KUSTOMIZATION = "kustomize.toolkit.fluxcd.io/v1", "Kustomization"
_RELEASE = "helm.toolkit.fluxcd.io/v2", "HelmRelease"
_FETCHED = [(_SOURCES, each) for each in ("GitRepository", "OCIRepository", "HelmChart")]


def _ready(obj):
    conditions = obj.get("status", {}).get("conditions", ())
    return next((each for each in conditions if each["type"] == "Ready"), {})


def _is_at_rest(obj):
    meta, ready = obj["metadata"], _ready(obj)
    asked = meta.get("annotations", {}).get("reconcile.fluxcd.io/requestedAt")
    return (
        not is_terminating(obj)
        and asked == obj.get("status", {}).get("lastHandledReconcileAt")
        and ready.get("observedGeneration") == meta["generation"]
        and ready["status"] != "Unknown"
        and ready["reason"] not in ("Progressing", "DependencyNotReady")
    )


class Flux:
    def __init__(self, cluster, has_releases):
        self._cluster = cluster
        self._installed = [_KUSTOMIZATION, _RELEASE] if has_releases else [_KUSTOMIZATION]

    def follow(self):
        """Does what their intervals would do in time, until that changes nothing."""
        self._reconcile(self._all(_FETCHED[:1]))
        self._reconcile(self._all([_KUSTOMIZATION]))
        before = None
        while before != (before := self._state()):
            self._reconcile(
                each
                for each in self._all(self._installed)
                if _ready(each).get("status") != "True" or "From" in str(each["spec"])
            )

    def refusals(self):
        those = (each for each in self._all(self._installed) if _ready(each)["status"] != "True")
        return {_name(each): _ready(each)["message"] for each in those}

    def applied(self, live):
        sent = self._cluster.applied_by("kustomize-controller")
        found = {}
        for each in self._all(self._installed):
            if each["kind"] == "HelmRelease":
                found[_name(each)] = _released(each, live)
            else:
                entries = each["status"].get("inventory", {}).get("entries", ())
                found[_name(each)] = [sent[_title(entry["id"])] for entry in entries]
        return found

    def _all(self, kinds):
        return [obj for each in kinds for obj in self._cluster.listed(*each)]

    def _state(self):
        return {
            title(each): (each["metadata"]["generation"], _ready(each).get("reason"))
            for each in self._all(self._installed)
        }

    def _reconcile(self, those):
        for each in those:
            request = {"reconcile.fluxcd.io/requestedAt": uuid.uuid4().hex}
            if not is_terminating(each):
                self._cluster.ask(each, {"metadata": {"annotations": request}})
        self._cluster.wait(self._busy)

    def _busy(self):
        charts = {title(each): each for each in self._all(_FETCHED)}
        return [
            f"{title(each)}: {_ready(each)}"
            for each in (*charts.values(), *self._all(self._installed))
            if not _is_at_rest(each) or _lags(each, charts)
        ]


def _lags(obj, charts):
    """A release hears of its chart's new artifact a moment later."""
    if obj["kind"] != "HelmRelease" or _ready(obj)["status"] != "True":
        return False
    chart, status = obj["spec"].get("chartRef"), obj["status"]
    if chart:
        home = chart.get("namespace", obj["metadata"]["namespace"])
        name = f"{chart['kind']} {home}/{chart['name']}"
    else:
        name = f"HelmChart {status['helmChart']}"
    revision = charts[name]["status"]["artifact"]["revision"]
    return revision.partition("@")[0] not in (
        status["lastAttemptedRevision"],
        status["lastAttemptedRevision"].partition("+")[0],
    )


def _name(obj):
    return f"{obj['kind'].lower()}/{obj['metadata']['namespace']}/{obj['metadata']['name']}"


def _title(entry):
    namespace, name, _, kind = entry.split("_")
    return title({"kind": kind, "metadata": {"namespace": namespace, "name": name}})


def _released(obj, live):
    last = obj["status"]["history"][0]
    secret = f"sh.helm.release.v1.{last['name']}.v{last['version']}"
    release = helm_release(live[f"Secret {obj['status']['storageNamespace']}/{secret}"])
    texts = [release["manifest"], *(each["manifest"] for each in release.get("hooks", ()))]
    manifests = [each for text in texts for each in yaml.safe_load_all(text) if each]
    for each in manifests:  # the charts have no cluster-wide templates
        each["metadata"].setdefault("namespace", release["namespace"])
    own = {f"helm.toolkit.fluxcd.io/{key}": obj["metadata"][key] for key in ("name", "namespace")}
    return manifests + [
        {"kind": each["kind"], "metadata": {"name": each["metadata"]["name"]}, "spec": each["spec"]}
        for each in live.values()
        if each["kind"] == "CustomResourceDefinition"
        and own.items() <= each["metadata"].get("labels", {}).items()
    ]
