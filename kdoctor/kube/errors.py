"""Requests that fail, and whether the failure is the API server's own answer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import urllib3
from urllib3.exceptions import NewConnectionError, ProxyError, SSLError
from urllib3.exceptions import TimeoutError as RequestTimeout

from kdoctor.model.redaction import REDACTED, redact
from kdoctor.model.refusal import Refusal, StatusCause, classify

_LONGEST = 700
_REASONS = {
    401: "unauthorized",
    403: "forbidden",
    404: "not-found",
    409: "conflict",
    410: "expired",
    429: "throttled",
    503: "unavailable",
    504: "timeout",
}
# The aggregator says in plain text that it cannot reach a backend.
_AGGREGATOR_SAYS = (b"error trying to reach service", b"service unavailable\n")


class ApiError(Exception):
    """A request that failed. `status` is 0 unless the API server itself answered."""

    def __init__(
        self, reason: str, message: str, status: int = 0, causes: Sequence[StatusCause] = ()
    ) -> None:
        self.reason = reason
        self.message = message
        self.status = status
        self.http_status = status  # whoever answered, be it a gateway
        self.about: str | None = None  # the name of the object that the server's Status is about
        self.retry_after: float | None = None
        self.resume: str | None = None  # the token with which an expired list can go on
        self.refusal = classify(message, status, causes) if status else Refusal()
        self._verbatim = message, self.refusal
        super().__init__(reason)

    def __str__(self) -> str:
        return self.message

    @property
    def refuses_eviction(self) -> bool:
        """A budget or a webhook says no with 429, as if the server were busy."""
        is_a_no = self.refusal.by == "webhook" or self.refusal.has("budget")
        return self.status in (429, 500) and is_a_no

    def redacted(self) -> "ApiError":
        """Put the message on one line, without secrets. Repeat it once more of them are known."""
        message, refusal = self._verbatim
        self.refusal = refusal.without_secrets()
        line = " ".join(redact(message).split())
        self.message = line if len(line) <= _LONGEST else line[:_LONGEST] + "..."
        return self

    def withheld(self) -> "ApiError":
        """Say only who refused. Its words may quote a Secret whose values are not known."""
        who = self.refusal
        self.refusal = Refusal(who.by, who.faults, who.name, who.binding, who.host)
        self.message = f"{who.name or 'a webhook'} says {REDACTED}, as the Secret cannot be read"
        self._verbatim = self.message, self.refusal
        return self


class _Status(msgspec.Struct):
    kind: str = ""
    message: str = ""
    reason: str | None = None
    metadata: dict[str, Any] | None = None
    details: dict[str, Any] | None = None

    @property
    def causes(self) -> list[StatusCause]:
        """Its own reason, and those of its details, which a webhook may have filled as it likes."""
        causes = [StatusCause(self.reason or "")]
        with suppress(msgspec.ValidationError):
            causes += msgspec.convert((self.details or {}).get("causes", ()), list[StatusCause])
        return causes


def refusal(response: urllib3.BaseHTTPResponse, data: bytes) -> ApiError:
    code = response.status
    try:
        status = msgspec.json.decode(data, type=_Status)
    except (msgspec.DecodeError, ValueError):
        status = _Status()
    from_aggregator = code >= 500 and data.startswith(_AGGREGATOR_SAYS)
    text = data.decode(errors="replace") if from_aggregator else status.message
    reason = _REASONS.get(code, "server-error" if code >= 500 else "refused")
    headline = f"HTTP {code} {response.reason}"
    # The server also marks what it passes on from an aggregated API, which may be any page.
    if status.kind == "Status" or from_aggregator or "Audit-Id" in response.headers:
        error = ApiError(reason, text or headline, code, status.causes)
        error.about = (status.details or {}).get("name")
        error.resume = (status.metadata or {}).get("continue")
    else:
        said = f": {text}" if text else ""
        error = ApiError(reason, f"{headline}, from a gateway rather than Kubernetes{said}")
        error.http_status = code
    wait = response.headers.get("Retry-After", "")
    error.retry_after = float(wait) if wait.isdecimal() else None
    return error.redacted()


def damaged(why: object) -> ApiError:
    return ApiError("damaged", f"the answer is damaged or not from Kubernetes: {why}").redacted()


def no_answer(error: Exception, timeout: float | None) -> ApiError:
    if isinstance(error, ProxyError):
        return ApiError("connection", "the proxy cannot be reached or refused the connection")
    if isinstance(error, NewConnectionError):  # urllib3 files this under timeouts
        cause = getattr(error.__cause__, "strerror", None) or "no connection"
        return ApiError("connection", cause.lower())
    if isinstance(error, RequestTimeout | TimeoutError):
        return ApiError("timeout", f"no answer within {timeout or 0:g}s")
    if isinstance(error, SSLError) and error.args:
        cause = getattr(error.args[0], "verify_message", None) or error.args[0]
        return ApiError("connection", f"TLS failed: {cause}")
    return ApiError("connection", "the connection broke off")
