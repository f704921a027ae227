"""Dry runs that make the API server call a webhook, since kdoctor never dials one itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from kdoctor.checks.webhooks.probe_objects import empty_object, format_1_object, realistic_object
from kdoctor.facts.admission.backends import webhook_fault
from kdoctor.facts.admission.matching import (
    PROBE_NAME,
    AdmissionWebhook,
    admitted_types,
    may_call,
    selects,
)
from kdoctor.facts.admission.refusals import (
    blamed_webhooks,
    has_answered,
    is_failed_call,
    timed_out,
)
from kdoctor.model.findings import Blocker
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import Resource, minor_of
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.shapes import Entry, LabelSelector, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.sweep import listing
from kdoctor.resources.webhooks import Verb

_MOST_TYPES = 3
_MOST_PROBES = 4
_PLAIN_TYPES = ("configmaps", "namespaces", "pods")  # tried first where a rule has wildcards
_PATCHABLE_SUBRESOURCES = ("status", "scale", "ephemeralcontainers", "resize")
_UNDELETABLE_NAMESPACES = ("default", "kube-public", "kube-system")


def probes(snapshot: Snapshot, hook: AdmissionWebhook) -> list[DryRun]:
    """One probe after another, until one settles it or none is left."""
    webhook = hook.webhook
    if webhook_fault(snapshot, webhook.client_config):
        return []
    if not (webhook.fails_closed and webhook.allows_dry_runs):  # no dry run would show a failure
        return []
    made: list[DryRun] = []
    in_the_way: list[AdmissionWebhook] = []
    for query in _candidates(snapshot, hook):
        if any(may_call(snapshot, other, query) for other in in_the_way):
            continue
        if not snapshot.asked(query) and [hook] in _timed_out(snapshot):
            break
        made.append(query)
        if snapshot.answer(query).reason == "offline":
            made += _format_1_probe(snapshot, hook)
            snapshot.need(*made)
        trial, failed = snapshot.trial(query), blamed_webhooks(snapshot, query)
        if (
            len(made) == _MOST_PROBES
            or trial.outcome not in ("accepted", "refused")
            or has_answered(snapshot, hook, query)
            or (hook in failed and (timed_out(trial) or not is_empty_probe_object(snapshot, query)))
        ):
            break
        in_the_way += [other for other in failed if other != hook]
    return made


@derived
def _timed_out(snapshot: Snapshot) -> list[list[AdmissionWebhook]]:
    """The candidates for each dry run that a webhook kept waiting. Once is enough."""
    trials = ((query, snapshot.trial(query)) for query in snapshot.dry_runs)
    return [
        blamed_webhooks(snapshot, q)
        for q, trial in trials
        if timed_out(trial) and not trial.overran
    ]


def is_empty_probe_object(snapshot: Snapshot, query: DryRun) -> bool:
    """Whether it creates a made-up object that lacks what real ones have."""
    target = query.change.target
    resource = snapshot.discovery.of(target)
    return target.name == PROBE_NAME and not (resource and realistic_object(resource, {}, None))


def _candidates(snapshot: Snapshot, hook: AdmissionWebhook) -> Iterator[DryRun]:
    """Requests that meet its rules and selectors, the most telling first."""
    yield from _on_live_objects(snapshot, hook, "UPDATE")
    created, minor = _covered(snapshot, hook, "CREATE"), minor_of(snapshot.cluster.version)
    unknown = [each for each in created if not realistic_object(each, {}, minor)]
    for place in (0, -1):  # one namespace may turn it away, by a quota for instance
        for resource in [each for each in created if each not in unknown][:_MOST_TYPES]:
            entries = _places(snapshot, hook, resource)
            if len(entries) > -place:
                entry = entries[place]
                body = realistic_object(resource, entry.metadata.labels, minor)
                yield DryRun(Write("create", entry.ref, body))
    yield from _on_live_objects(snapshot, hook, "DELETE")
    named = {name.partition("/")[2] for rule in hook.webhook.rules for name in rule.resources}
    for part in (each for each in _PATCHABLE_SUBRESOURCES if each in named):
        yield from _on_live_objects(snapshot, hook, "UPDATE", part)
    for resource in unknown:
        for entry in _places(snapshot, hook, resource)[:1]:
            empty = empty_object(resource, entry.metadata.labels)
            yield (probe := DryRun(Write("create", entry.ref, empty)))
            # It may need a spec.
            if snapshot.asked(probe) and hook in blamed_webhooks(snapshot, probe):
                yield DryRun(Write("create", entry.ref, empty | {"spec": {}}))


@derived
def _covered(
    snapshot: Snapshot, hook: AdmissionWebhook, verb: Verb, subresource: str = ""
) -> list[Resource]:
    types = (each for each in admitted_types(snapshot) if each.honours_dry_run)
    return sorted(
        (r for r in types if "list" in r.verbs and hook.webhook.covers(r, verb, subresource)),
        key=lambda resource: (resource.name not in _PLAIN_TYPES, resource.name),
    )


def _on_live_objects(
    snapshot: Snapshot, hook: AdmissionWebhook, verb: Verb, part: str = ""
) -> Iterator[DryRun]:
    """An empty patch, or a deletion, of one object of each type. A denial might quote a Secret."""
    types = [each for each in _covered(snapshot, hook, verb, part) if each.name != "secrets"]
    for resource in types[:_MOST_TYPES]:
        for item in snapshot.objects(listing(snapshot, resource, snapshot.options.namespace)):
            entry = Entry(resource, item.metadata)
            if selects(snapshot, hook.webhook, entry) and (verb == "UPDATE" or _deletable(entry)):
                yield DryRun(
                    Write("merge-patch" if verb == "UPDATE" else "delete", entry.ref, {}, part)
                )
                break


def _deletable(entry: Entry) -> bool:
    """Whether a request to delete it gets as far as the webhooks."""
    protected = entry.ref.is_namespace and entry.metadata.name in _UNDELETABLE_NAMESPACES
    return not (protected or entry.metadata.deletion_timestamp)


def _places(snapshot: Snapshot, hook: AdmissionWebhook, resource: Resource) -> list[Entry]:
    """Where a new object would be selected."""
    labels = _labels_for(hook.webhook.object_selector)
    if resource.name == "namespaces":
        labels |= _labels_for(hook.webhook.namespace_selector)
    active = [ns.name for ns in snapshot.objects(NAMESPACES) if not ns.metadata.deletion_timestamp]
    entries = (
        Entry(resource, Metadata(name=PROBE_NAME, namespace=namespace, labels=labels))
        for namespace in (active if resource.namespaced else [None])
    )
    return [entry for entry in entries if selects(snapshot, hook.webhook, entry)]


def _labels_for(selector: LabelSelector) -> dict[str, str]:
    required = {
        each.key: each.values[0] if each.values else "true"
        for each in selector.match_expressions
        if each.operator in ("In", "Exists")
    }
    return required | selector.match_labels


def _format_1_probe(snapshot: Snapshot, hook: AdmissionWebhook) -> Iterator[DryRun]:
    """The one creation that an older snapshot may hold the answer to."""
    for resource in _covered(snapshot, hook, "CREATE"):
        for entry in _places(snapshot, hook, resource):
            body = format_1_object(resource, hook.webhook.object_selector.match_labels)
            yield DryRun(Write("create", entry.ref, body))
            return


@dataclass(frozen=True)
class FailedCall:
    query: DryRun
    trial: DryRunResult
    candidates: list[AdmissionWebhook]  # several, if the evidence does not tell them apart


def is_proven(snapshot: Snapshot, hook: AdmissionWebhook) -> bool:
    """Whether it answered a probe."""
    return any(has_answered(snapshot, hook, probe) for probe in probes(snapshot, hook))


@derived
def failed_calls(snapshot: Snapshot) -> list[FailedCall]:
    """One for each set of candidates."""
    calls: dict[tuple[Blocker, ...], FailedCall] = {}
    for query in snapshot.dry_runs:
        if not is_failed_call(trial := snapshot.trial(query)):
            continue
        possible = blamed_webhooks(snapshot, query)
        if is_empty_probe_object(snapshot, query):
            # A healthy webhook may choke on that, or patch a field that it lacks.
            if trial.has_bad_patch:
                continue
            if possible and all(is_proven(snapshot, hook) for hook in possible):
                continue
        if len(possible) > 1:
            possible = [hook for hook in possible if not is_proven(snapshot, hook)] or possible
        key = tuple(hook.blocker for hook in possible)
        calls.setdefault(key, FailedCall(query, trial, possible))
    return list(calls.values())
