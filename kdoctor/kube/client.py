"""HTTP requests to the API server, each bounded in time and in retries."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import msgspec

from kdoctor.kube.errors import ApiError, damaged, refusal
from kdoctor.kube.login import Login
from kdoctor.kube.transfer import Received, transfer
from kdoctor.model.errors import KdoctorError
from kdoctor.model.operations import Json
from kdoctor.model.refusal import Refusal
from kdoctor.model.shapes import to_shape
from kdoctor.model.version import VERSION

T = TypeVar("T")
JSON = "application/json"

# Every answer of the API is a JSON object with one of these keys. Decoders ask for more.
_API_ANSWER = re.compile(rb'(?s)\s*\{.*?"(kind|groupVersion|gitVersion)"')
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
_RETRY_READ = {"unavailable", "connection", "server-error", "damaged", "timeout"}
_RETRY_DRY_RUN = {"unavailable", "connection"}  # a 500 is how a dead webhook shows
_ATTEMPTS = 4
_RETRY_BUDGET_SECONDS = 30.0
# When told to come back later. kubectl too tries ten more times.
_PATIENT_ATTEMPTS = 11
_PATIENT_BUDGETS = 4


class Reply(NamedTuple):
    body: bytes
    warnings: list[str]
    warned_of: tuple[Refusal, ...] = ()  # one for each warning, once those are redacted


def decoder(shape: type[T]) -> Callable[[bytes], T]:
    """For `Client.get`: it turns the server's JSON into a shape."""

    def decode(body: bytes) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.ValidationError:  # rare, so the slow way is fine
            return to_shape(msgspec.json.decode(body), shape)

    return decode


class Client:
    """Thread safe. `timeout` bounds each request from its start to its last byte."""

    def __init__(self, login: Login, timeout: float | None) -> None:
        self.login = login
        self.timeout = timeout
        # The Secrets that an object refers to, whose values no text about it may quote.
        self.secrets_of: Callable[[Json], list[Json]] = lambda _: []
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
        return self.get_split(path, lambda chunks: [b"".join(chunks)], decode, params, accept)[0]

    def get_split(
        self,
        path: str,
        split: Callable[[Iterator[bytes]], Iterable[bytes]],
        decode: Callable[[bytes], T],
        params: Mapping[str, Any] | None,
        accept: str,
    ) -> list[T]:
        """`split` makes documents of the body's chunks, and each is decoded as it is made."""

        def decoded(document: bytes) -> T:
            try:
                if not _API_ANSWER.match(document):
                    raise ValueError("it is not an API object")
                return decode(document)
            except (msgspec.DecodeError, ValueError) as error:
                raise damaged(error) from None

        def attempt() -> list[T]:
            headers = {"Accept": accept}
            received = self._exchange("GET", path, params or {}, headers, None, self.timeout)
            return list(map(decoded, split(received.chunks())))

        return self._retrying(attempt, _RETRY_READ, self.timeout)

    def get_text(self, path: str, accept: str = "text/plain") -> str:
        def attempt() -> bytes:
            return self._exchange("GET", path, {}, {"Accept": accept}, None, self.timeout).body()

        return self._retrying(attempt, _RETRY_READ, self.timeout).decode(errors="replace")

    def get_start(self, path: str, params: Mapping[str, Any], size: int, timeout: float) -> bytes:
        """The first bytes of an answer that may have no end. It is tried once."""
        received = self._exchange("GET", path, params, {"Accept": "*/*"}, None, timeout)
        start = bytearray()
        for chunk in received.chunks():
            start += chunk
            if len(start) >= size:
                break
        return bytes(start[:size])

    def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        body: Any,
        content_type: str,
        timeout: float | None = None,
    ) -> Reply:
        """A real write is repeated only if the server said that it was not carried out.

        `timeout` replaces the client's for this request.
        """
        timeout = timeout or self.timeout
        headers = {"Accept": JSON, "Content-Type": content_type}
        data = msgspec.json.encode(body)
        transient = _RETRY_DRY_RUN if "dryRun" in params else set()

        def attempt() -> Reply:
            received = self._exchange(method, path, params, headers, data, timeout)
            quoted = map(_WARNING.findall, received.response.headers.getlist("Warning"))
            warnings = [re.sub(r"\\(.)", r"\1", text) for each in quoted for text in each]
            return Reply(received.body(), warnings)

        return self._retrying(attempt, transient, timeout)

    def _retrying(self, attempt: Callable[[], T], transient: set[str], timeout: float | None) -> T:
        started = time.monotonic()
        failures = 0
        while True:
            try:
                return attempt()
            except ApiError as error:
                failures += 1
                attempts, budgets = _patience(error, transient)
                deadline = started + budgets * (timeout or _RETRY_BUDGET_SECONDS)
                pause = error.retry_after or min(0.05 * 2**failures, 1)
                if failures >= attempts or time.monotonic() + pause > deadline:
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
    ) -> Received:
        limit = {"timeout": f"{timeout:.3f}s"} if timeout else {}
        url = f"{self.login.server}{path}?{urlencode({**params, **limit})}"
        try:
            pool, credential = self.login.session()
            sent = self.login.headers(credential)
            sent.update({"User-Agent": f"kdoctor/{VERSION}", "Accept-Encoding": "gzip", **headers})
            received = transfer(pool, method, url, sent, body, timeout)
            response = received.response
            if response.status == 401 and may_renew and self.login.renew(credential):
                return self._exchange(method, path, params, headers, body, timeout, may_renew=False)
        except KdoctorError as error:
            raise ApiError("login", str(error)) from None
        self._date = response.headers.get("Date", self._date)
        if response.status >= 300:
            raise refusal(response, received.body())
        return received


def _patience(error: ApiError, transient: set[str]) -> tuple[int, int]:
    """How many attempts a failure is worth, and within how many timeouts."""
    if error.refuses_eviction:
        return 1, 1
    if error.refusal.has("initializing"):  # for good, if a converter is dead
        return _PATIENT_ATTEMPTS, 1
    if error.reason == "throttled" or (error.reason in transient and error.retry_after):
        return _PATIENT_ATTEMPTS, _PATIENT_BUDGETS
    return (_ATTEMPTS if error.reason in transient else 1), 1
