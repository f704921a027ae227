"""The oidc auth-provider. A service account token serves as an id-token that the server accepts."""

import time
from urllib.parse import parse_qsl

import pytest

from kdoctor.kube.login import log_in
from tests.lab.certificates import issue
from tests.lab.login import SECRET, Bench, JsonHandler, encoded, serving

ACCOUNT = {
    "apiVersion": "v1",
    "kind": "ServiceAccount",
    "metadata": {"namespace": "default", "name": "ann"},
}
ANN = "system:serviceaccount:default:ann"
CLIENT = "Basic " + encoded(f"cli:{SECRET}".encode())
EXPIRED = "e30." + encoded(b'{"exp": 1}').rstrip("=") + ".x"


class Issuer(JsonHandler):
    def answer(self, body):
        server, form = self.server, dict(parse_qsl(body.decode()))
        if self.command == "GET":
            return 200, {"token_endpoint": f"{server.url}/token"}
        knows_client = {
            "header": self.headers["Authorization"] == CLIENT,
            "form": (form.get("client_id"), form.get("client_secret")) == ("cli", SECRET),
        }[server.wants_client_in]
        if not knows_client or form["refresh_token"] not in ("first", "second"):
            return 400, {"error": "invalid_grant", "error_description": body.decode()}
        server.seen.append(form["refresh_token"])
        return 200, {"access_token": "x", "id_token": server.id_token, "refresh_token": "second"}


@pytest.fixture
def bench(control_plane, monkeypatch):
    return Bench(control_plane, monkeypatch)


@pytest.fixture(scope="module")
def id_token(control_plane):
    api = control_plane.api
    api.create(ACCOUNT)
    yield api.request("POST", f"{api.path(ACCOUNT)}/token", {"spec": {}})["status"]["token"]
    api.delete(ACCOUNT)


@pytest.fixture
def issuer(bench, id_token):
    with serving(Issuer, issue("idp", by=bench.plane.authority, hosts=["127.0.0.1"])) as server:
        server.id_token, server.wants_client_in = id_token, "header"
        yield server


def configure(bench, issuer, change=None):
    config = {
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority-data": bench.plane.authority.bundle,
        "client-id": "cli",
        "client-secret": SECRET,
        "id-token": EXPIRED,
        "refresh-token": "first",
    }
    return bench.configure({"auth-provider": {"name": "oidc", "config": config | (change or {})}})


def test_a_valid_token_is_used_as_it_is(bench, issuer):
    configure(bench, issuer, {"id-token": issuer.id_token})
    assert bench.both_arrive()["username"] == ANN
    assert not issuer.seen


@pytest.mark.parametrize("place", ["header", "form"])
def test_an_expired_token_is_refreshed(bench, issuer, place):
    issuer.wants_client_in = place
    configure(bench, issuer)
    assert bench.both_arrive()["username"] == ANN
    assert issuer.seen == ["first"], "kubectl uses the id-token that kdoctor has saved"


def test_the_issuers_authority_may_be_a_file(bench, issuer):
    file = {"idp-certificate-authority": str(bench.plane.ca_file)}
    configure(bench, issuer, file | {"idp-certificate-authority-data": ""})
    assert bench.both_arrive()["username"] == ANN


def test_a_long_run_refreshes_again(bench, issuer, mocker):
    configure(bench, issuer)
    login = log_in(None, None, None)
    mocker.patch("time.time", lambda now=time.time: now() + 7200)
    login.session()
    login.session()
    assert issuer.seen == ["first", "second"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"refresh-token": ""}, "has no refresh-token"),
        ({"refresh-token": SECRET}, "log in again"),
        ({"id-token": SECRET}, "not a JWT"),
        ({"client-id": ""}, "has no client-id"),
        ({"idp-certificate-authority-data": issue("other").bundle}, "is not trusted"),
        ({"idp-certificate-authority-data": ""}, "is not trusted"),
    ],
)
def test_failures(bench, issuer, change, expected):
    configure(bench, issuer, change)
    assert expected in bench.both_fail()


def test_an_issuer_that_is_down(bench, issuer):
    configure(bench, issuer)
    issuer.shutdown()
    issuer.server_close()
    assert "cannot be reached" in bench.both_fail()
