"""At an issuer that accepts each refresh token once, kubectl still works after kdoctor."""

import errno
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
import yaml

from kdoctor.kube.login import log_in
from tests.cluster.kube.login.test_oidc import ANN, EXPIRED, bench, configure, id_token  # noqa: F401
from tests.conftest import KDOCTOR
from tests.lab.certificates import issue
from tests.lab.login import JsonHandler, serving, whoami, write

# ruff: noqa: F811 (the fixtures that are imported)


class Rotating(JsonHandler):
    def answer(self, body):
        server = self.server
        if self.command == "GET":
            return 200, {"token_endpoint": f"{server.url}/token"}
        meanwhile, server.meanwhile = server.meanwhile, lambda: None
        meanwhile()
        server.seen.append(given := dict(parse_qsl(body.decode()))["refresh_token"])
        if given != server.valid:
            return 400, {"error": "invalid_grant"}
        server.valid = f"next-{len(server.seen)}"
        return 200, {
            "access_token": "x",
            "id_token": server.id_token,
            "refresh_token": server.valid,
        }


@pytest.fixture
def issuer(bench, id_token):
    with serving(Rotating, issue("idp", by=bench.plane.authority, hosts=["127.0.0.1"])) as server:
        server.id_token, server.valid, server.meanwhile = id_token, "first", lambda: None
        yield server


@pytest.fixture
def file(bench, issuer):
    return configure(bench, issuer)


def assert_kubectl_can_refresh(bench, issuer, file):
    file.write_bytes(file.read_bytes().replace(issuer.id_token.encode(), EXPIRED.encode()))
    before, done = issuer.valid, bench.kubectl()
    assert done.returncode == 0, done.stderr
    assert ANN in done.stdout and issuer.valid != before


def litter():
    return [*Path().rglob("*.lock"), *Path().rglob(".partial-*")]


def test_several_contexts_and_runs_refresh_once(bench, issuer, file, offline):
    config = yaml.safe_load(file.read_text())
    config["contexts"] += [config["contexts"][0] | {"name": f"lab-{n}"} for n in range(3)]
    write(file, config)

    def check(_):
        return offline.json("check", "crds", "--contexts", "lab*", KUBECONFIG=str(file)).report

    with ThreadPoolExecutor() as pool:
        assert [len(each["reports"]) for each in pool.map(check, range(2))] == [4, 4]
    assert (issuer.seen, litter()) == (["first"], [])
    assert_kubectl_can_refresh(bench, issuer, file)


FORMS = {
    "comments": lambda text: f"# Zoë's ☃ 😀\n{text}preferences: {{colors: yes}}  # mine\n",
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_tokens_change(bench, issuer, file, form):
    text = file.read_text().replace(EXPIRED, f'"{EXPIRED}"').replace(": first", ': "first"')
    file.write_bytes((text := FORMS[form](text)).encode())
    log_in(None, None, None)
    expected = text.replace(EXPIRED, issuer.id_token).replace('"first"', '"next-1"')
    assert file.read_bytes().decode() == expected
    assert_kubectl_can_refresh(bench, issuer, file)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("line", ["", "id-token:", f"id-token: >-\n          {EXPIRED}"])
def test_however_the_old_id_token_is_written(bench, issuer, file, line, as_json):
    text = file.read_text().replace(f"id-token: {EXPIRED}", line)
    file.write_text(FORMS["json"](text) if as_json else text)
    assert bench.both_arrive()["username"] == ANN
    assert issuer.seen == ["first"]
    assert not as_json or json.loads(file.read_text())


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_they_go_into_the_file_that_has_the_user(bench, issuer, file, link, monkeypatch):
    config = yaml.safe_load(file.read_text())
    users = write("vault/users", {"users": config["users"]})
    users.chmod(0o640)
    link(Path("link"), users)
    others = [write(file, config | {"users": []}), write("shadowed", config)]
    before = [each.read_text() for each in others]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(file), "link", "shadowed"]))
    log_in(None, None, None)
    assert Path("link").samefile(users) and users.stat().st_mode & 0o777 == 0o640
    assert ([each.read_text() for each in others], litter()) == (before, [])
    assert_kubectl_can_refresh(bench, issuer, users)


def test_a_kubectl_that_refreshes_at_the_same_moment(bench, issuer, file):
    rival = []
    issuer.meanwhile = lambda: rival.append(bench.kubectl())
    assert whoami(log_in(None, None, None))["username"] == ANN
    assert rival[0].returncode == 0, rival[0].stderr
    assert_kubectl_can_refresh(bench, issuer, file)


def test_an_edit_during_the_refresh_is_kept(bench, issuer, file):
    edit = bench.plane.bin / "kubectl", "config", "set-context", "new", "--cluster=lab"
    issuer.meanwhile = lambda: subprocess.run(edit, check=True)
    log_in(None, None, None)
    assert "name: new" in file.read_text()
    assert_kubectl_can_refresh(bench, issuer, file)


def test_ctrl_c_during_the_refresh(bench, issuer, file, offline):
    asked, interrupted = threading.Event(), threading.Event()
    issuer.meanwhile = lambda: (asked.set(), interrupted.wait(60))
    with subprocess.Popen(
        [KDOCTOR, "check"], env=offline.environment | {"KUBECONFIG": file}
    ) as run:
        assert asked.wait(60)
        run.send_signal(signal.SIGTERM)
        interrupted.set()
    assert (run.returncode, litter()) == (128 + signal.SIGTERM, [])
    assert_kubectl_can_refresh(bench, issuer, file)


def test_a_locked_kubeconfig_keeps_its_token(bench, issuer, file, monkeypatch):
    monkeypatch.setattr("kdoctor.kube.login.token_file._LOCK_SECONDS", 0.1)
    (lock := Path(f"{file}.lock")).touch()
    assert f"delete {lock}" in bench.we_fail()
    assert (issuer.seen, litter()) == ([], [Path(lock.name)])
    lock.unlink()
    assert bench.both_arrive()["username"] == ANN


def test_a_pipe_keeps_its_token(bench, issuer, file):
    reader, writer = os.pipe()
    os.write(writer, file.read_bytes())
    os.close(writer)
    assert "run any kubectl command" in bench.we_fail(Path(f"/dev/fd/{reader}"))
    os.close(reader)
    assert issuer.seen == []


def test_an_entry_that_cannot_be_edited_keeps_its_token(bench, issuer, file):
    file.write_text(file.read_text().replace("refresh-token: first", "<<: {refresh-token: first}"))
    assert "run any kubectl command" in bench.we_fail()
    assert bench.kubectl().returncode == 0
    assert whoami(log_in(None, None, None))["username"] == ANN
    assert issuer.seen == ["first"]


def test_a_full_disk_keeps_its_token(bench, issuer, file, mocker):
    mocker.patch("tempfile.mkstemp", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    assert "no space left on device" in bench.we_fail()
    assert (issuer.seen, litter()) == ([], [])
