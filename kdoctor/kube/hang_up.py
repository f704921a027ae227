"""Close a request's connection from another thread.

urllib3 can do that only once all headers have come, and not through an HTTPS proxy.
"""

import socket
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import urllib3


class Call:
    """One request, from when it is made until its connection is back in the pool."""

    def __init__(self) -> None:
        self.socket: Any = None
        self.response: urllib3.BaseHTTPResponse | None = None
        self.is_over = False

    def hang_up(self) -> None:
        """The thread that waits for the server wakes up, and closes the connection."""
        self.is_over = True
        is_back_in_pool = self.response is not None and self.response.connection is None
        if self.socket and not is_back_in_pool:
            plain = getattr(self.socket, "socket", self.socket)  # TLS inside a proxy's TLS
            with suppress(OSError):
                # SSLSocket's own method would take the TLS state from under that thread.
                socket.socket.shutdown(plain, socket.SHUT_RDWR)


CURRENT_CALL: ContextVar[Call] = ContextVar("current call")


def with_hang_up(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Its connections tell the current call which socket it waits on."""
    classes = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _telling(each) for scheme, each in classes.items()}
    return manager


class _Telling:
    sock: Any

    def getresponse(self) -> Any:
        if call := CURRENT_CALL.get(None):
            call.socket = self.sock
            if call.is_over:
                raise TimeoutError
        return super().getresponse()  # type: ignore[misc]


@cache
def _telling(pool: Any) -> Any:
    connection = type(pool.ConnectionCls.__name__, (_Telling, pool.ConnectionCls), {})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection})
