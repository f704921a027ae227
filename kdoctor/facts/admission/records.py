"""Refusals that the cluster has recorded, and whether a request has got through since."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from kdoctor.facts.workloads.ancestry import workload_behind
from kdoctor.model.grouping import by_first
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration
from kdoctor.resources.failures import RECORDS, FailingStatus, Failure, warning_events
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.sweep import metadata_for, metadata_of, optional_listing

# A controller tries again after 1,000 s at most, so an older Event is about nothing that waits.
_STILL_TRYING = timedelta(minutes=20)
_FEW_NAMESPACES = 10
IN_STATUS = "the status"


@dataclass(frozen=True)
class Record:
    about: ObjectRef  # whose request it was
    source: str  # "its Event FailedCreate"
    failure: Failure
    at: datetime
    is_of_a_pod: bool = False

    def told(self, snapshot: Snapshot) -> str:
        return f"{self.source} of {self.about}, {show_duration(snapshot.age(self.at))} ago"


@derived
def recorded_refusals(snapshot: Snapshot) -> list[Record]:
    """From Events, and from the conditions of Deployments that lack pods. The latest first."""
    events = warning_events(snapshot.options.namespace)
    deployments = pod_set_queries(snapshot.options.namespace, RECORDS)["apps", "Deployment"]
    snapshot.need(events, deployments)
    found = [
        Record(e.about, f"the Event {e.reason}", e.failure, e.last_seen, e.reason == "FailedCreate")
        for e in snapshot.objects(events)
        if e.failure and e.last_seen and snapshot.age(e.last_seen) < _STILL_TRYING
    ]
    short = {
        each.metadata.namespace
        for each in snapshot.objects(deployments)
        if each.status.ready_replicas < (each.spec.replicas or 0)
    }
    homes = sorted(short, key=str) if len(short) <= _FEW_NAMESPACES else [events.namespace]
    queries = [Objects(deployments.resource, FailingStatus, e, optional=RECORDS) for e in homes]
    of_deployments = [replace(each, is_of_a_pod=True) for each in in_statuses(snapshot, queries)]
    # The condition keeps the first refusal, whatever refuses the later attempts.
    with_events = {workload_behind(snapshot, each.about).key for each in found}
    found += (each for each in of_deployments if each.about.key not in with_events)
    return sorted(found, key=lambda each: each.at, reverse=True)


def in_statuses(snapshot: Snapshot, queries: list[Objects[FailingStatus]]) -> Iterator[Record]:
    snapshot.need(*queries)
    for query in queries:
        resource = snapshot.discovery.named(query.resource)
        for each in snapshot.objects(query) if resource else ():
            for failure in each.failures:
                at = failure.at or last_written(each.metadata, "status")
                if resource and at:
                    yield Record(each.ref(resource.group, resource.kind), IN_STATUS, failure, at)


def last_written(meta: Metadata, subresource: str = "") -> datetime | None:
    times = (each.time for each in meta.managed_fields if each.subresource in ("", subresource))
    return max(filter(None, (*times, meta.creation_timestamp)), default=None)


def has_made_a_pod_since(snapshot: Snapshot, record: Record) -> bool:
    own = _pods_by_owner(snapshot).get((record.about.namespace, record.about.name), ())
    return any(each >= record.at for each in own)


@derived
def _pods_by_owner(snapshot: Snapshot) -> dict[tuple[str | None, str], list[datetime]]:
    return by_first(
        ((pod.namespace, owner.name), pod.creation_timestamp)
        for pod in metadata_of(snapshot, "pods", RECORDS)
        for owner in pod.owner_references
        if pod.creation_timestamp
    )


def is_gone(snapshot: Snapshot, ref: ObjectRef) -> bool:
    """Whether it is known not to exist, or to have been replaced."""
    resource = snapshot.discovery.of(ref)
    if resource is None:
        return False
    if meta := metadata_for(snapshot, ref, RECORDS):
        return bool(ref.uid and meta.uid) and meta.uid != ref.uid
    return snapshot.has(*optional_listing(snapshot, resource.name, RECORDS))


def victims(snapshot: Snapshot, records: Iterable[Record]) -> list[ObjectRef]:
    refs = (workload_behind(snapshot, each.about) for each in records)
    return sorted({ref.key: ref for ref in refs}.values(), key=str)
