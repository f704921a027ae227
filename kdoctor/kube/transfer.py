"""One HTTP exchange, bounded as a whole."""

import threading
import time
import zlib
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import urllib3
from urllib3.exceptions import HTTPError

from kdoctor.kube.errors import damaged, no_answer
from kdoctor.kube.hang_up import CURRENT_CALL, Call

_CHUNK = 1 << 17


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

    threading.Thread(target=exchange, daemon=True).start()
    return Received(next_part(), chunks())


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Bit by bit, since a large list unpacks to twenty times as much."""
    stream = None
    try:
        for packed in chunks:
            while packed:
                if stream is None or stream.eof:  # a gateway may send several gzip members
                    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
                if unpacked := stream.decompress(packed, _CHUNK):
                    yield unpacked
                packed = stream.unused_data if stream.eof else stream.unconsumed_tail
    except zlib.error:
        raise damaged("it cannot be unpacked") from None
    if stream and not stream.eof:
        raise damaged("it cannot be unpacked")
