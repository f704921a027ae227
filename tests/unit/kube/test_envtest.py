"""The download of the official binaries, from a mirror on loopback."""

import hashlib
import io
import json
import tarfile
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kdoctor.kube.rehearsal import envtest
from kdoctor.kube.rehearsal.binaries import binaries_for, install
from kdoctor.model.errors import KdoctorError

NAME = "envtest-v1.35.10-linux-amd64.tar.gz"
SERVER = b"#!/bin/sh\necho Kubernetes v1.35.10\n"
PROGRAMS = {f"controller-tools/envtest/{name}": SERVER for name in ("etcd", "kube-apiserver")}


def archive_of(members):
    """A member whose content is a string is a link to that."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        body = self.server.files.get(self.path)
        is_moved = isinstance(body, str)
        self.send_response(302 if is_moved else 404 if body is None else 200)
        if is_moved:
            self.send_header("Location", body)
        self.end_headers()
        self.wfile.write(b"" if is_moved else body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, mocker, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("KDOCTOR_ENVTEST_INDEX", f"{server.url}/index")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
        mocker.patch("kdoctor.kube.rehearsal.binaries.find_spec", return_value=None)
        mocker.patch("platform.system", return_value="Linux")
        mocker.patch("platform.machine", return_value="x86_64")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def publish(mirror, archive, link="archive"):
    wanted = {"hash": hashlib.sha512(archive).hexdigest(), "selfLink": link}
    others = ["1.35.9-linux-amd64", "1.35.11-beta.0-linux-amd64", "1.35.11-darwin-arm64"]
    releases = {f"envtest-v{each}.tar.gz": {"hash": "0", "selfLink": "other"} for each in others}
    index = json.dumps({"releases": {"v1.35": releases | {NAME: wanted}}})
    mirror.files |= {"/index": index.encode(), "/archive": archive}


def fetched(minor=35):
    return binaries_for(minor, lambda *_: None)


def files_in(folder):
    return sorted(str(e.relative_to(folder)) for e in folder.rglob("*") if not e.is_dir())


def test_the_newest_patch_is_downloaded_once_and_only_its_programs_are_kept(mirror, tmp_path):
    strays = {"../../../escaped": b"x", str(tmp_path / "absolute"): b"x", "kubectl": b"x"}
    publish(mirror, archive_of({"etcd": str(tmp_path / "linked"), **PROGRAMS, **strays}), "moved")
    mirror.files["/moved"] = "/archive"
    assert fetched() == fetched() == tmp_path / "cache/kdoctor/kubernetes-1.35/bin"
    assert [path for path, _ in mirror.requests] == ["/index", "/moved", "/archive"]
    folder = "cache/kdoctor/kubernetes-1.35/bin"
    assert files_in(tmp_path) == [f"{folder}/etcd", f"{folder}/kube-apiserver"]


def test_conda_forge_may_lack_the_version(mirror, mocker):
    mocker.patch("kdoctor.kube.rehearsal.binaries.find_spec", return_value=True)
    lacking = KdoctorError("conda-forge does not have them")
    mocker.patch("kdoctor.kube.rehearsal.binaries.install", side_effect=lacking)
    publish(mirror, archive_of(PROGRAMS))
    assert (fetched() / "etcd").exists()
    with pytest.raises(KdoctorError, match=r"not have them.*no release of 1\.36 for linux-amd64"):
        fetched(36)


@pytest.mark.parametrize(
    ("archive", "served", "says"),
    [
        (archive_of(PROGRAMS), {"/archive": b"tampered"}, "does not have the checksum"),
        (archive_of(PROGRAMS), {"/archive": None}, "at 127.0.0.1 answers with the status 404"),
        (archive_of(PROGRAMS), {"/archive": "/archive"}, "redirected too often"),
        (archive_of(PROGRAMS), {"/archive": "file:///archive"}, "not a valid URL"),
        (archive_of(PROGRAMS), {"/index": b"<html>Log in</html>"}, "not a list of releases"),
        (archive_of(PROGRAMS), {"/index": b"\xff{"}, "not a list of releases"),
        (archive_of(PROGRAMS)[:60], {}, "cannot be unpacked"),
        (archive_of({"etcd": SERVER, "kube-apiserver": "etcd"}), {}, "has no kube-apiserver"),
        (archive_of(PROGRAMS | {"kube-apiserver": SERVER.replace(b"35", b"34")}), {}, "holds 1.34"),
    ],
    ids=range(9),
)
def test_a_bad_download_says_why_and_leaves_nothing(mirror, tmp_path, archive, served, says):
    publish(mirror, archive)
    mirror.files |= served
    with pytest.raises(KdoctorError, match=says):
        fetched()
    assert list((tmp_path / "cache/kdoctor").iterdir()) == []


def test_a_password_goes_only_to_the_mirror_and_into_no_error(mirror, monkeypatch):
    monkeypatch.setenv("KDOCTOR_ENVTEST_INDEX", mirror.url.replace("//", "//me:hush@") + "/index")
    publish(mirror, b"", f"http://localhost:{mirror.server_port}/elsewhere")
    with pytest.raises(KdoctorError, match="404") as error:
        fetched()
    assert "hush" not in str(error.value)
    basic = f"Basic {b64encode(b'me:hush').decode()}"
    assert mirror.requests == [("/index", basic), ("/elsewhere", None)]


def test_the_proxy_of_the_environment_is_used(mirror, monkeypatch, mocker):
    mocker.patch("kdoctor.kube.login.pool._matches", return_value=False)  # loopback is exempt
    monkeypatch.setenv("HTTP_PROXY", mirror.url)
    publish(mirror, archive_of(PROGRAMS))
    mirror.files = {mirror.url + path: body for path, body in mirror.files.items()}
    assert (fetched() / "etcd").exists()


def test_https_is_never_left():
    with pytest.raises(KdoctorError, match="away from https"):
        envtest._resolved("https://127.0.0.1/index", "http://127.0.0.1/index", "the index")


@pytest.mark.parametrize(("value", "says"), [("off", "is off"), ("mirror", "neither an http")])
def test_without_an_index_nothing_is_asked(mirror, monkeypatch, value, says):
    monkeypatch.setenv("KDOCTOR_ENVTEST_INDEX", value)
    with pytest.raises(KdoctorError, match=says):
        fetched()
    assert mirror.requests == []


def test_a_server_that_never_says_its_version_is_ended(monkeypatch, tmp_path):
    Path("kube-apiserver").write_text("#!/bin/sh\nsleep 600\n")
    Path("kube-apiserver").chmod(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    monkeypatch.setattr("kdoctor.kube.rehearsal.server._REQUEST_SECONDS", 0.1)
    with pytest.raises(KdoctorError, match=r"--version` did not finish .* ended it\.$"):
        fetched()


@pytest.mark.parametrize(
    ("stand_in", "seconds", "says"),
    [("import time; time.sleep(600)", 0.1, "took more than"), ("", 60, "could not be reached")],
)
def test_the_installer_has_a_time_limit_and_runs_no_file_of_the_current_folder(
    monkeypatch, tmp_path, stand_in, seconds, says
):
    Path("site").mkdir()
    Path("site/rattler.py").write_text(stand_in)
    Path("rattler.py").write_text("open('ran', 'w')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setattr("kdoctor.kube.rehearsal.binaries._INSTALL_SECONDS", seconds)
    with pytest.raises(KdoctorError, match=says):
        install(tmp_path / "cache/prefix", ["etcd"])
    assert (Path("ran").exists(), files_in(tmp_path / "cache")) == (False, [])
