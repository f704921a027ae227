"""One HTTP exchange, bounded as a whole."""

import math
import threading
import time
from queue import Empty, SimpleQueue

import urllib3

Received = tuple[urllib3.BaseHTTPResponse, bytes]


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
        chunks = []
        while chunk := response.read1(1 << 20, decode_content=True):
            chunks.append(chunk)
            if time.monotonic() > deadline:
                response.close()
                raise TimeoutError
        response.release_conn()
        return response, b"".join(chunks)

    def report() -> None:
        try:
            outcome.put(exchange())
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=report, daemon=True).start()
    try:
        received = outcome.get(timeout=timeout)
    except Empty:
        raise TimeoutError from None
    if isinstance(received, Exception):
        raise received
    return received
