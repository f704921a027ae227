import json
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import objects, scenes
from tests.lab.api import Api, ApiError
from tests.lab.backend import Backend
from tests.lab.scenes import CLEANUP, may
from tests.lab.waiting import until


@pytest.fixture
def busy_cluster(cluster, api):
    """A Helm release, an aggregated API, a live and a dead webhook, and a stuck object."""
    Path("chart/templates").mkdir(parents=True)
    Path("chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    Path("chart/templates/settings.yaml").write_text(json.dumps(objects.config_map("settings")))
    cluster.run("helm", "install", "shop", "./chart")
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/stats", ["stats.acme.dev"]))
    scenes.register_api(api, "stats.acme.dev", backend.config, "Passed")
    widget = scenes.stuck_widget(api)
    live = objects.webhook("live.acme.io", backend.config)
    dead = objects.webhook("dead.acme.io", objects.client_config("ops/gone"))
    scenes.install_webhooks(api, "acme", live, dead, refusing=widget)
    until(lambda: "stats.acme.dev" in cluster.run("kubectl", "api-resources", check=False).stdout)


def ids(result):
    return [finding["id"] for finding in result.alarms]


def test_the_check_role_sees_all_that_an_administrator_does(
    cluster, busy_cluster, kdoctor, with_role
):
    reader = with_role()
    for command in (
        ["check"],
        ["check", "--uninstall", "shop", "--target-version", f"1.{cluster.minor}"],
        ["why", "ns/shop"],
    ):
        found = reader.json(*command)
        assert found.report["unread"] == []
        assert ids(found) == ids(kdoctor.json(*command)) != []

    assert reader("snapshot", "saved.json").code == 0
    saved = reader.json("check", "--snapshot", "saved.json").report
    assert saved["complete"]
    assert {"1 Helm release", "1 aggregated API", "2 admission webhooks"} <= set(saved["examined"])


def test_the_check_role_cannot_write_or_exec(cluster, api, with_role):
    widget = scenes.stuck_widget(api)
    pod = api.create(objects.pod("default/web"))
    reader = with_role()

    for verb in ("create", "update", "patch", "delete", "deletecollection", "impersonate"):
        for group, resource in (("", "pods"), ("", "secrets"), ("acme.io", "widgets")):
            assert not may(api, verb, resource, group)
    for door in ("pods/exec", "pods/attach", "pods/portforward", "nodes/proxy"):
        resource, subresource = door.split("/")
        assert not any(may(api, verb, resource, "", subresource) for verb in ("get", "create"))
    with pytest.raises(ApiError, match=r"^403"):
        limited = Api(cluster.server, cluster.ca_file, cluster.tokens["limited"])
        limited.request("GET", f"{api.path(pod)}/exec?command=true")

    fixed = reader.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert (fixed.code, fixed.steps("applied")) == (1, [])
    assert api.finalizers(widget) == [CLEANUP]


@pytest.mark.parametrize("exclude", [(), ("--exclude", "secrets")], ids=["all", "no-secrets"])
def test_the_fix_role_repairs_and_undoes(api, with_role, exclude):
    live = scenes.live_widget(api, "shop/live")
    stuck = scenes.stuck_widget(api)
    nowhere = objects.client_config("ops/gone")
    webhooks = [
        scenes.install_webhooks(
            api, "acme", objects.webhook("dead.acme.io", nowhere), refusing=stuck, stage=stage
        )
        for stage in ("Validating", "Mutating")
    ]
    namespace = api.create(objects.namespace("held", spec={"finalizers": [CLEANUP]}))
    api.delete(namespace)
    until(lambda: api.get(namespace)["spec"]["finalizers"] == [CLEANUP], "an empty namespace")
    fixer = with_role("--fix", *exclude)
    registration = scenes.register_api(api, "stats.acme.dev", nowhere, "ServiceNotFound")

    fixed = fixer.json("fix", "--yes", "--include-live", *exclude, *HARMLESS, *AT_ONCE)
    assert (fixed.code, fixed.report["unread"], fixed.report["untested"]) == (0, [], []), fixed.out
    assert not any(map(api.get, [stuck, namespace, registration, *webhooks]))
    assert api.finalizers(live) == []

    assert fixer("undo", "--yes").code == 0
    assert all(map(api.get, [registration, *webhooks]))
    assert api.finalizers(live) == [CLEANUP]


def test_the_fix_role_migrates_stored_versions(api, with_role):
    scenes.install_crd(api, versions=["v1"])
    api.create(objects.widget("default/a"))
    crd = objects.crd(versions=["v1", "v2"])
    api.patch(crd, {"spec": crd["spec"]})
    assert with_role("--fix")("fix", "upgrade", "--yes", *AT_ONCE).code == 0
    assert api.get(crd)["status"]["storedVersions"] == ["v2"]


def test_the_role_without_secrets(busy_cluster, api, kdoctor, with_role):
    reader = with_role("--exclude", "secrets")
    assert not any(may(api, verb, "secrets") for verb in ("get", "list", "watch"))

    found = reader.json("check", "--exclude", "secrets")
    assert (found.report["unread"], found.report["excluded"]) == ([], ["secrets"])
    assert ids(found) == ids(kdoctor.json("check"))
    assert reader("snapshot", "saved.json", "--exclude", "secrets").code == 0
    assert [each["resource"] for each in reader.json("check").report["unread"]] == ["secrets"]


@pytest.mark.parametrize("typo", ["secrts", "secrt*"])
def test_a_typo_prints_no_role(kdoctor, typo):
    printed = kdoctor("rbac", "--exclude", typo)
    assert (printed.code, printed.out) == (2, "")
    assert f"no type {typo!r}" in printed.err
