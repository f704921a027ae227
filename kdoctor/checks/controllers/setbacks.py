"""What a running operator keeps failing at: objects, or a connection."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from kdoctor.checks.controllers import operators
from kdoctor.facts.installations.tools import REPORTERS
from kdoctor.facts.objects.remarks import events_about, remarks_on
from kdoctor.facts.workloads.complaints import RECENT, complaint_about, quoting
from kdoctor.facts.workloads.logs import ContainerLog, logs_of
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Severity
from kdoctor.model.logs.excerpt import LogLine
from kdoctor.model.logs.subjects import fingerprint
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, where
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_owner, by_resource

_SETTLING = timedelta(seconds=30)  # just after an install, one object waits for another's Secret
_SAME_ATTEMPT = timedelta(seconds=3)
_SECOND = timedelta(seconds=1)  # the server's times have no fractions


def setback_of(snapshot: Snapshot, workload: Workload) -> tuple[Severity, Cause] | None:
    """It is only info if the fault is in the objects, or if they may only need time."""
    operator = workload.ref
    logs = [log for log in logs_of(snapshot, operator) if not log.query.has_ended]
    failing = where(lambda each: _still_fails(snapshot, *each), _named_in(snapshot, operator, logs))
    alarming = [each for each in failing if _is_alarming(snapshot, *each)]
    if cause := _at_objects(snapshot, operator, alarming):
        return "warning", cause
    # What only watches, such as a DNS server or a scraper, logs the failures of its peers.
    if operators.extends_kubernetes(snapshot, workload) and (
        cause := _at_a_connection(snapshot, logs)
    ):
        return "warning", cause
    cause = _at_objects(snapshot, operator, failing)
    return ("info", cause) if cause else None


def _at_objects(
    snapshot: Snapshot, operator: ObjectRef, failing: list[tuple[Entry, LogLine]]
) -> Cause | None:
    """Objects of several kinds may have one name. Only the search for each tells them apart."""
    refs = [entry.ref for entry, _ in failing]
    for at, ref in enumerate(refs):
        if cause := complaint_about(snapshot, [operator], ref, None):
            words = cause.says.removeprefix("its controller ")
            return replace(cause, says=f"keeps failing at {some(refs[at:], 1)}: it {words}")
    return None


def _at_a_connection(snapshot: Snapshot, logs: list[ContainerLog]) -> Cause | None:
    lines = [
        (log, line)
        for log in logs
        for line in log.errors
        if line.blame == "connection" and line.goes_on(snapshot.now) and not line.does_without
    ]
    return quoting(snapshot, lines, "keeps failing to connect: it logs", "Fix what it logs", True)


def _named_in(
    snapshot: Snapshot, operator: ObjectRef, logs: list[ContainerLog]
) -> Iterator[tuple[Entry, LogLine]]:
    """Deletions and the objects of GitOps tools have findings of their own."""
    setbacks = (each for log in logs if log.excerpt for each in log.excerpt.setbacks)
    since = snapshot.now - RECENT
    recent = {each.subject: each.line for each in setbacks if not each.line.is_from_before(since)}
    if not recent:
        return
    snapshot.need(SWEEP)
    reported = {each.resource for each in REPORTERS}
    groups = {group for group, own in operators.by_group(snapshot).items() if operator in own}
    types = (each.name for each in snapshot.discovery.resources if each.group in groups)
    entries = by_resource(snapshot)
    for entry in (e for name in types if name not in reported for e in entries.get(name, ())):
        meta = entry.metadata
        line = recent.get(fingerprint(meta.namespace, meta.name))
        is_new = not _has_settled(snapshot, meta.creation_timestamp)
        if not line or is_new or meta.deletion_timestamp:
            continue
        if line.count > 1 or not _is_written_since(snapshot, entry, line, _SAME_ATTEMPT):
            yield entry, line


def _still_fails(snapshot: Snapshot, entry: Entry, line: LogLine) -> bool:
    """A log does not tell of a success, so the cluster must confirm it. A cure counts at once."""
    own = [e for e in remarks_on(snapshot, entry.ref) if e.failing and "Event" not in e.source]
    if any(_has_settled(snapshot, each.since) for each in own):
        return True
    if line.goes_on(snapshot.now):
        return bool(own) or not _is_written_since(snapshot, entry, line, _SECOND)
    # Some controllers keep no status, and try again only at their next resync.
    has_a_status = any(each.subresource == "status" for each in entry.metadata.managed_fields)
    may_pass = line.blame in ("connection", "wait", "telemetry") or line.is_retried
    if has_a_status or may_pass or not _has_settled(snapshot, line.last_at) or not line.last_at:
        return False
    has_made_nothing = entry.metadata.uid not in by_owner(snapshot)
    is_final = line.blame == "refusal" or has_made_nothing or _ends_in_a_warning(snapshot, entry)
    return is_final and not _is_written_since(snapshot, entry, line, _SECOND)


def _ends_in_a_warning(snapshot: Snapshot, entry: Entry) -> bool:
    events = events_about(snapshot, entry.ref)
    return {each.type for each in events if each.last_seen == events[0].last_seen} == {"Warning"}


def _is_alarming(snapshot: Snapshot, entry: Entry, line: LogLine) -> bool:
    if line.blame == "wait":
        age = snapshot.age_of(entry.metadata)
        return age >= snapshot.options.stuck_after and line.goes_on(snapshot.now)
    return line.blame not in ("mistake", "telemetry")


def _has_settled(snapshot: Snapshot, since: datetime | None) -> bool:
    return since is None or snapshot.age(since) >= _SETTLING


def _is_written_since(snapshot: Snapshot, entry: Entry, line: LogLine, slack: timedelta) -> bool:
    """The object or a dependent. A dependent's status is another controller's work."""
    dependents = [each.metadata for each in by_owner(snapshot).get(entry.metadata.uid, ())]
    times = [each.time for each in entry.metadata.managed_fields]
    times += [entry.metadata.creation_timestamp, *(each.creation_timestamp for each in dependents)]
    times += [e.time for each in dependents for e in each.managed_fields if not e.subresource]
    return any(each and line.is_from_before(each - slack) for each in times)
