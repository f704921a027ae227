"""The object that `why` asks about."""

from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import by_uid


def subject_entry(snapshot: Snapshot) -> Entry | None:
    """None if it was not swept. This fetches nothing."""
    subject = snapshot.options.inquiry.subject
    return by_uid(snapshot).get(subject.uid) if subject and snapshot.swept else None


def subject_is(snapshot: Snapshot, *core_kinds: str) -> bool:
    subject = snapshot.options.inquiry.subject
    return subject is not None and not subject.group and subject.kind in core_kinds
