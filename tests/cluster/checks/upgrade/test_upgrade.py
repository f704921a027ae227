import gzip
from base64 import b64decode, b64encode
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from kdoctor.facts.objects.removed_apis import table
from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend

NOW = datetime(2027, 1, 31, tzinfo=timezone.utc)
BOTH = ("v1beta1", "v1")


def store_in_an_old_version(api):
    scenes.install_crd(api, versions=BOTH[:1])
    widgets = [
        api.create(objects.widget(f"default/{name}", api_version="acme.io/v1beta1", metadata=meta))
        for name, meta in [("a", {}), ("b", {"labels": {"locked": "true"}})]
    ]
    api.patch(objects.crd(), {"spec": objects.crd(versions=BOTH)["spec"]})
    api.collection(objects.widget("a"))
    return widgets


def stored_versions(api):
    return api.get(objects.crd())["status"]["storedVersions"]


def test_a_dropped_stored_version_passes_after_the_migration(cluster, api, kdoctor):
    widgets = store_in_an_old_version(api)
    Path("new.yaml").write_text(charts.as_yaml(objects.crd()))

    found = kdoctor.json("check", "-f", "new.yaml")
    assert found.finding(code="manifest-drops-stored-version", severity="error")
    assert found.finding(code="stale-stored-versions")["severity"] == "info"
    kdoctor("fix", "--yes", *AT_ONCE)
    assert stored_versions(api) == list(BOTH), "only when the check is named"

    assert kdoctor("fix", "upgrade", "--yes", *AT_ONCE).code == 0
    assert stored_versions(api) == ["v1"]
    for old in widgets:
        assert api.get(old)["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]
    assert kdoctor("check", "-f", "new.yaml").code == 0
    cluster.run("kubectl", "apply", "-f", "new.yaml")


def test_nothing_is_trimmed_if_one_object_cannot_be_rewritten(cluster, api, kdoctor):
    _, locked = store_in_an_old_version(api)
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    backend.denial = "it is locked"
    selector = {"matchLabels": {"locked": "true"}}
    webhook = objects.webhook("guard.acme.io", backend.config, objectSelector=selector)
    scenes.install_webhooks(api, "guard", webhook, refusing=locked)

    fixed = kdoctor.json("fix", "upgrade", "--yes", *AT_ONCE)
    assert "Widget default/b was not rewritten" in fixed.steps("refused")[0]["reason"]
    assert stored_versions(api) == list(BOTH)


def test_nodes_and_budgets_live_and_from_a_snapshot(cluster, api, kdoctor, offline):
    node = api.create(objects.manifest("v1", "Node", "old"))
    api.set_status(node, nodeInfo={"kubeletVersion": f"v1.{cluster.minor - 3}.2-eks-1a2b"})
    for name, replicas in [("single", 1), ("pair", 2)]:
        api.create(objects.deployment(f"default/{name}", replicas))
        spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}}
        api.create(
            objects.manifest("policy/v1", "PodDisruptionBudget", f"default/{name}", spec=spec)
        )
    target = ("check", "upgrade", "--target-version", f"1.{cluster.minor + 1}")

    found = kdoctor.json(*target)
    blockers = {(each["code"], each["object"]["name"]) for each in found.alarms}
    assert blockers == {("kubelet-too-old", "old"), ("budget-blocks-drain", "single")}
    kdoctor("snapshot", "saved.json")
    saved = offline.json(*target, "--snapshot", "saved.json")
    assert (saved.alarms, saved.report["complete"]) == (found.alarms, True)


def test_targets_that_cannot_be_judged(kdoctor):
    beyond = kdoctor.json("check", "--target-version", f"1.{table().through + 1}")
    assert (beyond.code, beyond.finding(severity="warning")["code"]) == (3, "target-beyond-table")
    assert kdoctor("check", "--target-version", "1.16").code == 2


@pytest.mark.core
def test_removed_apis_in_releases_and_manifests(cluster, api, kdoctor):
    budget = objects.manifest("policy/v1", "PodDisruptionBudget", "app", spec={"maxUnavailable": 1})
    old = budget | {"apiVersion": "policy/v1beta1"}
    charts.install(cluster, charts.chart(old if cluster.minor < 25 else budget))
    age_the_record(api)
    target = ("--target-version", f"1.{max(cluster.minor, 25)}")

    found = kdoctor.json("check", "upgrade", *target, "-f", "-", stdin=charts.as_yaml(old))
    assert {each["code"]: each["details"]["replacement"] for each in found.alarms} == {
        "removed-api-in-release": "policy/v1",
        "removed-api-in-manifest": "policy/v1",
    }


def age_the_record(api):
    """Make it what Helm wrote before 1.25, which a newer server no longer lets it do."""
    record = api.get(objects.secret("ops/sh.helm.release.v1.acme.v1"))
    release = gzip.decompress(b64decode(b64decode(record["data"]["release"])))
    aged = gzip.compress(release.replace(rb"policy/v1\n", rb"policy/v1beta1\n"))
    api.patch(record, {"stringData": {"release": b64encode(aged).decode()}})


def wrote(manager, version, days_ago):
    time = (NOW - timedelta(days=days_ago)).isoformat()
    return {"manager": manager, "apiVersion": f"batch/{version}", "time": time}
