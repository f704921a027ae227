"""Bad input, snapshots, `explain` and the configuration file, through the command."""

import json
import socket

import pytest

from kdoctor.model.version import VERSION
from tests.conftest import AT_ONCE, ROOT
from tests.lab import objects, scenes

INCIDENTS = ROOT / "examples/incidents.json"


def assert_one_sentence(result, cause):
    assert (result.code, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert cause in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check"], "kubeconfig"),
        (["check", "finalisers"], "did you mean 'finalizers'"),
        (["check", "--skip", "hlem"], "no check 'hlem'"),
        (["check", "helm", "--skip", "helm"], "both named and skipped"),
        (["check", "--stuck-after", "soon"], "--stuck-after: 'soon' is not a duration"),
        (["check", "--request-timeout", "-1"], "--request-timeout"),
        (["check", "-n", ""], "not a namespace's name"),
        (["check", "--require-api", "apps"], "GROUP/VERSION"),
        (["check", "--target-version", "next"], "such as 1.35"),
        (["check", "--config", "absent.yaml"], "absent.yaml"),
        (["check", "--snapshot", "absent.json"], "No such file"),
        (["fix", "--yes", "--force"], "needs a selector"),
        (["explain", "apiservice-gone"], "did you mean"),
    ],
)
def test_bad_usage(offline, arguments, cause):
    assert_one_sentence(offline(*arguments), cause)


def test_unreachable_server(cluster, kdoctor):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        nowhere = f"https://127.0.0.1:{reserved.getsockname()[1]}"
        result = kdoctor("check", "--kubeconfig", cluster.write_kubeconfig("nowhere", "t", nowhere))
    assert_one_sentence(result, f"Cannot reach the server {nowhere}")


def test_rejected_credentials(cluster, kdoctor):
    result = kdoctor("check", "--kubeconfig", cluster.write_kubeconfig("stale", "stale-token"))
    assert_one_sentence(result, "rejected your credentials")
    assert "stale-token" not in result.err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"\x00\xff\xfe" + data, "damaged"),
        (lambda data: b'{"kind": "List"}', "not a kdoctor snapshot"),
        (
            lambda data: data.replace(b'"metadata":{"name":"staging"', b'"metadata":{"name":7'),
            "damaged",
        ),
        (
            lambda data: data.replace(b'"kdoctorSnapshot":1', b'"kdoctorSnapshot":9'),
            "upgrade kdoctor",
        ),
    ],
)
def test_damaged_snapshot(offline, tmp_path, damage, cause):
    (tmp_path / "damaged.json").write_bytes(damage(INCIDENTS.read_bytes()))
    assert_one_sentence(offline("check", "--snapshot", "damaged.json"), cause)


@pytest.mark.parametrize(
    "file", [INCIDENTS, ROOT / "tests/samples/snapshot-format-1.json"], ids=lambda f: f.name
)
def test_saved_snapshot_shows_both_incidents(offline, file):
    found = offline.json("check", "--snapshot", file)
    assert found.code == 1
    assert [each["code"] for each in found.report["findings"]] == [
        "apiservice-version-dropped",
        *["finalizer-controller-gone"] * 3,
        "namespace-terminating",
        "crd-terminating",
    ]
    assert [each["resource"] for each in found.report["unread"]] == ["*.networking.antrea.io"]


def test_snapshot_matches_the_cluster_and_holds_no_secret(cluster, api, kdoctor, offline, tmp_path):
    scenes.stuck_widget(api, spec={"password": "hunter2-in-a-spec"})
    secret = objects.secret("shop/db", "hunter2-applied", finalizers=[scenes.CLEANUP])
    cluster.run("kubectl", "apply", "-f", "-", stdin=json.dumps(secret))
    container = {
        "name": "a",
        "image": "a",
        "env": [{"name": "A", "value": "hunter2-env"}],
        "args": ["hunter2-arg"],
    }
    api.create(objects.deployment("shop/web", containers=[container]))
    api.create(objects.pod("shop/web", {"containers": [container]}))
    hook = objects.webhook("a.acme.io", {"url": "https://127.0.0.1:9/hunter2-path"})
    scenes.install_webhooks(api, "acme", hook, refusing=objects.widget("shop/a"))

    assert kdoctor("snapshot", "saved.json").code == 0
    live, saved = kdoctor.json("check"), offline.json("check", "--snapshot", "saved.json")
    assert live.findings(code="webhook-unreachable")
    for key in ("id", "severity", "causedBy", "details"):
        assert [each[key] for each in live.report["findings"]] == [
            each[key] for each in saved.report["findings"]
        ]
    everything = (tmp_path / "saved.json").read_text() + live.out
    for secret_text in ("hunter2", api.get(secret)["data"]["password"], cluster.tokens["admin"]):
        assert secret_text not in everything


def test_incomplete_snapshot_is_still_written(kdoctor, offline):
    assert kdoctor("snapshot", "thin.json", "--as", "limited").code == 3
    assert offline("check", "--snapshot", "thin.json").code == 3


def test_snapshot_that_cannot_be_written(kdoctor):
    assert_one_sentence(kdoctor("snapshot", "absent/saved.json"), "Cannot write the snapshot")


@pytest.mark.parametrize(
    ("topic", "says"),
    [
        ([], "apiservices"),
        (["crds"], "crd-terminating"),
        (["apiservice-version-dropped"], "By hand: Delete this APIService only"),
        (["finalizers.dynamodb.services.k8s.aws/Table"], "always risky"),
    ],
)
def test_explain_needs_no_cluster(offline, topic, says):
    result = offline("explain", *topic)
    assert (result.code, says in result.text) == (0, True)


def test_version(offline):
    assert offline("--version").out == f"kdoctor {VERSION}\n"


def test_configuration_is_read_and_flags_win(api, kdoctor, tmp_path):
    scenes.live_widget(api)
    stuck = scenes.stuck_widget(api, "shop/kept")
    (tmp_path / ".kdoctor.yaml").write_text(
        """
failOn: warning
skip: [helm]
ignore: [{name: kept, reason: vendor is on it}]
finalizers: [{name: acme.io/*, owner: bucket operator, risk: leaks-external}]
"""
    )
    found = kdoctor.json("check")
    assert (found.code, found.report["skipped"]) == (1, ["helm"])
    assert found.finding(name="a")["fix"]["safety"] == "risky"
    assert [each["reason"] for each in found.report["ignored"]] == ["vendor is on it"]
    assert kdoctor("check", "--fail-on", "error").code == 0
    assert kdoctor.json("check", "helm").report["checks"] == ["helm"]

    kdoctor("fix", "--yes", "--force", "--finalizer", scenes.CLEANUP, *AT_ONCE)
    assert api.get(stuck)
