"""Exec plugins."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pexpect
import pytest

from kdoctor.kube.login import exec_plugin, log_in
from kdoctor.model.errors import KdoctorError
from tests.conftest import ROOT
from tests.lab.login import SECRET, Bench, kubeconfig, script, whoami, write
from tests.lab.waiting import until

V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
ANSWER = """
request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps([request, sys.argv[1:], os.getenv("TEAM")]), file=open("runs", "a"), flush=True)
print(json.dumps({**request, "status": json.load(open("status"))}))
"""


@pytest.fixture
def bench(control_plane, monkeypatch):
    return Bench(control_plane, monkeypatch)


def plugin(body=ANSWER, **settings):
    """A user whose plugin answers with what `answer` last wrote."""
    command = str(script("bin/plugin", body))
    return {"exec": {"apiVersion": V1BETA1, "command": command, **settings}}


def answer(status, minutes=None):
    expiry = minutes and (datetime.now(timezone.utc) + timedelta(minutes=minutes)).isoformat()
    write("status", json.dumps(status | {"expirationTimestamp": expiry}))


def certificate_status(certificate):
    return {
        "clientCertificateData": certificate.pem.decode(),
        "clientKeyData": certificate.key_pem.decode(),
    }


def runs():
    return [json.loads(line) for line in Path("runs").read_text().splitlines()]


def in_threads(action):
    with ThreadPoolExecutor(16) as threads:
        return list(threads.map(lambda _: action(), range(16)))


@pytest.mark.parametrize(
    "settings",
    [{"env": None}, {"apiVersion": V1, "interactiveMode": "Never", "provideClusterInfo": True}],
)
def test_a_plugin_is_told_what_kubectl_tells_it(bench, settings):
    passed = {"args": ["get", "a b"], "env": [{"name": "TEAM", "value": "red"}]}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    cluster = {"extensions": [extension], "tls-server-name": "localhost"}
    bench.configure(plugin(**passed | settings), cluster)
    answer(bench.limited)
    assert bench.both_arrive()["username"] == "limited"
    ours, theirs = runs()
    assert ours == theirs


def test_a_command_is_relative_to_its_kubeconfig_or_found_in_our_path(bench, monkeypatch):
    answer(bench.limited)
    file = write("kube/config", kubeconfig(bench.cluster, plugin(command="../bin/plugin")))
    assert bench.both_arrive(file)["username"] == "limited"
    bench.configure(plugin(command="plugin", env=[{"name": "PATH", "value": "/nowhere"}]))
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    assert bench.both_arrive()["username"] == "limited"


def test_fixed_credentials_outrank_a_plugin(bench):
    answer(bench.limited)
    bench.configure(plugin() | bench.admin)
    assert bench.both_arrive()["username"] == "admin"
    bench.certificate("ann").save(Path(), "ann")
    bench.configure(plugin() | {"client-certificate": "ann.crt", "client-key": "ann.key"})
    assert bench.both_arrive()["username"] == "ann"
    assert not Path("runs").exists()


def printing(**answer):
    return f"print({json.dumps({'kind': 'ExecCredential', 'apiVersion': V1BETA1} | answer)!r})"


@pytest.mark.parametrize(
    ("body", "settings", "expected"),
    [
        (f"print('{SECRET}'); sys.exit(3)", {"args": [SECRET]}, "failed with exit code 3"),
        (f"print('{SECRET}')", {}, "did not print a valid ExecCredential"),
        (printing(status={}), {}, "neither a token nor"),
        (printing(status={"clientKeyData": SECRET}), {}, "only one of"),
        (printing(status={"token": f"{SECRET}\n"}), {}, "line break"),
        (printing(status={"token": SECRET}, apiVersion=V1), {}, "did not answer in the apiVersion"),
        ("", {"command": "no-such-plugin", "installHint": "Get\nit"}, "was not found: Get it"),
        ("", {"command": os.devnull}, "cannot be started: permission denied"),
        ("", {"command": ""}, "has no command"),
        ("", {"args": ["\0"]}, "cannot be passed"),
        ("", {"apiVersion": "client.authentication.k8s.io/v1alpha1"}, "needs the apiVersion"),
        ("", {"apiVersion": V1}, "needs an interactiveMode"),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
def test_a_failing_plugin_is_never_an_anonymous_login(bench, body, settings, expected):
    bench.configure(plugin(body, **settings))
    assert expected in bench.both_fail()


def test_a_plugin_explains_itself_on_stderr(bench, capfd):
    bench.configure(plugin("sys.exit('run sso login')"))
    bench.we_fail()
    assert capfd.readouterr() == ("", "run sso login\n")


def test_a_hanging_plugin_is_ended_with_its_children(bench, mocker):
    mocker.patch.object(exec_plugin, "TIMEOUT_SECONDS", 2)
    command = write("hang", "#!/bin/sh\nsleep 60 3>alive &\nwait\n")
    command.chmod(0o700)
    os.mkfifo("alive")
    with os.fdopen(os.open("alive", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as held_by_child:
        bench.configure(plugin(command=str(command)))
        assert "did not answer within 2 s" in bench.we_fail()
        until(lambda: held_by_child.read() == b"", "the child to end", timeout=20)


def test_a_plugin_may_prompt_on_a_terminal(bench):
    prompt = "print('code?', file=sys.stderr); assert input() == '123'"
    bench.configure(plugin(prompt + ANSWER, interactiveMode="Always"))
    answer(bench.limited)
    program = "from kdoctor.kube.login import log_in; log_in(None, None, None)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with pexpect.spawn(sys.executable, ["-c", program], env=environment, timeout=60) as terminal:
        terminal.expect_exact("code?")
        terminal.sendline("123")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    assert runs()[0][0]["spec"] == {"interactive": True}


def test_a_plugin_runs_again_once_at_expiry(bench, mocker):
    bench.configure(plugin())
    answer(bench.limited, minutes=2)
    login = log_in(None, None, None)
    answer(bench.admin, minutes=60)
    assert set(in_threads(lambda: whoami(login)["username"])) == {"limited"}
    mocker.patch("time.time", lambda now=time.time: now() + 180)
    assert set(in_threads(lambda: whoami(login)["username"])) == {"admin"}
    assert len(runs()) == 2


def test_a_token_that_arrives_expired_is_not_fetched_for_each_request(bench):
    bench.configure(plugin())
    answer(bench.limited, minutes=-5)
    in_threads(log_in(None, None, None).session)
    assert len(runs()) == 1


@pytest.mark.parametrize("kind", ["token", "certificate"])
def test_one_rejection_seen_by_many_threads_runs_the_plugin_once(bench, kind):
    def status(name):
        if kind == "token":
            return {"token": bench.plane.tokens[name]}
        return certificate_status(bench.certificate(name))

    bench.configure(plugin())
    answer(status("limited"))
    assert bench.both_arrive()["username"] == "limited"
    login = log_in(None, None, None)
    Path("runs").unlink()

    _, rejected = login.session()
    answer(status("admin"))
    assert all(in_threads(lambda: login.renew(rejected)))
    assert (whoami(login)["username"], len(runs())) == ("admin", 1)

    _, rejected_again = login.session()
    assert not any(in_threads(lambda: login.renew(rejected_again)))
    assert len(runs()) == 2


def test_a_plugin_that_starts_failing_is_not_tried_by_every_thread(bench):
    bench.configure(plugin())
    answer(bench.limited)
    login = log_in(None, None, None)
    answer({})
    for _ in range(3):
        with pytest.raises(KdoctorError, match="neither a token nor"):
            login.renew(login.session()[1])
    assert len(runs()) == 2
