"""A stand-in for a kubelet, from which the real API server fetches `pods/log`."""

import ssl
import tempfile
import threading
from contextlib import suppress
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.lab import objects
from tests.lab.certificates import issue


class Kubelet:
    """A context manager, with a Node of its own.

    `raw(request)` replaces its answers: it gives the chunks of a body, whatever was asked for.
    """

    def __init__(self, cluster, name="node-1"):
        self.name = name
        self.requests = []  # each with `pod`, `container` and the parameters
        self.raw = None
        self._logs = {}
        self._closing = threading.Event()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as folder:
            certificate = issue(name, by=cluster.authority, hosts=["127.0.0.1"])
            tls.load_cert_chain(*certificate.save(Path(folder), "kubelet"))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.kubelet, self._server.block_on_close = self, False
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_port}},
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "capacity": room,
            "allocatable": room,
        }
        node = cluster.api.create(objects.manifest("v1", "Node", name, status=status))
        self.node = cluster.api.patch(node, {"spec": {"taints": None}})

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def write(self, pod, text, container=None, previous=False, at=None):
        """Add lines to a log, as of now. The container is by default the pod's first."""
        meta, container = pod["metadata"], container or pod["spec"]["containers"][0]["name"]
        stamp = (at or datetime.now(timezone.utc)).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
        key = f"{meta['namespace']}/{meta['name']}", container, previous
        self._logs.setdefault(key, []).extend((stamp, line) for line in text.splitlines())

    def hang(self, _request=None):
        self._closing.wait()
        return []

    def answer(self, request):
        self.requests.append(request)
        if self.raw:
            return self.raw(request)
        key = request["pod"], request["container"], request.get("previous") == "true"
        lines = self._logs.get(key, [])[-int(request.get("tailLines", 0)) :]
        stamped = request.get("timestamps") == "true"
        text = "".join(f"{stamp} {line}\n" if stamped else f"{line}\n" for stamp, line in lines)
        return [text.encode()[: int(request.get("limitBytes", 1 << 40))]]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        _, _, namespace, pod, container = url.path.split("/")
        request = {
            "pod": f"{namespace}/{pod}",
            "container": container,
            **dict(parse_qsl(url.query)),
        }
        chunks = self.server.kubelet.answer(request)
        with suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass
