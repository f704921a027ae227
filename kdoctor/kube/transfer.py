"""One HTTP exchange, bounded as a whole."""

import io
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import urllib3
from urllib3.exceptions import HTTPError
from zlib_ng import gzip_ng, zlib_ng

from kdoctor.kube.errors import damaged, no_answer
from kdoctor.kube.hang_up import CURRENT_CALL, Call

_CHUNK = 1 << 17
_Jobs = SimpleQueue[Callable[[], None]]
_IDLE: SimpleQueue[_Jobs] = SimpleQueue()


class Received(NamedTuple):
    """The body can be read once, while the rest of it is still coming."""

    response: urllib3.BaseHTTPResponse
    as_sent: Iterator[bytes]

    def chunks(self) -> Iterator[bytes]:
        is_packed = "gzip" in self.response.headers.get("Content-Encoding", "").lower()
        return _unpacked(self.as_sent) if is_packed else self.as_sent

    def body(self) -> bytes:
        return b"".join(self.chunks())


def transfer(
    pool: urllib3.PoolManager,
    method: str,
    url: str,
    headers: urllib3.HTTPHeaderDict,
    body: bytes | None,
    timeout: float | None,
) -> Received:
    """It, or reading the body, raises ApiError after `timeout`, whatever it is waiting for.

    A socket's timeout starts anew with each byte, and does not cover the look-up of a name. So the
    exchange has a thread of its own, and its connection is closed if it is late.
    """
    started = time.monotonic()
    parts: SimpleQueue[Any] = SimpleQueue()  # the response, its chunks and b"", or an error
    call = Call()

    def time_left() -> float | None:
        return timeout and max(0, started + timeout - time.monotonic())

    def exchange() -> None:
        CURRENT_CALL.set(call)
        try:
            response = pool.urlopen(
                method,
                url,
                headers=headers,
                body=body,
                timeout=urllib3.Timeout(total=timeout),
                redirect=False,
                preload_content=False,
            )
            call.response = response
            parts.put(response)
            while chunk := response.read(_CHUNK, decode_content=False):
                if time_left() == 0 or call.is_over:
                    response.close()
                    raise TimeoutError
                parts.put(chunk)
            response.release_conn()
            parts.put(b"")
        except Exception as error:
            parts.put(error)

    def next_part() -> Any:
        try:
            part = parts.get(timeout=time_left())
        except Empty:
            call.hang_up()
            part = TimeoutError()
        if isinstance(part, Exception):
            raise no_answer(part, timeout) if isinstance(part, HTTPError | OSError) else part
        return part

    def chunks() -> Iterator[bytes]:
        try:
            yield from iter(next_part, b"")
        finally:
            call.hang_up()  # or a retry would have the server send a long list twice at once

    _run_aside(exchange)
    return Received(next_part(), chunks())


class _AsFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        if size := self._current.readinto(buffer):
            return size
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Bit by bit, since a large list unpacks to twenty times as much."""
    try:
        with gzip_ng.open(_AsFile(chunks)) as body:
            yield from iter(partial(body.read, _CHUNK), b"")
    except (OSError, EOFError, zlib_ng.error):
        raise damaged("it cannot be unpacked") from None


def _run_aside(job: Callable[[], None]) -> None:
    """An executor would also reuse its threads, but wait at exit for one that hangs."""

    def serve(jobs: _Jobs) -> None:
        while True:
            jobs.get()()
            _IDLE.put(jobs)

    try:
        jobs = _IDLE.get_nowait()
    except Empty:
        jobs = _Jobs()
        threading.Thread(target=serve, args=[jobs], daemon=True).start()
    jobs.put(job)
