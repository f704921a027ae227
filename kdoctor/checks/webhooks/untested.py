"""Why a webhook with no known fault is not known to work either."""

from collections.abc import Iterator

from kdoctor.checks.webhooks.probes import is_proven, probes
from kdoctor.facts.admission.matching import AdmissionWebhook
from kdoctor.facts.admission.refusals import blamed_webhooks
from kdoctor.model.findings import Untested
from kdoctor.model.snapshot import Snapshot

_FAILS_OPEN = "{objects}. A dry run cannot test a webhook with failurePolicy Ignore. Read its logs."


def untested(snapshot: Snapshot, hook: AdmissionWebhook) -> Iterator[Untested]:
    name = hook.webhook.name
    if snapshot.options.inquiry.subject and not _can_block_a_deletion(hook):
        return
    if not hook.webhook.fails_closed:
        message = f"the webhook {name} fails open, so no dry run shows whether it answers"
        yield Untested(
            hook.configuration, "fails-open", message, _FAILS_OPEN, causes_nothing=True, minor=True
        )
    elif not is_proven(snapshot, hook) and (why := _why_not(snapshot, hook)):
        message = f"no dry run is known to have reached the webhook {name}: {why}"
        yield Untested(hook.configuration, "untested", message, minor=True)


def _can_block_a_deletion(hook: AdmissionWebhook) -> bool:
    verbs = {verb for rule in hook.webhook.rules for verb in rule.operations}
    return hook.webhook.fails_closed and bool(verbs & {"*", "UPDATE", "DELETE"})


def _why_not(snapshot: Snapshot, hook: AdmissionWebhook) -> str | None:
    """None if the dry run could not be made at all, which the report says already."""
    if not hook.webhook.allows_dry_runs:
        return f"its sideEffects are {hook.webhook.side_effects}"
    tried = probes(snapshot, hook)
    if not tried:
        return "no request that kdoctor can try meets its rules and selectors"
    last = tried[-1]
    if snapshot.trial(last).outcome == "forbidden" or snapshot.answer(last).reason:
        return None
    if others := [
        each for probe in tried for each in blamed_webhooks(snapshot, probe) if each != hook
    ]:
        return f"the webhook {others[0].webhook.name} fails first"
    if any(snapshot.trial(probe).outcome == "accepted" for probe in tried):
        return "its matchConditions may have skipped it"
    return f"the dry run of {last.change.target} was refused before it reached the webhook"
