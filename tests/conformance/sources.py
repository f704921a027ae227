"""Charts and Git repositories for the scenes, served on loopback."""

import gzip
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.charts import as_yaml

VERSIONS = {"before": "1.0.0", "after": "2.0.0"}


def stages(scene):
    return [each for each in VERSIONS if isinstance(getattr(scene, each), list)]


def write_chart(folder, scene, stage, name=None):
    chart = {"apiVersion": "v2", "name": name or scene.id, "version": VERSIONS[stage]}
    write(folder / "Chart.yaml", chart)
    for number, each in enumerate(scene.manifests(stage)):
        write(folder / each.pop("folder", "templates") / f"{number}.yaml", each)
    return folder


def write(file, *manifests):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(as_yaml(*manifests))


def commit(repository, message="Scenes"):
    identity = ("-c", "user.name=lab", "-c", "user.email=lab@localhost")
    for words in (("init", "-b", "main"), ("add", "."), (*identity, "commit", "-m", message)):
        git(repository, *words)


def git(folder, *words, stdin=b""):
    nothing_of_the_users = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        ["git", *words],
        cwd=folder,
        env=nothing_of_the_users,
        input=stdin,
        capture_output=True,
        check=True,
    ).stdout


class _Handler(SimpleHTTPRequestHandler):
    """Files, and Git's smart protocol for the folder `git`."""

    def do_GET(self):
        if "git-upload-pack" not in self.path:
            return super().do_GET()
        refs = self._upload_pack("--advertise-refs")
        return self._reply("advertisement", b"001e# service=git-upload-pack\n0000" + refs)

    def do_POST(self):
        wanted = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            wanted = gzip.decompress(wanted)
        self._reply("result", self._upload_pack(stdin=wanted))

    def _upload_pack(self, *flags, stdin=b""):
        return git(self.directory, "upload-pack", "--stateless-rpc", *flags, "git", stdin=stdin)

    def _reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
