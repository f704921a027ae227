"""An OCI registry on loopback that serves one chart."""

import json
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def _digest(data):
    return f"sha256:{sha256(data).hexdigest()}"


@contextmanager
def serving_chart(archive, name, version):
    config, content = json.dumps({"name": name, "version": version}).encode(), archive.read_bytes()

    def part(kind, data):
        media = f"application/vnd.cncf.helm.{kind}"
        return {"mediaType": media, "digest": _digest(data), "size": len(data)}

    parts = {
        "config": part("config.v1+json", config),
        "layers": [part("chart.content.v1.tar+gzip", content)],
    }
    manifest = json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **parts}).encode()
    by_last_step = {_digest(each): each for each in (config, content, manifest)}
    by_last_step |= {version: manifest, "list": json.dumps({"tags": [version]}).encode()}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = by_last_step.get(self.path.partition("?")[0].rpartition("/")[2], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", _MANIFEST if body == manifest else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Docker-Content-Digest", _digest(body))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"oci://127.0.0.1:{server.server_port}/charts/{name}"
        server.shutdown()
