"""A dry run that makes the API server call a webhook, since kdoctor never dials one itself."""

import re
from collections.abc import Iterator

from kdoctor.evidence.admission import Hook, selects
from kdoctor.evidence.namespaces import NAMESPACES
from kdoctor.evidence.refusals import left_unanswered
from kdoctor.evidence.sweep import listing
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import DryRun, Query, Trial
from kdoctor.model.refs import Resource, join_api_version
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot

_NAME = "kdoctor-dry-run"
_MOST_TYPES = 3
_PLAIN_TYPES = ("configmaps", "namespaces", "pods")  # tried first where a rule has wildcards
_NOT_REACHED = re.compile(r"dial |x509:|tls:|deadline exceeded|[Tt]imeout|no endpoints|not find")
_POD_SPEC = {"containers": [{"name": _NAME, "image": _NAME}]}


def probe_queries(snapshot: Snapshot, hook: Hook) -> Iterator[Query]:
    """An empty patch of an object that it intercepts, or else the creation of an empty one."""
    covered = [
        resource
        for resource in snapshot.discovery.resources
        if resource.honours_dry_run and "list" in resource.verbs and hook.webhook.covers(resource)
    ]
    covered.sort(key=lambda resource: (resource.name not in _PLAIN_TYPES, resource.name))
    updated = [each for each in covered if hook.webhook.covers(each, "UPDATE")]
    for resource in [each for each in updated if each.name != "secrets"][:_MOST_TYPES]:
        query = listing(snapshot, resource, snapshot.options.namespace)
        if not snapshot.asked(query):
            yield query
            return
        for item in snapshot.objects(query):
            if selects(snapshot, hook.webhook, entry := Entry(resource, item.metadata)):
                yield DryRun(Write("merge-patch", entry.ref, {}))
                return
    for resource in covered:
        if hook.webhook.covers(resource, "CREATE") and (write := _create(snapshot, hook, resource)):
            yield DryRun(write)
            return


def failed_call(snapshot: Snapshot, hook: Hook) -> Trial | None:
    """Any check's dry run that shows the webhook to be dead."""
    for query in snapshot.queries:
        if isinstance(query, DryRun) and left_unanswered(hook, trial := snapshot.trial(query)):
            made_up = query.change.target.name == _NAME  # a healthy webhook may choke on that
            if not made_up or _NOT_REACHED.search(trial.message):
                return trial
    return None


def is_unproven(snapshot: Snapshot, hook: Hook) -> bool:
    """Whether there was no probe, or it was turned away before it got to the webhook."""
    probes = (query for query in probe_queries(snapshot, hook) if isinstance(query, DryRun))
    return all(
        trial.outcome == "refused" and f'webhook "{hook.webhook.name}" denied' not in trial.message
        for trial in map(snapshot.trial, probes)
    )


def _create(snapshot: Snapshot, hook: Hook, resource: Resource) -> Write | None:
    labels = hook.webhook.object_selector.match_labels
    active = [ns.name for ns in snapshot.objects(NAMESPACES) if not ns.metadata.deletion_timestamp]
    for namespace in active if resource.namespaced else [None]:
        entry = Entry(resource, Metadata(name=_NAME, namespace=namespace, labels=labels))
        if selects(snapshot, hook.webhook, entry):
            body: Json = {
                "apiVersion": join_api_version(resource.group, resource.versions[0]),
                "kind": resource.kind,
                "metadata": {"name": _NAME, "labels": labels},
            }
            spec = {"spec": _POD_SPEC} if resource.name == "pods" else {}
            return Write("create", entry.ref, body | spec)
    return None
