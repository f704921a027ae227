"""One HTTP exchange, bounded as a whole."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from io import BytesIO
from queue import Empty, SimpleQueue
from typing import NamedTuple

import urllib3

from kdoctor.kube.errors import damaged

_CHUNK = 1 << 17
_Jobs = SimpleQueue[Callable[[], None]]
_IDLE: SimpleQueue[_Jobs] = SimpleQueue()


class Received(NamedTuple):
    """The body is kept as it was sent, since a large list unpacks to twenty times as much."""

    response: urllib3.BaseHTTPResponse
    packed: bytes

    def chunks(self) -> Iterator[bytes]:
        if not (encoding := self.response.headers.get("Content-Encoding")):
            yield from (self.packed[at : at + _CHUNK] for at in range(0, len(self.packed), _CHUNK))
            return
        headers = {"Content-Encoding": encoding}
        replay = urllib3.HTTPResponse(BytesIO(self.packed), headers, preload_content=False)
        try:
            yield from replay.stream(_CHUNK, decode_content=True)
        except urllib3.exceptions.DecodeError:
            raise damaged("it cannot be unpacked") from None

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
    """Raises TimeoutError after `timeout`, whatever the exchange is waiting for.

    A socket's timeout starts anew with each byte, and does not cover the look-up of a name. So the
    exchange has a thread of its own, which is left behind if it is late.
    """
    deadline = time.monotonic() + (timeout or math.inf)
    outcome: SimpleQueue[Received | Exception] = SimpleQueue()

    def exchange() -> Received:
        response = pool.urlopen(
            method,
            url,
            headers=headers,
            body=body,
            timeout=urllib3.Timeout(total=timeout),
            redirect=False,
            preload_content=False,
        )
        packed = BytesIO()
        while packed.write(response.read(_CHUNK, decode_content=False)):
            if time.monotonic() > deadline:
                response.close()
                raise TimeoutError
        response.release_conn()
        return Received(response, packed.getvalue())

    def report() -> None:
        try:
            outcome.put(exchange())
        except Exception as error:
            outcome.put(error)

    _run_aside(report)
    try:
        received = outcome.get(timeout=timeout)
    except Empty:
        raise TimeoutError from None
    if isinstance(received, Exception):
        raise received
    return received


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
