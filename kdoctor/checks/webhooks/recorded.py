"""What the cluster has recorded about a webhook that no dry run has reached.

A failure counts until something shows that the webhook has answered since.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from kdoctor.checks.webhooks.counters import COUNTERS, Calls, calls_just_now, calls_so_far
from kdoctor.facts.admission.backends import Backend, failed_call
from kdoctor.facts.admission.matching import AdmissionWebhook, admitted_types, selects
from kdoctor.facts.admission.records import (
    IN_STATUS,
    Record,
    has_made_a_pod_since,
    in_statuses,
    last_written,
    recorded_refusals,
    victims,
)
from kdoctor.model.findings import Untested
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Resource
from kdoctor.model.refusal import Refusal
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, paired, where
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.endpoints import slices_of
from kdoctor.resources.failures import RECORDS, FailingStatus, warning_events
from kdoctor.resources.sweep import metadata_of

_RECENT = timedelta(hours=1)
_SAME_ATTEMPT = timedelta(seconds=10)
_MOST_TYPES = 20
_MOST_OBJECTS = 500  # of a custom type, to be read whole


@dataclass(frozen=True)
class Recorded:
    fault: Backend
    is_current: bool = True  # otherwise nothing says when it last failed


def recorded_fault(snapshot: Snapshot, hook: AdmissionWebhook) -> Recorded | Untested | None:
    snapshot.need(COUNTERS, warning_events(snapshot.options.namespace))
    records = [each for each in recorded_refusals(snapshot) if _names(each.failure.refusal, hook)]
    total = calls_so_far(snapshot, hook)
    if not (records or total.failed):
        return None
    lately = calls_just_now(snapshot, hook)
    if lately.answered > lately.failed:
        return None
    pods = snapshot.discovery.named("pods")
    is_for_pods = pods is not None and hook.webhook.covers(pods, "CREATE")
    proof = _last_admission(snapshot, hook)
    records = _unrefuted(snapshot, hook, records, proof)
    if not records and total.failed:
        records = _unrefuted(snapshot, hook, _in_custom_statuses(snapshot, proof), proof)
        # A status may keep a failure for good, and only new pods can be relied on to refute it.
        if total.answered and not is_for_pods:
            records = [each for each in records if snapshot.age(each.at) < _RECENT]
    changed = _last_change(snapshot, hook)
    if lately.failed or (records and not (changed and changed > records[0].at)):
        return Recorded(_fault(snapshot, records, total, lately))
    if records:
        return _may_be_mended(hook, records[0].told(snapshot))
    # A counter does not say when. But pods are created often, so an old failure is soon refuted.
    if total.answered or not (total.failed and is_for_pods):
        return None
    if proof and not (total.started and proof < total.started):
        return None
    if changed != hook.metadata.creation_timestamp:
        return _may_be_mended(hook, "the server's metrics")
    return Recorded(_fault(snapshot, [], total, lately), is_current=False)


def _names(refusal: Refusal, hook: AdmissionWebhook) -> bool:
    if (refusal.by, refusal.name) != ("failed-call", hook.webhook.name):
        return False
    service = hook.webhook.client_config.service
    if service is None:
        return not refusal.host.endswith(".svc")
    return refusal.host in ("", service.host)


def _unrefuted(
    snapshot: Snapshot, hook: AdmissionWebhook, records: list[Record], proof: datetime | None
) -> list[Record]:
    own = [each for each in records if _names(each.failure.refusal, hook)]
    later = [each for each in own if not (proof and proof > each.at)]
    left = [e for e in later if not (e.is_of_a_pod and has_made_a_pod_since(snapshot, e))]
    left = where(lambda each: not _has_recovered(snapshot, each), left)
    return sorted(left, key=lambda each: each.at, reverse=True)


def _has_recovered(snapshot: Snapshot, record: Record) -> bool:
    """A custom object that has rewritten its status since, with no refusal in it, got through."""
    ref, resource = record.about, snapshot.discovery.of(record.about)
    if resource is None or resource.built_in or record.source == IN_STATUS:
        return False
    query = Objects(resource.name, FailingStatus, ref.namespace, ref.name, optional=RECORDS)
    for each in snapshot.objects(query):
        written = last_written(each.metadata, "status")
        if written and written > record.at + _SAME_ATTEMPT and not each.failures:
            return True
    return False


def _last_admission(snapshot: Snapshot, hook: AdmissionWebhook) -> datetime | None:
    """When an object was last created that the webhook must have let through."""
    webhook, registered = hook.webhook, hook.metadata.creation_timestamp
    if webhook.match_conditions:  # only the server knows whether they were met
        return None
    types = [each for each in admitted_types(snapshot) if webhook.covers(each, "CREATE")]
    types = [each for each in types if "list" in each.verbs and each.plural != "events"]
    types.sort(key=lambda each: each.name != "pods")

    def created(resource: Resource) -> Iterator[datetime]:
        for meta in metadata_of(snapshot, resource.name, RECORDS):
            time = meta.creation_timestamp
            is_later = time and not (registered and time <= registered)
            if time and is_later and selects(snapshot, webhook, Entry(resource, meta)):
                yield time

    return max(all_of(map(created, types[:_MOST_TYPES])), default=None)


def _in_custom_statuses(snapshot: Snapshot, since: datetime | None) -> list[Record]:
    """An operator may tell of a refusal nowhere else. Only types that were written to are read."""
    snapshot.need(replace(CRDS, optional=RECORDS))
    custom = [each for each in snapshot.discovery.resources if each.custom and "list" in each.verbs]
    written = [
        (latest, resource.name)
        for resource, objects in paired(lambda e: metadata_of(snapshot, e.name, RECORDS), custom)
        if len(objects) <= _MOST_OBJECTS
        if (latest := max(filter(None, (last_written(e, "status") for e in objects)), default=None))
        if not (since and latest < since)
    ]
    queries = [
        Objects(name, FailingStatus, snapshot.options.namespace, optional=RECORDS)
        for _, name in sorted(written, reverse=True)[:_MOST_TYPES]
    ]
    return list(in_statuses(snapshot, queries))


def _last_change(snapshot: Snapshot, hook: AdmissionWebhook) -> datetime | None:
    """Of its configuration or of its endpoints. Either may have been the repair."""
    changed = [hook.metadata]
    if service := hook.webhook.client_config.service:
        slices = slices_of(service.namespace, service.name, KubeObject, RECORDS)
        changed += (each.metadata for each in snapshot.objects(slices))
    return max(filter(None, map(last_written, changed)), default=None)


def _fault(snapshot: Snapshot, records: list[Record], total: Calls, lately: Calls) -> Backend:
    evidence = []
    if records:
        how = f": {quoted(records[0].failure.how)}" if records[0].failure.how else ""
        evidence.append(f"a call failed, says {records[0].told(snapshot)}{how}")
        evidence.append(f"it has refused requests of {some(victims(snapshot, records))}")
    if total.failed:
        now = f", and {lately.failed:,} more during this check" if lately.failed else ""
        calls = count(total.failed + total.answered, "call")
        evidence.append(f"of {calls} by this API server, {total.failed:,} failed{now}")
    if not lately.failed:
        evidence.append("nothing shows that it has answered since, and no dry run reached it")
    fault = failed_call(records[0].failure.refusal if records else Refusal())
    return replace(fault, evidence=tuple(evidence))


def _may_be_mended(hook: AdmissionWebhook, source: str) -> Untested:
    message = (
        f"calls to the webhook {hook.webhook.name} have failed ({source}). Its configuration or "
        "its endpoints have changed, and no call has shown yet whether it answers now"
    )
    return Untested(hook.configuration, "untested", message)
