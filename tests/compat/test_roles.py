"""The released roles, which users have bound and will not print again, still do their jobs."""

import pytest
import yaml

from tests.compat.frozen import RELEASED, VERSIONS, make_routine
from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend
from tests.lab.waiting import until

ROLES = RELEASED / "roles"


@pytest.fixture(autouse=True)
def _known_finalizer():
    make_routine(scenes.CLEANUP)


@pytest.fixture
def as_user(cluster, kdoctor):
    """Gives `kdoctor -o json` as a user, once that user's role has taken effect."""

    def become(user):
        can_list = ("kubectl", "auth", "can-i", "list", "pods", "--as", user)
        until(lambda: cluster.run(*can_list, check=False).returncode == 0, "the role")
        return lambda *arguments: kdoctor.json(*arguments, "--as", user)

    return become


@pytest.fixture
def with_role(api, as_user):
    def bind(name, version="0.1.0"):
        api.create(yaml.safe_load((VERSIONS[version] / f"roles/{name}.yaml").read_text()))
        api.create(objects.binding("kdoctor", name))
        return as_user(name)

    return bind


@pytest.mark.parametrize("version", VERSIONS)
def test_the_read_only_role_passes_a_healthy_cluster(cluster, api, with_role, version):
    charts.install(cluster, charts.chart(*charts.operator()))
    scenes.make_ready(api, objects.deployment("ops/acme-operator"))
    scenes.live_widget(api)
    backend = cluster.cleanup.enter_context(Backend(cluster, "ops/acme", ["stats.acme.dev"]))
    scenes.register_api(api, "stats.acme.dev", backend.config, "Passed")
    scenes.install_webhooks(api, "acme", objects.webhook("live.acme.io", backend.config))
    until(lambda: "stats.acme.dev" in cluster.run("kubectl", "api-resources", check=False).stdout)
    reader = with_role("read-only", version)

    found = reader("check")
    assert (found.code, found.report["complete"], found.alarms) == (0, True, [])
    upgrade = reader("check", "--target-version", f"1.{cluster.minor}")
    assert (upgrade.code, upgrade.report["complete"]) == (0, True)
    uninstall = reader("check", "--uninstall", "acme")
    assert uninstall.report["complete"]
    assert uninstall.finding(code="uninstall-strands-object", name="a")


def test_the_read_only_role_finds_both_incidents(cluster, api, with_role):
    scenes.half_remove_an_operator(api)
    scenes.drop_an_api(cluster, cluster.cleanup)
    found = with_role("read-only")("check", *AT_ONCE)

    def causes(code):
        return [each["code"] for each in found.causes(found.finding(code=code))]

    assert found.code == 1
    assert [each["resource"] for each in found.report["unread"]] == ["*.networking.antrea.io"]
    assert causes("namespace-terminating") == ["apiservice-version-dropped"]
    assert causes("crd-terminating") == ["finalizer-controller-gone"] * 3


def test_the_fix_role_repairs_and_undoes(api, with_role):
    live, stuck = scenes.live_widget(api, "shop/live"), scenes.stuck_widget(api)
    nowhere = objects.client_config("ops/gone")
    webhook = objects.webhook("dead.acme.io", nowhere)
    configuration = scenes.install_webhooks(api, "acme", webhook, refusing=stuck)
    fixer = with_role("fix")
    registration = scenes.register_api(api, "stats.acme.dev", nowhere, "ServiceNotFound")

    fixed = fixer("fix", "--yes", "--include-live", *AT_ONCE)
    assert (fixed.code, fixed.report["complete"]) == (0, True), fixed.out
    assert not any(map(api.get, [stuck, configuration, registration]))
    assert api.finalizers(live) == []

    assert fixer("undo", "--yes").code == 0
    assert all(map(api.get, [configuration, registration]))
    assert api.finalizers(live) == [scenes.CLEANUP]


def test_the_role_for_one_namespace_gates_its_manifests(api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    api.create(yaml.safe_load((VERSIONS["0.2.0"] / "roles/namespace.yaml").read_text()))
    binding = objects.binding("kdoctor", "limited", "ops/kdoctor")
    api.create(binding | {"roleRef": binding["roleRef"] | {"kind": "Role"}})
    until(lambda: scenes.may(api, "list", "pods", namespace="ops"), "the role")

    gate = ("check", "manifests", "-f", "-", "-n", "ops", "--as", "limited")
    found = kdoctor.json(*gate, stdin=charts.as_yaml(objects.config_map("settings")))
    assert (found.code, found.report["complete"]) == (0, True), found.out


def test_the_cleanup_hook_frees_plain_widgets(api, as_user):
    live, stuck = scenes.live_widget(api, "shop/live"), scenes.stuck_widget(api)
    foreign = scenes.live_widget(api, "shop/foreign", ["other.dev/cleanup"])
    scenes.ensure_namespace(api, "ops")
    *_, job = map(api.create, yaml.safe_load_all((ROLES / "cleanup-hook.yaml").read_text()))
    template = job["spec"]["template"]
    labels = {"labels": template["metadata"]["labels"]}
    api.create(objects.pod("ops/acme-cleanup-1", template["spec"], metadata=labels, owners=[job]))
    hook = as_user("system:serviceaccount:ops:acme-cleanup")

    fixed = hook(*template["spec"]["containers"][0]["args"])
    assert (fixed.code, fixed.report["complete"]) == (0, True), fixed.out
    assert (api.finalizers(live), api.get(stuck)) == ([], None)
    assert api.finalizers(foreign) == ["other.dev/cleanup"]
