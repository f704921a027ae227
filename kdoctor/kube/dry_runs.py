"""Server-side dry runs and probes, and what their failures mean."""

from functools import partial
from urllib.parse import quote

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import METADATA_ONLY
from kdoctor.kube.objects import name_selector, read_object, send_write
from kdoctor.kube.webhook_waits import NotWaitedFor, WebhookWaits
from kdoctor.model.operations import Operation, Submission, Write
from kdoctor.model.queries import LONGEST_WRITE_SECONDS, UNANSWERED, Answer, Probe
from kdoctor.model.refs import Resource
from kdoctor.model.refusal import DryRunResult, Outcome

_PROBED_OBJECTS = 250  # a conversion webhook may fail on just one
_NO_VERDICT = {
    *("connection", "damaged", "login", "server-error"),
    *("throttled", "timeout", "unauthorized", "unavailable"),
}


def try_change(
    client: Client, resource: Resource, change: Operation | Write, waits: WebhookWaits
) -> Answer:
    _, part = change.request
    write: Write | None
    try:
        if isinstance(change, Write):
            current, write = None, change
        else:
            current = read_object(client, resource, change.target)
            write = change.write(current) if current else None
        if write is None:
            return Answer(DryRunResult("accepted"))
        send = partial(send_write, client, resource, write, dry_run=True, current=current)
        _, warnings, warned_of = waits.wait_for(resource, part, lambda limit: send(timeout=limit))
        if not isinstance(change, Submission):
            return Answer(DryRunResult("accepted"))
        return Answer(DryRunResult("accepted", warnings=tuple(warnings), warned_of=warned_of))
    except NotWaitedFor:
        return Answer(DryRunResult("untested", "it was not waited for, since a webhook hangs"))
    except ApiError as error:
        if isinstance(change, Operation) and changed_meanwhile(error):
            return Answer(DryRunResult("untested", "the object changed meanwhile"))
        trial = judge(error)
        if trial.overran and waits.longest(resource, part) == LONGEST_WRITE_SECONDS:
            return Answer(_result("refused", error))
        if trial.outcome == "untested" and error.reason in _NO_VERDICT:
            return Answer(reason=UNANSWERED, message=error.message)
        return Answer(trial)


def try_serving(client: Client, probe: Probe) -> Answer:
    inside = f"namespaces/{quote(probe.namespace)}/" if probe.namespace else ""
    path = f"/apis/{probe.api_version}/{inside}{probe.plural or ''}".rstrip("/")
    only = {"fieldSelector": name_selector(probe.name)} if probe.name else {}
    try:
        if probe.plural:
            client.get(path, len, {"limit": _PROBED_OBJECTS, **only}, METADATA_ONLY)
        else:
            client.get(path, len)
    except ApiError as error:
        if error.status == 403:  # the backend is there, and that is all we asked
            return Answer(_result("forbidden", error))
        if error.status == 404 or error.status >= 500 or error.reason == "timeout":
            return Answer(_result("refused", error))
        return Answer(reason=error.reason, message=error.message)
    return Answer(DryRunResult("accepted"))


def changed_meanwhile(error: ApiError) -> bool:
    """Whether a precondition failed. For a JSON patch the server does not say which."""
    return error.status in (404, 409) or error.refusal.has("failed-test")


def judge(error: ApiError) -> DryRunResult:
    refusal = error.refusal
    if refusal.has("no-right"):
        return _result("forbidden", error)
    if error.status >= 500:
        says_no = refusal.by != "server" or refusal.has("unfit", "bad-patch")
    else:
        says_no = error.status >= 400 and error.status not in (401, 405, 415, 429)
    is_refused = (says_no or error.refuses_eviction) and not refusal.has("no-dry-run")
    return _result("refused" if is_refused else "untested", error)


def _result(outcome: Outcome, error: ApiError) -> DryRunResult:
    return DryRunResult(outcome, error.message, error.status, refusal=error.refusal)
