"""A TLS server behind a Service: a real aggregated API, admission or conversion webhook."""

import json
import socket
import ssl
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.lab import objects
from tests.lab.api import ApiError
from tests.lab.certificates import issue

_NEVER_DIALLED = (
    "192.0.2.1"  # endpoints may not be loopback; the server dials the Service's address
)


class Backend:
    """A context manager. It serves the API groups in `groups`, and denies if `denial` is set.

    `respond(review)` replaces its answer to a review: a status and a body, or None to hang up.
    `handshake` is "tls", "plain" or "never".
    """

    def __init__(self, cluster, path, groups=(), signer=None, days=30):
        self.groups = set(groups)
        self.denial = None
        self.hangs = False
        self.respond = None
        self.handshake = "tls"
        self.requests = []  # of the reviews that it got
        self.verbs = ["list", "delete", "patch"]  # of its one type, `stats`
        self._api = cluster.api
        self._closing = threading.Event()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.service = self._api.create(objects.service(path, port))
        self.config = objects.client_config(path, port, cluster.authority.bundle)
        home, _, name = path.partition("/")
        certificate = issue(
            name, by=signer or cluster.authority, hosts=[f"{name}.{home}.svc"], days=days
        )
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as folder:
            self._tls.load_cert_chain(*certificate.save(Path(folder), "backend"))
        self._server = _Server((self.service["spec"]["clusterIP"], port), _Handler)
        self._server.backend = self
        make_endpoints(self._api, path, port)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, review):
        if review and "request" in review:  # a delete has a body too
            self.requests.append(review["request"])
            if self.respond:
                return self.respond(review)
            return 200, {**review, "response": self._review(review["request"])}
        group, _, rest = path.removeprefix("/apis/").partition("/")
        if group not in self.groups:
            return 404, {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404}
        if "/" not in rest:
            stats = {
                "name": "stats",
                "singularName": "stat",
                "kind": "Stat",
                "namespaced": False,
                "verbs": self.verbs,
            }
            return 200, {
                "kind": "APIResourceList",
                "apiVersion": "v1",
                "groupVersion": f"{group}/{rest}",
                "resources": [stats],
            }
        if self.hangs:
            self.hang()
        return 200, {"kind": "StatList", "apiVersion": f"{group}/v1", "metadata": {}, "items": []}

    def hang(self, _review=None):
        self._closing.wait()

    def _review(self, request):
        if version := request.get("desiredAPIVersion"):
            converted = [{**each, "apiVersion": version} for each in request["objects"]]
            return {
                "uid": request["uid"],
                "result": {"status": "Success"},
                "convertedObjects": converted,
            }
        return {
            "uid": request["uid"],
            "allowed": not self.denial,
            "status": {"message": self.denial},
        }


def make_endpoints(api, path, port):
    """What the endpoint controllers would write for a ready pod."""
    ports = [{"name": "https", "port": port}]
    subsets = [{"addresses": [{"ip": _NEVER_DIALLED}], "ports": ports}]
    with suppress(ApiError):  # the real controller, where it runs, may be quicker
        api.create(objects.manifest("v1", "Endpoints", path, subsets=subsets))
    api.create(
        objects.manifest(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            path,
            metadata={"labels": {"kubernetes.io/service-name": path.partition("/")[2]}},
            addressType="IPv4",
            ports=ports,
            endpoints=[{"addresses": [_NEVER_DIALLED], "conditions": {"ready": True}}],
        )
    )


class _Server(ThreadingHTTPServer):
    block_on_close = False
    request_queue_size = 128

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)  # the base class would also look the name up

    def finish_request(self, request, client_address):
        with suppress(OSError):
            if self.backend.handshake == "never":
                self.backend.hang()
            elif self.backend.handshake == "plain":
                request.recv(65536)
                request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            else:
                with self.backend._tls.wrap_socket(request, server_side=True) as secured:
                    super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.backend.answer(self.path.partition("?")[0], sent and json.loads(sent))
        if reply is None:
            return
        status, answer = reply
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
