"""HTTP requests to the API server, each bounded in time and in retries."""

import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProxyError, SSLError
from urllib3.exceptions import TimeoutError as RequestTimeout

from kdoctor.kube.login import Login
from kdoctor.model.errors import KdoctorError
from kdoctor.model.version import VERSION

T = TypeVar("T")
JSON = "application/json"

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
_RETRY_READ = {"unavailable", "connection", "server-error", "damaged", "timeout"}
_RETRY_DRY_RUN = {"unavailable", "connection"}  # a 500 is how a dead webhook shows
_ATTEMPTS = 4
_THROTTLED_ATTEMPTS = 6
_RETRY_BUDGET_SECONDS = 30.0


class ApiError(Exception):
    """A request that failed. `status` is 0 if no answer came."""

    def __init__(self, reason: str, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.status = status
        self.from_kubernetes = False  # it came as a Status, not as some gateway's error page
        self.retry_after: float | None = None
        self.resume: str | None = None  # the token with which an expired list can go on


class _Status(msgspec.Struct):
    kind: str = ""
    message: str = ""
    metadata: dict[str, Any] | None = None


class Client:
    """Thread safe. `timeout` bounds each request from its start to its last byte."""

    def __init__(self, login: Login, timeout: float | None) -> None:
        self.login = login
        self._timeout = timeout
        self._date: str | None = None

    @property
    def now(self) -> datetime:
        """The server's clock at its latest answer."""
        try:
            return parsedate_to_datetime(self._date or "").astimezone(timezone.utc)
        except ValueError:
            return datetime.now(timezone.utc)

    def get(
        self,
        path: str,
        decode: Callable[[bytes], T],
        params: Mapping[str, Any] | None = None,
        accept: str = JSON,
    ) -> T:
        def attempt() -> T:
            headers = {"Accept": accept}
            body = self._exchange("GET", path, params or {}, headers, None, self._timeout)
            try:
                return decode(body)
            except (msgspec.DecodeError, ValueError) as error:
                raise ApiError("damaged", f"the answer cannot be decoded: {error}") from None

        return self._retrying(attempt, _RETRY_READ, self._timeout)

    def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        body: Any,
        content_type: str,
        timeout: float | None = None,
    ) -> bytes:
        """A real write is repeated only if the server said that it was not carried out.

        `timeout` replaces the client's for this request.
        """
        timeout = timeout or self._timeout
        headers = {"Accept": JSON, "Content-Type": content_type}
        data = msgspec.json.encode(body)
        transient = _RETRY_DRY_RUN if "dryRun" in params else set()
        return self._retrying(
            lambda: self._exchange(method, path, params, headers, data, timeout), transient, timeout
        )

    def _retrying(self, attempt: Callable[[], T], transient: set[str], timeout: float | None) -> T:
        deadline = time.monotonic() + (timeout or _RETRY_BUDGET_SECONDS)
        failures = 0
        while True:
            try:
                return attempt()
            except ApiError as error:
                failures += 1
                allowed = _ATTEMPTS if error.reason in transient else 1
                if error.reason == "throttled":
                    allowed = _THROTTLED_ATTEMPTS
                pause = error.retry_after or 0.05 * 2**failures
                if failures >= allowed or time.monotonic() + pause > deadline:
                    raise
                time.sleep(pause)

    def _exchange(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float | None,
        may_renew: bool = True,
    ) -> bytes:
        limit = {"timeout": f"{timeout:.3f}s"} if timeout else {}
        url = f"{self.login.server}{path}?{urlencode({**params, **limit})}"
        try:
            pool, credentials = self.login.session()
            sent = credentials.copy()
            sent.update({"User-Agent": f"kdoctor/{VERSION}", "Accept-Encoding": "gzip", **headers})
            response, data = self._transfer(pool, method, url, sent, body, timeout)
            if response.status == 401 and may_renew and self.login.renew(credentials):
                return self._exchange(method, path, params, headers, body, timeout, may_renew=False)
        except KdoctorError as error:
            raise ApiError("login", str(error)) from None
        except (HTTPError, OSError) as error:
            raise self._no_answer(error, timeout) from None
        self._date = response.headers.get("Date", self._date)
        if response.status >= 300:
            raise _refusal(response, data)
        return data

    def _transfer(
        self,
        pool: urllib3.PoolManager,
        method: str,
        url: str,
        headers: urllib3.HTTPHeaderDict,
        body: bytes | None,
        timeout: float | None,
    ) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        started = time.monotonic()
        response = pool.urlopen(
            method,
            url,
            headers=headers,
            body=body,
            timeout=urllib3.Timeout(total=timeout),
            redirect=False,
            preload_content=False,
        )
        chunks = []
        # A socket timeout alone would let a body that trickles in go on for ever.
        while chunk := response.read1(1 << 20, decode_content=True):
            chunks.append(chunk)
            if timeout and time.monotonic() - started > timeout:
                response.close()
                raise TimeoutError
        response.release_conn()
        return response, b"".join(chunks)

    def _no_answer(self, error: Exception, timeout: float | None) -> ApiError:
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


def _refusal(response: urllib3.BaseHTTPResponse, data: bytes) -> ApiError:
    reason = _REASONS.get(response.status, "server-error" if response.status >= 500 else "refused")
    error = ApiError(reason, f"HTTP {response.status} {response.reason}", response.status)
    wait = response.headers.get("Retry-After", "")
    error.retry_after = float(wait) if wait.isdecimal() else None
    try:
        status = msgspec.json.decode(data, type=_Status)
    except (msgspec.DecodeError, ValueError):
        # The aggregator says in plain text why it cannot reach a backend.
        if data.startswith(b"error trying to reach service"):
            error.message = data[:500].decode(errors="replace").strip()
        return error
    error.from_kubernetes = status.kind == "Status"
    # The path of a webhook's URL can hold a token.
    error.message = re.sub(
        r'(https://[^/\s"]+)/[^\s"]*', r"\1/...", status.message or error.message
    )
    error.resume = (status.metadata or {}).get("continue")
    return error
