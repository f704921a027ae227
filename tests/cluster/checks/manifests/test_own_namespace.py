"""A team that has only its namespace gates its manifests."""

from pathlib import Path

import pytest

from tests.conftest import Cli
from tests.lab import charts, objects, scenes
from tests.lab.formats import valid
from tests.lab.waiting import until

SETTINGS, DATA = objects.config_map("settings"), objects.claim("data")
GATE = ("check", "manifests", "-f", "-", "-n", "ops")


@pytest.fixture
def team(cluster, api, kdoctor, offline):
    """Gives kdoctor as a user with a Role of these rules in `ops`; by default that of `rbac -n`."""
    scenes.ensure_namespace(api, "ops")
    kubeconfig = cluster.write_kubeconfig("limited", cluster.tokens["limited"])

    def may_list():
        can_i = ("auth", "can-i", "list", "configmaps", "-n", "ops", "--as", "limited")
        return cluster.run("kubectl", *can_i, check=False).returncode == 0

    def bind(*rules):
        until(lambda: not may_list(), "the last test's role to be forgotten")
        role = cluster.run("kubectl", "create", "-f", "-", stdin=kdoctor("rbac", "-n", "ops").out)
        assert role.stdout.startswith("role.")
        if rules:
            api.patch(objects.manifest(objects.RBAC, "Role", "ops/kdoctor"), {"rules": rules})
        binding = objects.binding("kdoctor", "limited", "ops/kdoctor")
        binding["roleRef"]["kind"] = "Role"
        api.create(binding)
        until(may_list, "the role")
        return Cli(offline.environment | {"KUBECONFIG": str(kubeconfig)})

    return bind


def may_all(*resources):
    return objects.rule(["*"], resources, ["*"])


@pytest.mark.core
def test_the_printed_role_is_enough(team):
    reader, text = team(), charts.as_yaml(SETTINGS, objects.deployment("shop"))
    found = reader.json(*GATE, stdin=text)
    assert (found.code, valid(found.report)["unread"]) == (0, [])
    untested = {each["object"]["kind"] for each in found.report["untested"]}
    assert {"CustomResourceDefinition", "ValidatingWebhookConfiguration"} <= untested
    for output in ("text", "markdown", "junit", "sarif", "github"):
        assert "the rest of the cluster" in reader(*GATE, "-o", output, stdin=text).text


def test_dry_runs_judge_built_in_and_custom_objects(api, team):
    scenes.install_crd(api, schema=objects.schema(size={"type": "integer"}))
    until(lambda: "io.acme.v1.Widget" in api.find("/openapi/v2")["definitions"], "its schema")
    deployer = team(may_all("configmaps", "deployments", "widgets"))
    good = [objects.widget("a", spec={"size": 1}), objects.deployment("shop")]
    found = deployer.json(*GATE, "--fail-on", "warning", stdin=charts.as_yaml(*good))
    assert (found.code, found.report["findings"]) == (0, [])
    assert not [each for each in found.report["untested"] if each["object"]["name"] == "a"]
    bad = [objects.widget("a", spec={"size": "big"}), objects.deployment("shop", replicas=-1)]
    found = deployer.json(*GATE, stdin=charts.as_yaml(*bad))
    assert (found.code, len(found.findings(code="manifest-rejected"))) == (1, 2)
    assert not api.get(objects.widget("ops/a"))


def test_what_an_upgrade_deletes_is_still_found(cluster, api, team):
    charts.install(cluster, charts.chart(SETTINGS, DATA))
    reader = team()
    assert reader(*GATE, stdin=charts.rendered(cluster, charts.chart(SETTINGS, DATA))).code == 0
    harmful = charts.chart(SETTINGS)
    found = reader.json(*GATE, stdin=charts.rendered(cluster, harmful))
    assert (found.code, found.finding(severity="error")["object"]["name"]) == (1, "data")
    charts.install(cluster, harmful)
    api.wait_gone(objects.claim("ops/data"))


@pytest.mark.parametrize(
    ("readable", "needed"),
    [(["configmaps"], "secrets"), (["configmaps", "secrets"], "persistentvolumeclaims")],
)
def test_what_is_needed_to_tell_that_stays_unread(cluster, team, readable, needed):
    charts.install(cluster, charts.chart(SETTINGS, DATA))
    text = charts.rendered(cluster, charts.chart(SETTINGS))
    found = team(may_all(*readable)).json(*GATE, stdin=text)
    assert (found.code, [each["resource"] for each in found.report["unread"]]) == (3, [needed])


def test_what_a_dropped_object_may_own_stays_unread(cluster, api, team):
    owner = objects.config_map("owner")
    charts.install(cluster, charts.chart(SETTINGS, owner))
    api.create(objects.claim("ops/data", owners=[api.get(objects.config_map("ops/owner"))]))
    text = charts.rendered(cluster, charts.chart(SETTINGS))
    found = team(may_all("configmaps", "secrets")).json(*GATE, stdin=text)
    unread = [each["resource"] for each in found.report["unread"]]
    assert (found.code, unread) == (3, ["persistentvolumeclaims"])


def test_a_rehearsal_stands_in_for_dry_runs(cluster, team):
    text = charts.as_yaml(objects.deployment("shop", replicas=-1))
    found = team().json(*GATE, "--rehearse", stdin=text, KUBEBUILDER_ASSETS=str(cluster.bin))
    assert (found.code, found.finding(severity="error")["object"]["name"]) == (1, "shop")


def test_no_all_clear_for_what_lies_beyond_the_namespace(team):
    reader = team()
    for beyond in (objects.cluster_role("shop"), objects.config_map("default/settings")):
        assert reader(*GATE, stdin=charts.as_yaml(SETTINGS, beyond)).code == 3
    Path("new.yaml").write_text(charts.as_yaml(SETTINGS))
    assert reader("check", "manifests", "-f", "new.yaml", "-n", "ops", "--replaces=typo").code == 3
    everything = reader("check", "-f", "new.yaml", "-n", "ops")
    assert everything.code == 3
    assert "`kdoctor check manifests` reads only what -f needs" in everything.text


def test_the_server_accepts_the_role_for_fix(cluster, api, kdoctor):
    role = kdoctor("rbac", "--fix", "-n", "default").out
    assert "can take over the namespace" in role
    cluster.run("kubectl", "create", "-f", "-", stdin=role)
    assert (
        "patch"
        in api.get(objects.manifest(objects.RBAC, "Role", "default/kdoctor"))["rules"][0]["verbs"]
    )
    assert kdoctor("rbac", "-n", "Not a name").code == 2
