"""Bad input, snapshots, `explain` and the configuration file, through the command."""

import json
import socket

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes


def assert_one_sentence(result, cause):
    assert (result.code, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert cause in result.err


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
