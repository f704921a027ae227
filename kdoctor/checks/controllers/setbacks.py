"""Objects that a ready operator keeps failing at, since something around them fails."""

from dataclasses import replace
from datetime import timedelta

from kdoctor.checks.controllers import operators
from kdoctor.facts.installations.tools import REPORTERS
from kdoctor.facts.objects.remarks import remarks_on
from kdoctor.facts.workloads.complaints import complaint_about
from kdoctor.facts.workloads.logs import logs_of
from kdoctor.model.cause import Cause
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_key

_SETTLING = timedelta(seconds=30)  # just after an install, one object waits for another's Secret


def setback_of(snapshot: Snapshot, operator: ObjectRef) -> Cause | None:
    """Its log points to the objects, and each must confirm it. So a cure counts at once."""
    named = _named_in_log(snapshot, operator)
    remarks = for_each(lambda each: remarks_on(snapshot, each), named)
    failing = [
        ref
        for ref, own in zip(named, remarks, strict=True)
        if any(each.failing and "Event" not in each.source for each in own)
    ]
    if not (failing and (cause := complaint_about(snapshot, [operator], failing[0], None))):
        return None
    words = cause.says.removeprefix("its controller ")
    return replace(cause, says=f"keeps failing at {some(failing, 1)}: it {words}")


def _named_in_log(snapshot: Snapshot, operator: ObjectRef) -> list[ObjectRef]:
    """Deletions and the objects of GitOps tools have findings of their own."""
    logs = (log for log in logs_of(snapshot, operator) if not log.query.has_ended)
    setbacks = [each for log in logs if log.excerpt for each in log.excerpt.setbacks]
    if not setbacks:
        return []
    snapshot.need(SWEEP)
    reported = {each.resource for each in REPORTERS}
    keys = (
        (resource.group, resource.kind, each.namespace, each.name)
        for each in setbacks
        for resource in snapshot.discovery.resources
        if resource.name not in reported
        if operator in operators.by_group(snapshot).get(resource.group, ())
    )
    entries = filter(None, map(by_key(snapshot).get, dict.fromkeys(keys)))
    return [
        each.ref
        for each in entries
        if not each.metadata.deletion_timestamp
        if snapshot.age(each.metadata.creation_timestamp or snapshot.now) >= _SETTLING
    ]
