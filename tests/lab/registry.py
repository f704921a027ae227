"""An OCI registry on loopback that serves charts."""

import json
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def _digest(data):
    return f"sha256:{sha256(data).hexdigest()}"


def _part(kind, data):
    media = f"application/vnd.cncf.helm.{kind}"
    return {"mediaType": media, "digest": _digest(data), "size": len(data)}


def pages_of(archives):
    """By URL path. `archives` are by repository, such as `charts/acme`, and version."""
    pages = {"/v2/": b"{}"}
    for (repository, version), archive in archives.items():
        config = json.dumps({"name": repository.rpartition("/")[2], "version": version}).encode()
        content = archive.read_bytes()
        parts = {
            "config": _part("config.v1+json", config),
            "layers": [_part("chart.content.v1.tar+gzip", content)],
        }
        manifest = json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **parts}).encode()
        tags = [tag for each, tag in archives if each == repository]
        own = {f"blobs/{_digest(each)}": each for each in (config, content)}
        own |= {f"manifests/{each}": manifest for each in (version, _digest(manifest))}
        own["tags/list"] = json.dumps({"tags": tags}).encode()
        pages |= {f"/v2/{repository}/{path}": body for path, body in own.items()}
    return pages


def handler_of(pages):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = pages.get(self.path.partition("?")[0], b"")
            self.send_response(200 if body else 404)
            is_manifest = "/manifests/" in self.path
            self.send_header("Content-Type", _MANIFEST if is_manifest else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Docker-Content-Digest", _digest(body))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def serving_charts(archives):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler_of(pages_of(archives))) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"oci://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def serving_chart(archive, name, version):
    with serving_charts({(f"charts/{name}", version): archive}) as registry:
        yield f"{registry}/charts/{name}"
