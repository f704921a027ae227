"""Kubeconfig files, plain credentials, impersonation and service accounts."""

import json
import logging
import os
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from kdoctor.kube.login import log_in
from tests.conftest import ROOT
from tests.lab.certificates import issue
from tests.lab.login import SECRET, Bench, encoded, kubeconfig, whoami, write


@pytest.fixture
def bench(control_plane, monkeypatch):
    return Bench(control_plane, monkeypatch)


def certificate_data(certificate):
    return {
        "client-certificate-data": certificate.bundle,
        "client-key-data": encoded(certificate.key_pem),
    }


def test_the_first_file_wins_and_empty_or_missing_ones_are_passed_over(bench, monkeypatch):
    files = [
        "missing",
        write("empty", ""),
        "",
        write("first", kubeconfig(bench.cluster, bench.limited, "one", namespace="shop")),
        write("same-names", kubeconfig(bench.cluster, bench.admin | {"as": "eve"}, "one")),
        write("last", kubeconfig(bench.cluster, bench.admin, "two")),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    assert bench.both_arrive()["username"] == "limited"
    assert bench.both_arrive(context="two")["username"] == "admin"
    first, last = log_in(None, None, None), log_in(None, "two", None)
    assert (first.context, first.namespace) == ("one", "shop")
    assert (last.context, last.namespace) == ("two", "default")


def test_a_file_out_of_reach_does_not_hand_over_to_the_next(bench, monkeypatch):
    Path("loop").symlink_to("loop")
    monkeypatch.setenv("KUBECONFIG", f"loop{os.pathsep}{bench.configure()}")
    assert "cannot read the kubeconfig loop" in bench.both_fail()


def test_a_relative_path_starts_at_its_own_file(bench, monkeypatch):
    cluster = {"server": bench.plane.server, "certificate-authority": "ca.crt"}
    user = {"client-certificate": "ann.crt", "client-key": "../b/ann.key"}
    config = kubeconfig(cluster, user)
    write("b/config", {"users": config.pop("users"), "clusters": None})
    write("a/config", config)
    bench.plane.authority.save(Path("a"), "ca")
    bench.certificate("ann").save(Path("b"), "ann")
    monkeypatch.setenv("KUBECONFIG", f"a/config{os.pathsep}b/config")
    assert bench.both_arrive()["username"] == "ann"


def test_a_named_file_is_not_merged_with_the_environment(bench):
    bench.configure()
    named = write("named", kubeconfig(bench.cluster, bench.limited, "named"))
    assert bench.both_arrive(named)["username"] == "limited"
    assert "no context 'lab'" in bench.both_fail(named, "lab")
    assert "missing: it does not exist" in bench.both_fail(Path("missing"))
    assert "is a directory" in bench.both_fail(Path.cwd())


def test_the_home_folder_is_the_default(bench, monkeypatch):
    write(".kube/config", kubeconfig(bench.cluster, bench.limited))
    assert "no kubeconfig found" in bench.we_fail()
    monkeypatch.setenv("KUBECONFIG", "")
    assert bench.both_arrive()["username"] == "limited"


@pytest.mark.parametrize(
    "spell",
    [
        lambda config: json.dumps(config, indent="\t"),
        lambda config: yaml.safe_dump(config).replace(": lab\n", ": 2025-01-31\n"),
        lambda config: "\ufeff" + yaml.safe_dump(config).replace("\n", "\r\n"),
        lambda config: f"---\n{yaml.safe_dump(config)}preferences: {{}}\n---\n",
    ],
    ids=["json with tabs", "a date as a name", "windows", "document markers"],
)
def test_spellings(bench, spell):
    file = write("config", spell(kubeconfig(bench.cluster, bench.admin)))
    assert bench.both_arrive(file)["username"] == "admin"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"users:\n- token: {SECRET}: x\n", "not valid YAML (line 2)"),
        (f"token: \0{SECRET}", "not valid YAML"),
        (SECRET, "not a valid kubeconfig"),
        (f"users: [{{name: a, user: {{token: [{SECRET}]}}}}]", "users[0].user.token"),
        ("users: [{name: a}, {name: a}]", "the user 'a' more than once"),
    ],
)
def test_a_broken_file_is_named_but_not_quoted(bench, content, expected):
    file = write("broken", content)
    message = bench.both_fail(file)
    assert expected in message
    assert str(file) in message


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"current-context": ""}, "no current context"),
        ({"current-context": "lap"}, "no context 'lap' (did you mean 'lab'?)"),
        ({"clusters": []}, "no cluster 'lab'"),
        ({"users": []}, "no user 'lab'"),
        ({"clusters": [{"name": "lab", "cluster": {}}]}, "server of the context 'lab'"),
    ],
)
def test_a_dangling_name_is_an_error(bench, change, expected):
    # kubectl is left out, since it would dial localhost:8080.
    file = write("config", kubeconfig(bench.cluster, bench.admin) | change)
    assert expected in bench.we_fail(file)


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({}, "has no credentials"),
        ({"token": f"{SECRET}\n"}, "line break"),
        ({"token": SECRET, "username": "ann", "password": SECRET}, "a token and a password"),
        ({"tokenFile": "missing"}, "cannot read the token file"),
        ({"tokenFile": f"eyJ{SECRET}"}, "pasted secret"),
        ({"tokenFile": os.devnull}, "is empty"),
        ({"client-certificate-data": "eA=="}, "no client key"),
        ({"client-certificate-data": "eA==", "client-key": "missing"}, "client-key file"),
        ({"client-certificate-data": "eA==", "client-key": f"LS0tLS1{SECRET}"}, "pasted secret"),
        ({"client-certificate-data": "eA==", "client-key-data": f"{SECRET}!"}, "not valid base64"),
        ({"client-certificate-data": "eA==", "client-key-data": "eA=="}, "not a matching pair"),
        (certificate_data(issue("a")) | {"client-key-data": encoded(issue("b").key_pem)}, "pair"),
        (certificate_data(issue("a")) | {"client-key": os.devnull}, "both client-key and"),
        ({"auth-provider": {"name": "gcp"}}, "switch the kubeconfig to an exec plugin"),
    ],
)
def test_unusable_credentials(bench, user, expected):
    bench.configure(user)
    assert expected in bench.both_fail()


def test_a_client_key_is_on_disk_only_in_private_and_while_it_is_loaded(bench, mocker):
    temporary = Path("tmp").absolute()
    temporary.mkdir()
    mocker.patch("tempfile.tempdir", str(temporary))
    load, modes = ssl.SSLContext.load_cert_chain, []

    def watch(context, certificate, key, **more):
        modes.append(key.parent.stat().st_mode & 0o777)
        load(context, certificate, key, **more)

    mocker.patch.object(ssl.SSLContext, "load_cert_chain", watch)
    ann = certificate_data(bench.certificate("ann"))
    bench.configure(ann)
    assert bench.both_arrive()["username"] == "ann"
    bench.configure(ann | {"client-key-data": encoded(issue("other").key_pem)})
    assert "not a matching pair" in bench.we_fail()
    assert (modes, list(temporary.iterdir())) == ([0o700, 0o700], [])

    temporary.rmdir()
    assert "needs a writable temporary folder" in bench.we_fail()


def test_a_token_login_writes_no_file_and_loads_no_models(bench):
    """A pod's file system may be read-only, and the package's models take seconds to import."""
    bench.configure()
    program = """
import os, sys
from kdoctor.kube.login import log_in
def watch(event, details):
    if event == "open" and not isinstance(details[0], int):
        assert not details[2] & (os.O_WRONLY | os.O_RDWR), details
sys.addaudithook(watch)
log_in(None, None, None).session()
assert "kubernetes.config" in sys.modules
assert not [name for name in sys.modules if name.startswith("kubernetes.client.models.")]
"""
    subprocess.run([sys.executable, "-B", "-c", program], cwd=ROOT, check=True)


def test_no_credential_is_logged(bench, caplog):
    caplog.set_level(logging.DEBUG)
    bench.configure()
    whoami(log_in(None, None, None))
    assert caplog.records
    bench.configure({"tokenFile": str(write("token", f"{SECRET}\n{SECRET}"))})
    assert "line break" in bench.we_fail()
    assert bench.admin["token"] not in caplog.text
    assert SECRET not in caplog.text


def test_a_certificate_file_may_hold_a_comment_in_any_encoding(bench):
    Path("ca.crt").write_bytes("Zoë\n".encode("latin-1") + bench.plane.authority.pem)
    bench.configure(cluster={"certificate-authority-data": "", "certificate-authority": "ca.crt"})
    assert bench.both_arrive()["username"] == "admin"


def test_empty_values_and_stray_keys_do_not_count(bench):
    config = kubeconfig(bench.cluster, bench.admin | {"tokenFile": "", "client-certificate": ""})
    config["contexts"] += [{"name": "misindented", "context": None, "user": "ann"}, {}]
    config["clusters"][0]["cluster"]["extensions"] = [{"name": "x", "extension": {True: 1.5}}]
    assert bench.both_arrive(write("config", config))["username"] == "admin"


def test_a_large_certificate(bench):
    ann = bench.certificate("ann")
    padded = encoded(b"a comment\n" * 20_000 + ann.pem)
    bench.configure(certificate_data(ann) | {"client-certificate-data": padded})
    assert bench.both_arrive()["username"] == "ann"


def test_a_token_file_outranks_a_token_while_it_can_be_read(bench):
    bench.configure(bench.admin | {"tokenFile": "token"})
    assert bench.both_arrive()["username"] == "admin"
    write("token", bench.limited["token"] + "\n")
    assert bench.both_arrive()["username"] == "limited"


def test_a_rotated_token_file_is_read_again(bench, mocker):
    token = write("token", "revoked\n")
    bench.configure({"tokenFile": "token"})
    login = log_in(None, None, None)
    _, rejected = login.session()
    assert not login.renew(rejected)
    write(token, bench.admin["token"])
    assert login.renew(login.session()[1])
    assert whoami(login)["username"] == "admin"

    write(token, bench.limited["token"])
    assert whoami(login)["username"] == "admin"
    mocker.patch("time.time", lambda now=time.time: now() + 61)
    assert whoami(login)["username"] == "limited"

    token.unlink()
    assert not login.renew(login.session()[1])
    assert whoami(login)["username"] == "limited"


def test_a_fixed_token_is_not_worth_a_retry_and_headers_are_not_shared(bench):
    bench.configure()
    login = log_in(None, None, None)
    pool, credential = login.session()
    login.headers(credential)["Accept"] = "text/plain"
    assert not login.renew(credential)
    assert login.session()[0] is pool
    assert "Accept" not in login.headers(credential)


def test_impersonation(bench):
    extra = {"example.com/team 100%": ["red", "blue, green"]}
    acting = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b, c"], "as-user-extra": extra}
    bench.configure(bench.admin | acting)
    groups = ["a", "b, c", "system:authenticated"]
    assert bench.both_arrive() == {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}
    assert bench.both_arrive(as_user="bob")["username"] == "bob"
    assert bench.both_arrive(as_groups=["x"])["groups"] == ["x", "system:authenticated"]


def test_impersonation_that_cannot_be_sent(bench):
    bench.configure()
    assert "needs a user" in bench.both_fail(as_groups=["x"])
    assert "control character" in bench.both_fail(as_user="a\nb")
