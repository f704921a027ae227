"""Dry-run the pods that controllers would create in place of running ones.

A template may hold secret values, so it stays here, and only the server's verdict leaves.
"""

import time
from collections import Counter
from collections.abc import Callable

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.dry_runs import try_change
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_named
from kdoctor.kube.webhook_waits import WebhookWaits
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import Answer, Replacement, Replacements
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot

_AT_ONCE = 4
_MOST_FAILURES = 8  # calls that fail, or namespaces that the user may not write to
_FORBIDDEN = DryRunResult("forbidden")  # one for all, since the server's words name the namespace
_OF_AN_ORDINAL = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
)
# The scheduler or admission sets these, and admission refuses a pod that differs from its class.
_SET_LATER = ("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")


def try_replacements(
    client: Client, snapshot: Snapshot, query: Replacements, waits: WebhookWaits
) -> Answer:
    trials = _Trials(client, snapshot, waits, time.monotonic() + query.seconds)
    results = side_by_side(trials.of, query.wanted, concurrency=_AT_ONCE)
    return Answer({e.key: result for e, result in zip(query.wanted, results, strict=True)})


class _Trials:
    """It stops asking once the time is up, or once asking only adds to a webhook's trouble."""

    def __init__(
        self, client: Client, snapshot: Snapshot, waits: WebhookWaits, deadline: float
    ) -> None:
        self._client, self._snapshot, self._waits = client, snapshot, waits
        self._deadline = deadline
        self._closed: set[str | None] = set()  # namespaces in which the user may not create pods
        self._outcomes: Counter[str] = Counter()

    def of(self, wanted: Replacement) -> DryRunResult:
        home, tally = wanted.pod.namespace, self._outcomes
        has_no_right = len(self._closed) >= _MOST_FAILURES and not (
            tally["accepted"] or tally["refused"]
        )
        if has_no_right or home in self._closed:
            return _FORBIDDEN
        if tally["failed"] >= _MOST_FAILURES:
            return DryRunResult("untested", "earlier dry runs failed, or a webhook did not answer")
        if time.monotonic() > self._deadline:
            return DryRunResult("untested", "the time for dry runs was up")
        result, has_failed = self._tried(wanted)
        tally.update([result.outcome, "failed"] if has_failed else [result.outcome])
        if result.outcome == "forbidden":
            self._closed.add(home)
            return _FORBIDDEN
        return result

    def _tried(self, wanted: Replacement) -> tuple[DryRunResult, bool]:
        try:
            body = _new_pod(self._read, wanted)
        except ApiError as error:
            outcome = DryRunResult("untested", f"its template cannot be read: {error.reason}")
            return outcome, error.reason != "forbidden"
        pods = self._snapshot.discovery.named("pods")
        if not (body and pods):
            return DryRunResult("untested", "it has gone meanwhile"), False
        answer = try_change(self._client, pods, Write("create", wanted.pod, body), self._waits)
        result: DryRunResult = answer.value or DryRunResult("untested", answer.message)
        if result.refusal.has("exists"):  # admission comes first
            return DryRunResult("accepted"), False
        is_unanswered = result.outcome == "untested" and not result.refusal.has("no-dry-run")
        return result, is_unanswered or result.overran or result.refusal.by == "failed-call"

    def _read(self, ref: ObjectRef) -> Json | None:
        resource = self._snapshot.discovery.of(ref)
        if resource is None or self._snapshot.excludes(resource.name):
            raise ApiError("forbidden", "it is excluded")
        return read_named(self._client, resource, ref.namespace, [ref.name]).get(ref.name)


def _new_pod(read: Callable[[ObjectRef], Json | None], wanted: Replacement) -> Json | None:
    if wanted.template is None:
        return _copy(old) if (old := read(wanted.pod)) else None
    if not (owner := read(wanted.template)):
        return None
    template, name = owner["spec"]["template"], owner["metadata"]["name"]
    # Without blockOwnerDeletion, which would take a right that only the controller has.
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": owner["metadata"]["uid"], "controller": True}
    meta = _inherited(template) | {"generateName": f"{name}-", "ownerReferences": [reference]}
    pod = _pod(meta | {"namespace": wanted.pod.namespace}, template["spec"])
    if owner["kind"] != "StatefulSet":
        return pod
    return _with_identity(pod, owner, old) if (old := read(wanted.pod)) else None


def _with_identity(pod: Json, owner: Json, old: Json) -> Json:
    """A StatefulSet's pod has the name and the claims of the one that it replaces."""
    name, labels = old["metadata"]["name"], old["metadata"].get("labels", {})
    own = {key: labels[key] for key in _OF_AN_ORDINAL if key in labels}
    meta = pod["metadata"] | {"name": name, "labels": pod["metadata"].get("labels", {}) | own}
    claimed = [each["metadata"]["name"] for each in owner["spec"].get("volumeClaimTemplates") or ()]
    volumes = [{"name": e, "persistentVolumeClaim": {"claimName": f"{e}-{name}"}} for e in claimed]
    volumes += [each for each in pod["spec"].get("volumes") or () if each["name"] not in claimed]
    identity = {"hostname": name, "subdomain": owner["spec"].get("serviceName", "")}
    return _pod(meta, pod["spec"] | identity | {"volumes": volumes})


def _copy(old: Json) -> Json:
    meta = old["metadata"]
    owners = [each | {"blockOwnerDeletion": None} for each in meta.get("ownerReferences", ())]
    own = {"name": meta["name"], "namespace": meta["namespace"], "ownerReferences": owners}
    spec = {key: value for key, value in old["spec"].items() if key not in _SET_LATER}
    return _pod(_inherited(old) | own, spec)


def _inherited(source: Json) -> Json:
    meta = source.get("metadata") or {}
    return {key: meta[key] for key in ("labels", "annotations", "finalizers") if meta.get(key)}


def _pod(metadata: Json, spec: Json) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
