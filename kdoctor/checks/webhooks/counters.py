"""The calls to a webhook that one API server has counted since it started."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks
from kdoctor.model.queries import Counters
from kdoctor.model.snapshot import Snapshot

_REJECTIONS = "apiserver_admission_webhook_rejection_count"
_CALLS = "apiserver_admission_webhook_admission_duration_seconds_count"
_STARTED = "process_start_time_seconds"
COUNTERS = Counters(
    _REJECTIONS, "failed calls to webhooks, by the server's metrics", (_CALLS, _STARTED)
)
_BETWEEN_LOOKS = timedelta(seconds=3)


class Calls(NamedTuple):
    failed: int = 0
    answered: int = 0  # with a yes or a no
    started: datetime | None = None  # the server; it tells one server from another


def calls_so_far(snapshot: Snapshot, hook: AdmissionWebhook) -> Calls:
    return _counted(snapshot, hook, COUNTERS)


def calls_just_now(snapshot: Snapshot, hook: AdmissionWebhook) -> Calls:
    """Between two looks, if it has ever failed and the same server answers both."""
    before = calls_so_far(snapshot, hook)
    if not before.failed:
        return Calls()
    after = _counted(snapshot, hook, replace(COUNTERS, not_before=snapshot.now + _BETWEEN_LOOKS))
    if after.started != before.started:
        return Calls()
    return Calls(after.failed - before.failed, after.answered - before.answered)


def _counted(snapshot: Snapshot, hook: AdmissionWebhook, query: Counters) -> Calls:
    """Nothing for namesakes, which share their counters."""
    name, stage = hook.webhook.name, "admit" if hook.mutates else "validat"  # -e, and -ing
    alike = (e for e in admission_webhooks(snapshot) if e.mutates == hook.mutates)
    if sum(each.webhook.name == name for each in alike) > 1:
        return Calls()
    failed = calls = 0
    started = None
    for series in snapshot.answer(query).value or ():
        metric, value = series.get("__name__"), float(series.get("__value__", 0))
        if metric == _STARTED:
            started = datetime.fromtimestamp(value, timezone.utc)
        elif series.get("name") == name and series.get("type", "").startswith(stage):
            if metric == _CALLS:
                calls += int(value)
            elif series.get("error_type") == "calling_webhook_error":
                failed += int(value)
    return Calls(failed, max(0, calls - failed), started)
