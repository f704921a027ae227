"""What the login tests share: one set of files, tried by kdoctor and by real kubectl."""

import base64
import json
import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from kdoctor.kube.login import log_in
from kdoctor.model.errors import KdoctorError
from tests.lab.certificates import issue

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
SECRET = "hunter2"


def encoded(content):
    return base64.b64encode(content).decode()


def whoami(login):
    pool, credential = login.session()
    headers = login.headers(credential)
    reply = pool.request("POST", login.server + REVIEWS, json=REVIEW, headers=headers, timeout=60)
    assert reply.status == 201, reply.data
    return reply.json()["status"]["userInfo"]


def kubeconfig(cluster, user, name="lab", **context):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }


def write(path, content):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return path


def script(path, body):
    path = write(path, f"#!{sys.executable}\nimport json, os, sys\n{body}\n")
    path.chmod(0o700)
    return path


class Bench:
    """Writes $KUBECONFIG, and logs in with it both ways."""

    def __init__(self, plane, monkeypatch):
        self.plane = plane
        self.admin = {"token": plane.tokens["admin"]}
        self.limited = {"token": plane.tokens["limited"]}
        self.cluster = {
            "server": plane.server,
            "certificate-authority-data": plane.authority.bundle,
        }
        monkeypatch.setenv("HOME", str(Path.cwd()))
        for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
            monkeypatch.delenv(name)

    def configure(self, user=None, cluster=None):
        """`cluster` changes the control plane's entry; None as a value unsets it."""
        config = kubeconfig(self.cluster | (cluster or {}), self.admin if user is None else user)
        return write(os.environ["KUBECONFIG"], config)

    def certificate(self, name):
        return issue(name, by=self.plane.authority, groups=["people"])

    def kubectl(self, file=None, context=None, as_user=None, as_groups=()):
        flags = {"kubeconfig": file, "context": context, "as": as_user}
        return subprocess.run(
            [self.plane.bin / "kubectl", "auth", "whoami", "-o", "json"]
            + [f"--{flag}={value}" for flag, value in flags.items() if value]
            + [f"--as-group={group}" for group in as_groups],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def both_arrive(self, file=None, context=None, as_user=None, as_groups=()):
        """The identity that the server sees, which must be the same for both."""
        ours = whoami(log_in(file, context, as_user, as_groups))
        theirs = self.kubectl(file, context, as_user, as_groups)
        assert theirs.returncode == 0, theirs.stderr
        assert ours == json.loads(theirs.stdout)["status"]["userInfo"]
        return ours

    def both_fail(self, file=None, context=None, as_user=None, as_groups=()):
        message = self.we_fail(file, context, as_user, as_groups)
        assert self.kubectl(file, context, as_user, as_groups).returncode != 0
        return message

    def we_fail(self, file=None, context=None, as_user=None, as_groups=()):
        with pytest.raises(KdoctorError) as caught:
            log_in(file, context, as_user, as_groups)
        message = str(caught.value)
        assert "\n" not in message
        assert not any(secret in message for secret in [SECRET, *self.plane.tokens.values()])
        return message


class JsonHandler(BaseHTTPRequestHandler):
    """Subclasses give `answer(body)`, which returns a status and a document."""

    def do_POST(self):
        status, document = self.answer(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, *chain):
    """A server on loopback, with TLS if a certificate (and its intermediates) is given."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.seen = []
        server.url = f"{'https' if chain else 'http'}://127.0.0.1:{server.server_port}"
        if chain:
            pem = b"".join([chain[0].key_pem, *(each.pem for each in chain)])
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(write("server.pem", pem.decode()))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
