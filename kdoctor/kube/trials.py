"""Server-side dry runs and probes, and what their failures mean."""

import re

from kdoctor.kube.client import ApiError, Client
from kdoctor.kube.objects import read_object, send_write
from kdoctor.model.operations import Operation, Write
from kdoctor.model.queries import UNANSWERED, Answer, Probe, Trial
from kdoctor.model.refs import Resource

_RBAC = re.compile(r'is forbidden: User ".*" cannot |attempting to grant RBAC|requires all verbs')
_REFUSED_WITH_5XX = re.compile(r"webhook|typed patch object|failed to convert new object")
_FAILED_PATCH_TEST = "the server rejected our request due to an error in our request"
_NO_VERDICT = {
    *("connection", "damaged", "login", "server-error"),
    *("throttled", "timeout", "unauthorized", "unavailable"),
}


def try_change(client: Client, resource: Resource, change: Operation | Write) -> Answer:
    try:
        if isinstance(change, Write):
            send_write(client, resource, change, dry_run=True)
            return Answer(Trial("accepted"))
        current = read_object(client, resource, change.target)
        write = change.write(current) if current else None
        if write:
            send_write(client, resource, write, dry_run=True, current=current)
        return Answer(Trial("accepted"))
    except ApiError as error:
        if isinstance(change, Operation) and changed_meanwhile(error):
            return Answer(Trial("untested", "the object changed meanwhile"))
        trial = judge(error)
        if trial.outcome == "untested" and error.reason in _NO_VERDICT:
            return Answer(reason=UNANSWERED, message=error.message)
        return Answer(trial)


def try_serving(client: Client, probe: Probe) -> Answer:
    path = f"/apis/{probe.api_version}/{probe.plural or ''}".rstrip("/")
    try:
        client.get(path, len, {"limit": 1} if probe.plural else {})
    except ApiError as error:
        if error.status == 403:  # the backend is there, and that is all we asked
            return Answer(Trial("forbidden", error.message, error.status))
        if error.status == 404 or error.status >= 500 or error.reason == "timeout":
            return Answer(Trial("refused", error.message, error.status))
        return Answer(reason=error.reason, message=error.message)
    return Answer(Trial("accepted"))


def changed_meanwhile(error: ApiError) -> bool:
    """Whether a precondition failed. For a JSON patch the server does not say which."""
    return error.status in (404, 409) or (
        error.status == 422 and _FAILED_PATCH_TEST in error.message
    )


def judge(error: ApiError) -> Trial:
    if error.status == 403 and _RBAC.search(error.message):
        return Trial("forbidden", error.message, error.status)
    says_no = 400 <= error.status < 500 and error.status not in (401, 405, 415, 429)
    if "does not support dry run" in error.message:
        says_no = False
    elif error.status >= 500 and _REFUSED_WITH_5XX.search(error.message):
        says_no = True
    return Trial("refused" if says_no else "untested", error.message, error.status)
