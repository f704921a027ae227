"""A TLS proxy on loopback, in front of the real API server, that logs requests and injects faults.

A fault is a function from a `Request` to the `Reply` to send, or to None to reset the connection.
"""

import gzip
import json
import re
import socket
import ssl
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode

import urllib3

from tests.lab.certificates import issue

_PASSED_ON = ("accept", "authorization", "content-type")
_PASSED_BACK = ("Audit-Id", "Content-Type", "Retry-After")


@dataclass
class Reply:
    status: int
    body: bytes
    headers: dict = field(default_factory=dict)
    breaks_off: bool = False  # halfway through the length that it announced
    trickles: bool = False
    drips_headers: bool = False
    stalls: bool = False  # halfway through the length that it announced


@dataclass(eq=False)
class Request:
    proxy: "FaultProxy" = field(repr=False)
    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)
    body: bytes

    @property
    def persists(self):
        # The server ignores the query of a DELETE that has a body.
        options = json.loads(self.body) if self.method == "DELETE" and self.body else self.query
        return self.method != "GET" and not options.get("dryRun")

    def forward(self):
        answer = self.proxy.upstream.request(
            self.method,
            f"{self.path}?{urlencode(self.query)}",
            body=self.body or None,
            headers=self.headers,
        )
        kept = {name: answer.headers.get(name) for name in _PASSED_BACK}
        return Reply(answer.status, answer.data, {k: v for k, v in kept.items() if v})


class FaultProxy:
    """A context manager. `kubeconfig` logs in through it as the administrator."""

    def __init__(self, cluster):
        self.log = []
        self.in_flight = []
        self.on_arrival = lambda request: None
        self.closing = threading.Event()
        self._rules = []
        trust = ssl.create_default_context(cafile=cluster.ca_file)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.upstream = urllib3.HTTPSConnectionPool(
            "127.0.0.1", cluster.port, ssl_context=trust, maxsize=64, retries=False, timeout=90
        )
        certificate = issue("proxy", by=cluster.authority, hosts=["127.0.0.1"])
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*certificate.save(cluster.folder, "proxy"))
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.server = f"https://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self.kubeconfig = cluster.write_kubeconfig("proxied", cluster.tokens["admin"], self.server)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self.upstream.close()

    def inject(self, fault, where, after=0, times=float("inf")):
        """`where` is a test for a request, or a pattern for its whole path. The latest rule wins.

        Returns a list, which fills with the requests that meet the fault.
        """
        matches = where if callable(where) else lambda request: re.fullmatch(where, request.path)
        seen, hits = count(), []

        def rule(request):
            if matches(request) and after <= next(seen) < after + times:
                hits.append(request)
                return fault
            return None

        self._rules.insert(0, rule)
        return hits

    def heal(self):
        self._rules = []
        self.log = []

    def answer(self, request):
        self.on_arrival(request)
        self.log.append(request)
        self.in_flight.append(request)
        try:
            faults = filter(None, (rule(request) for rule in self._rules))
            return next(faults, Request.forward)(request)
        finally:
            self.in_flight.remove(request)

    @property
    def writes(self):
        return [request for request in self.log if request.persists]


def is_write(request):
    return request.persists


def is_dry_run(request):
    return request.method != "GET" and not request.persists


def status(code, headers=None, **metadata):
    """Refuse as the API server would."""
    body = {"kind": "Status", "message": f"injected {code}", "code": code, "metadata": metadata}
    return page(code, json.dumps(body).encode(), headers)


def page(code, body, headers=None):
    return lambda _: Reply(code, body, headers or {})


def reset(_):
    return None


def lose_the_answer(request):
    request.forward()


def hang(request):
    request.proxy.closing.wait()


def break_off(request):
    return replace(request.forward(), breaks_off=True)


def trickle(request):
    return replace(request.forward(), trickles=True)


def drip_headers(request):
    return replace(request.forward(), drips_headers=True)


def stall(request):
    return replace(request.forward(), stalls=True)


def echo(request):
    return Reply(200, request.body)


def cut_json(request):
    reply = request.forward()
    return replace(reply, body=_half(reply.body))


def cut_gzip(request):
    reply = request.forward()
    return Reply(reply.status, _half(gzip.compress(reply.body)), {"Content-Encoding": "gzip"})


def plain_json(request):
    """Answer as a server that knows neither aggregated discovery nor metadata lists."""
    return replace(request, headers=request.headers | {"accept": "application/json"}).forward()


def lagging(revision):
    """Answer as a watch cache that has got no further than this resourceVersion."""
    then = {"resourceVersion": revision, "resourceVersionMatch": "Exact"}
    return lambda request: replace(request, query=request.query | then).forward()


def replaying():
    """Answer each path as the server did the first time, like a view that has stopped moving."""
    earlier = {}
    return lambda request: earlier.setdefault(request.path, request.forward())


def is_for_the_cache(request):
    return request.query.get("resourceVersion") == "0"


def first(action):
    """Do something just before the request reaches the server."""

    def fault(request):
        action()
        return request.forward()

    return fault


def then(action):
    """Do something once the server has answered, and before the client knows."""

    def fault(request):
        reply = request.forward()
        action()
        return reply

    return fault


def _half(data):
    return data[: len(data) // 2]


class _Server(ThreadingHTTPServer):
    block_on_close = False
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)  # the base class would also look the name up

    def finish_request(self, request, client_address):
        with (
            suppress(OSError, urllib3.exceptions.HTTPError),
            self.proxy.tls.wrap_socket(request, server_side=True) as secured,
        ):
            super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        proxy = self.server.proxy
        path, _, query = self.path.partition("?")
        headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the client went away in mid-request")
        reply = proxy.answer(
            Request(proxy, self.command, path, dict(parse_qsl(query)), headers, body)
        )
        if reply is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        else:
            self._send(reply)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _send(self, reply):
        # JSON may begin with any amount of white space.
        padding = 100_000 if reply.trickles else 0
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": padding + len(reply.body)}.items():
            self.send_header(name, str(value))
        if reply.drips_headers:
            self.flush_headers()
            self.wfile.write(b"X-Padding: ")
            self._drip(b"x", 60_000)
        self.end_headers()
        self._drip(b" ", padding)
        self.wfile.write(_half(reply.body) if reply.breaks_off or reply.stalls else reply.body)
        if reply.stalls:
            self.server.proxy.closing.wait()
        self.close_connection |= reply.breaks_off or reply.stalls

    def _drip(self, byte, times):
        for _ in range(times):
            self.wfile.write(byte)
            if self.server.proxy.closing.wait(0.1):
                raise ConnectionError("the proxy is closing")

    def log_message(self, *_):
        pass
