"""Server-side dry runs and probes, and what their failures mean."""

import re
from functools import partial
from urllib.parse import quote

from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import METADATA_ONLY, name_selector
from kdoctor.kube.objects import read_object, send_write
from kdoctor.kube.webhook_waits import NotWaitedFor, WebhookWaits
from kdoctor.model.operations import Operation, Submission, Write
from kdoctor.model.queries import LONGEST_WRITE_SECONDS, UNANSWERED, Answer, Probe
from kdoctor.model.refs import Resource
from kdoctor.model.refusal import DryRunResult

_RBAC = re.compile(r'is forbidden: User ".*" cannot |attempting to grant RBAC|requires all verbs')
_REFUSED_WITH_5XX = re.compile(
    r"webhook|typed (patch|live) object|failed to convert new object|invalid group/version"
)
_FAILED_PATCH_TEST = "the server rejected our request due to an error in our request"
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
        warnings: list[str] = []
        if write:
            send = partial(send_write, client, resource, write, dry_run=True, current=current)
            waits.wait_for(
                resource, part, lambda timeout: warnings.extend(send(timeout=timeout).warnings)
            )
        heard = tuple(warnings) if isinstance(change, Submission) else ()
        return Answer(DryRunResult("accepted", warnings=heard))
    except NotWaitedFor:
        return Answer(DryRunResult("untested", "it was not waited for, since a webhook hangs"))
    except ApiError as error:
        if isinstance(change, Operation) and changed_meanwhile(error):
            return Answer(DryRunResult("untested", "the object changed meanwhile"))
        trial = judge(error)
        if trial.overran and waits.longest(resource, part) == LONGEST_WRITE_SECONDS:
            return Answer(DryRunResult("refused", error.message, error.status))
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
            return Answer(DryRunResult("forbidden", error.message, error.status))
        if error.status == 404 or error.status >= 500 or error.reason == "timeout":
            return Answer(DryRunResult("refused", error.message, error.status))
        return Answer(reason=error.reason, message=error.message)
    return Answer(DryRunResult("accepted"))


def changed_meanwhile(error: ApiError) -> bool:
    """Whether a precondition failed. For a JSON patch the server does not say which."""
    return error.status in (404, 409) or (
        error.status == 422 and _FAILED_PATCH_TEST in error.message
    )


def judge(error: ApiError) -> DryRunResult:
    if error.status == 403 and _RBAC.search(error.message):
        return DryRunResult("forbidden", error.message, error.status)
    says_no = 400 <= error.status < 500 and error.status not in (401, 405, 415, 429)
    if "does not support dry run" in error.message:
        says_no = False
    elif error.refuses_eviction or (
        error.status >= 500 and _REFUSED_WITH_5XX.search(error.message)
    ):
        says_no = True
    refusal = DryRunResult("refused", error.message, error.status)
    return refusal if says_no or refusal.has_bad_patch else replace(refusal, outcome="untested")
