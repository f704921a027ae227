"""What the cluster says about an object: its status, its Events, and marks that pause it.

Call this only for objects that are stuck or asked about, so that a healthy cluster costs nothing.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import distinct, grouped
from kdoctor.model.queries import Objects
from kdoctor.model.redaction import REDACTED
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import quoted
from kdoctor.resources.events import Event
from kdoctor.resources.reported import Remark, Reported
from kdoctor.resources.sweep import by_resource, by_uid, owners_of

_STATUS = "what stuck objects report in their status"
_EVENTS = "the Events of objects that may be in trouble"
LIFE_OF_AN_EVENT = timedelta(hours=1)
_JUST_BEFORE = timedelta(minutes=1)
_FEW = 5  # so many namespaces, with so many objects each, are read one by one
_ABOUT_DELETION = re.compile(r"(?i)delet|remov|finaliz|clean|destroy|detach|drain|uninstall|prun")
_WAITS = re.compile(r"(?i)wait|block|drain")
_PAUSES = re.compile(r"(?i)(^|[./-])(paused?|suspend(ed)?|(skip|pause|disable)-?reconcil\w*)$")
_RECONCILES = re.compile(r"(?i)[./-](reconcil(e|iation)(-?policy|-?loop)?|managed)$")


def told(remark: Remark) -> str:
    return f"its {remark.source} says {quoted(remark.text)}"


def remarks_on(snapshot: Snapshot, ref: ObjectRef) -> list[Remark]:
    """The most telling first."""
    resource = snapshot.discovery.of(ref)
    if resource is None:
        return []
    snapshot.need(_events_query(snapshot, resource, ref), *_status_query(snapshot, resource, ref))
    reported = _reported(snapshot, resource, ref)
    remarks = [*(reported.remarks if reported else ()), *_events(snapshot, ref)]
    remarks.sort(key=lambda r: (not r.failing, not _ABOUT_DELETION.search(r.source + r.text)))
    return distinct(remarks, lambda each: each.text)


def pauses_of(snapshot: Snapshot, entry: Entry) -> tuple[Cause | None, Cause | None]:
    """What pauses the object itself, and what pauses a custom resource that owns it."""
    custom = (each for each in owners_of(snapshot, entry) if not each.resource.built_in)
    of_owners = (pause for e in custom for pause in _pauses(snapshot, e, f"its owner {e.ref}"))
    return next(_pauses(snapshot, entry, "it"), None), next(of_owners, None)


def _pauses(snapshot: Snapshot, entry: Entry, who: str) -> Iterator[Cause]:
    ref, meta = entry.ref, entry.metadata

    def pause(mark: str, verb: str, *words: str) -> Cause:
        summary = (
            f"Find out why {ref} was paused. If it is safe for its controller to clean "
            "up, unpause it"
        )
        lift = Advice(summary, snapshot.options.kubectl(verb, ref, *words))
        return Cause(f"{who} is paused by {mark}", (lift,), is_fault=True)

    for noun, verb, marks in (
        ("annotation", "annotate", meta.annotations),
        ("label", "label", meta.labels),
    ):
        for key, value in marks.items():
            is_paused = _PAUSES.search(key) and value.lower() != "false"
            is_off = value.lower() in ("false", "disabled", "paused", "skip")
            if is_paused or (_RECONCILES.search(key) and is_off):
                shown = key if value in ("", REDACTED) else f"{key}={value}"
                yield pause(f"the {noun} {shown}", verb, f"{key}-")
    reported = None if entry.resource.built_in else _reported(snapshot, entry.resource, ref)
    if reported and reported.pause_field:
        patch = json.dumps({"spec": {reported.pause_field: False}})
        yield pause(f"spec.{reported.pause_field}", "patch", "--type=merge", "-p", patch)


def _reported(snapshot: Snapshot, resource: Resource, ref: ObjectRef) -> Reported | None:
    queries = _status_query(snapshot, resource, ref)
    return _by_name(snapshot, queries[0]).get((ref.namespace, ref.name)) if queries else None


@derived
def _by_name(snapshot: Snapshot, query: Objects[Reported]) -> dict[object, Reported]:
    return {(each.metadata.namespace, each.name): each for each in snapshot.objects(query)}


def _status_query(snapshot: Snapshot, kind: Resource, ref: ObjectRef) -> list[Objects[Reported]]:
    if kind.name in ("secrets", "configmaps"):
        return []
    going = _terminating(snapshot, kind)
    if len(going) > _FEW and ref.namespace in going:
        return [Objects(kind.name, Reported, snapshot.options.namespace, optional=_STATUS)]
    name = None if _terminating_in_all(snapshot) > _FEW * _FEW else ref.name
    return [Objects(kind.name, Reported, ref.namespace, name, optional=_STATUS)]


def _events_query(snapshot: Snapshot, kind: Resource, ref: ObjectRef) -> Objects[Event]:
    spread = len(_terminating(snapshot, kind)) > _FEW
    home = snapshot.options.namespace if spread else ref.namespace
    selector = f"involvedObject.kind={kind.kind}"
    return Objects("events", Event, home, optional=_EVENTS, fields=selector, quoting=kind.name)


@derived
def _terminating(snapshot: Snapshot, kind: Resource) -> Counter[str | None]:
    """How many there are in each namespace."""
    entries = by_resource(snapshot).get(kind.name, ()) if snapshot.swept else ()
    return Counter(each.metadata.namespace for each in entries if each.metadata.deletion_timestamp)


@derived
def _terminating_in_all(snapshot: Snapshot) -> int:
    return sum(
        bool(e.metadata.deletion_timestamp) for e in (snapshot.entries if snapshot.swept else ())
    )


def _events(snapshot: Snapshot, ref: ObjectRef) -> Iterator[Remark]:
    for event in events_about(snapshot, ref):
        if (is_warning := event.type == "Warning") or _WAITS.search(event.reason):
            source = f"{'Warning Event' if is_warning else 'Event'} {event.reason}".strip()
            yield Remark(source, event.message, failing=is_warning)


def events_about(snapshot: Snapshot, ref: ObjectRef) -> list[Event]:
    """Of any type, and the latest first. What ended before a deletion began is left out."""
    resource = snapshot.discovery.of(ref)
    if resource is None:
        return []
    entry = by_uid(snapshot).get(ref.uid) if snapshot.swept and ref.uid else None
    deleted = entry and entry.metadata.deletion_timestamp
    since = snapshot.now - LIFE_OF_AN_EVENT
    if deleted:
        since = max(since, deleted - _JUST_BEFORE)
    events = _by_object(snapshot, _events_query(snapshot, resource, ref))
    return [
        event
        for event in events.get((ref.kind, ref.namespace, ref.name), ())
        if not ref.uid or event.involved_object.uid in ("", ref.uid, ref.name)
        if (event.last_seen or snapshot.now) >= since
    ]


def events_of_kind(snapshot: Snapshot, like: ObjectRef) -> list[Event]:
    """About all of its kind in its namespace, even those that have gone. The latest first."""
    resource = snapshot.discovery.of(like)
    events = _latest_first(snapshot, _events_query(snapshot, resource, like)) if resource else []
    recent = (e for e in events if snapshot.age(e.last_seen or snapshot.now) <= LIFE_OF_AN_EVENT)
    where = like.kind, like.namespace
    return [e for e in recent if (e.involved_object.kind, e.involved_object.namespace) == where]


@derived
def _latest_first(snapshot: Snapshot, query: Objects[Event]) -> list[Event]:
    events = (each for each in snapshot.objects(query) if each.message)
    return sorted(events, key=lambda each: each.last_seen or snapshot.now, reverse=True)


@derived
def _by_object(snapshot: Snapshot, query: Objects[Event]) -> dict[object, list[Event]]:
    def about(event: Event) -> object:
        involved = event.involved_object
        return involved.kind, involved.namespace or None, involved.name

    return grouped(_latest_first(snapshot, query), about)
