from pathlib import Path

import pytest

from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend
from tests.lab.charts import OF_THE_RELEASE, as_yaml
from tests.lab.objects import schema
from tests.lab.waiting import until

SIZED = schema(size={"type": "integer"})
LOOSE_MAP_KEY = schema(
    ports={
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["protocol"],
        "items": {"type": "object", "properties": {"protocol": {"type": "string"}}},
    }
)


@pytest.fixture
def preflight_chart(cluster, kdoctor):
    def check(chart, name="acme"):
        text = charts.rendered(cluster, chart, name=name)
        return kdoctor.json("check", "manifests", "-f", "-", "-n", "ops", stdin=text)

    return check


def versions(api):
    stored = api.inventory().items()
    return {path: meta["resourceVersion"] for path, meta in stored if "/leases/" not in path}


def test_a_fresh_install_passes_and_changes_nothing(api, kdoctor):
    pod = objects.pod("shop/a", {"priorityClassName": "urgent"})
    text = as_yaml(
        objects.widget("shop/a", spec={"size": 1}),
        objects.namespace("shop"),
        objects.crd(schema=SIZED),
        objects.manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1),
        charts.with_env(pod, CLASS="urgent"),
        objects.deployment("shop/app"),
        objects.service("shop/app"),
        objects.api_service("stats.acme.io", objects.client_config("shop/app")),
        objects.manifest("stats.acme.io/v1", "Stat", "a"),
    )
    before = versions(api)

    found = kdoctor.json("check", "-f", "-", stdin=text)
    assert (found.code, found.alarms) == (0, [])
    assert found.finding(code="manifest-not-tried")["message"].startswith("3 manifests")
    assert versions(api) == before


def test_a_new_namespace_does_not_hide_a_bad_manifest(preflight):
    found = preflight(objects.namespace("shop"), objects.deployment("shop/app", replicas=-1))
    assert "spec.replicas" in found.finding(code="manifest-rejected")["evidence"][0]


def test_install_over_a_dying_crd(api, kdoctor, preflight):
    widget = scenes.live_widget(api)
    api.delete(objects.crd())
    api.wait_terminating(widget)

    for manifest in (objects.widget("shop/b"), objects.crd(schema=SIZED)):
        found = preflight(manifest)
        dying = found.finding(code="manifest-crd-terminating", severity="error")
        assert [cause["code"] for cause in found.causes(dying)] == ["crd-terminating"]
    assert "--skip manifests" in kdoctor("check", "-f", "new.yaml").text

    free = (*dying["fix"]["command"].split()[1:], "--harmless", scenes.CLEANUP)
    assert kdoctor(*free, "--yes", *AT_ONCE).code == 0
    assert not api.get(objects.crd())
    assert kdoctor("check", "-f", "new.yaml").code == 0


def test_missing_and_dying_namespaces_and_objects(api, preflight):
    api.delete(api.create(objects.config_map("default/held", finalizers=[scenes.CLEANUP])))
    api.delete(api.create(objects.namespace("old", finalizers=[scenes.CLEANUP])))

    paths = ("default/held", "old/a", "a")
    found = preflight(*map(objects.config_map, paths), flags=("-n", "nowhere"))
    assert found.finding(code="manifest-object-terminating")["object"]["name"] == "held"
    assert found.finding(code="manifest-namespace-terminating")["object"]["name"] == "old"
    assert "nowhere" in found.finding(code="manifest-namespace-missing")["message"]


def test_what_the_server_rejects_has_file_line_and_reason(api, preflight):
    old = objects.crd("Gadget") | {"apiVersion": "apiextensions.k8s.io/v1beta1"}
    typo = objects.config_map("a", dta={})
    found = preflight(old, objects.crd(schema=LOOSE_MAP_KEY), objects.widget("a", "Gizmo"), typo)

    assert (
        "removed in 1.22" in found.finding(name="gadgets.acme.io", severity="error")["evidence"][0]
    )
    assert "--include-crds" in found.finding(kind="Gizmo")["evidence"][0]
    assert "dta" in found.finding(kind="ConfigMap", severity="error")["evidence"][0]
    rejected = found.finding(name="widgets.acme.io", severity="error")
    assert "must have a default or be a required property" in rejected["evidence"][0]
    assert rejected["location"] == {"file": "new.yaml", "line": as_yaml(old).count("\n") + 2}
    assert not api.get(objects.crd())


def test_dated_crds_and_webhooks_are_info(preflight):
    config = objects.client_config("default/hook")
    webhook = objects.webhook("old.acme.io", config, admissionReviewVersions=["v1beta1"])
    found = preflight(
        objects.crd(),
        objects.service("default/hook"),
        objects.webhook_configuration("old", webhook),
    )

    codes = {each["code"] for each in found.findings(severity="info")}
    assert codes == {"manifest-crd-without-schema", "manifest-old-admission-review"}
    assert (found.code, found.alarms) == (0, [])


def test_registrations_left_behind(cluster, api, preflight):
    groups = ["controlplane.antrea.io", "networking.antrea.io"]
    backend = cluster.cleanup.enter_context(Backend(cluster, "kube-system/antrea", groups))
    for group in groups:
        scenes.register_api(api, group, backend.config, "Passed")
    scenes.install_webhooks(api, "antrea", objects.webhook("a.antrea.io", backend.config))
    scenes.install_crd(api, conversion=objects.conversion(backend.config))

    service = objects.service("kube-system/antrea", backend.config["service"]["port"])
    found = preflight(service, objects.api_service(groups[0], backend.config))
    left = {each["object"]["name"] for each in found.alarms}
    assert (found.code, left) == (0, {"v1.networking.antrea.io", "antrea"})


def test_a_registration_that_helm_prunes_is_no_alarm(cluster, api, preflight_chart):
    service = objects.service("hook")
    service["metadata"] |= OF_THE_RELEASE
    webhook = objects.webhook("a.acme.io", objects.client_config("ops/hook"))
    configuration = objects.webhook_configuration("acme", webhook)
    charts.install(cluster, charts.chart(service, configuration))

    assert preflight_chart(charts.chart(service)).finding()["severity"] == "info"
    charts.install(cluster, charts.chart(service))
    assert not api.get(configuration)


def test_a_dead_webhook_that_would_refuse_the_apply(api, preflight):
    exempt = {"matchExpressions": [{"key": "exempt", "operator": "DoesNotExist"}]}
    config = objects.client_config("ops/policy")
    scope = ([""], ["configmaps"], ["CREATE", "UPDATE"])
    webhook = objects.webhook("policy.acme.io", config, *scope, namespaceSelector=exempt)
    scenes.install_webhooks(
        api, "policy", webhook, refusing=api.create(objects.config_map("default/x"))
    )

    found = preflight(
        objects.namespace("new"),
        objects.namespace("spared", metadata={"labels": {"exempt": "true"}}),
        *(objects.config_map(f"{home}/policy") for home in ("default", "new", "spared")),
    )
    refused = found.findings(code="manifest-dead-webhook", severity="error")
    assert {each["object"]["namespace"] for each in refused} == {"default", "new"}
    assert {found.causes(each)[0]["check"] for each in refused} == {"webhooks"}


def test_someone_elses_object(cluster, api, preflight_chart):
    chart = charts.chart(objects.config_map("settings", metadata=OF_THE_RELEASE))
    charts.install(cluster, chart, name="first")

    assert preflight_chart(chart, "first").report["findings"] == []
    clash = preflight_chart(chart, "second").finding(severity="error")
    assert "ops/first" in clash["message"]
    assert "ops/second" in clash["message"]
    assert cluster.run("helm", "install", "second", chart, "-n", "ops", check=False).returncode


def test_an_object_that_no_release_owns(cluster, api, preflight_chart):
    scenes.ensure_namespace(api, "ops")
    api.create(objects.config_map("ops/settings"))
    chart = charts.chart(objects.config_map("settings", metadata=OF_THE_RELEASE))

    assert preflight_chart(chart).finding()["code"] == "manifest-exists-outside-helm"
    assert cluster.run("helm", "install", "acme", chart, "-n", "ops", check=False).returncode


@pytest.mark.parametrize(
    "label", [{"release": "prometheus"}, {"app.kubernetes.io/instance": "acme-ops"}]
)
def test_labels_that_are_not_the_releases_name(cluster, preflight_chart, label):
    labelled = objects.config_map("a", metadata={"labels": label})
    chart = charts.chart(labelled, objects.config_map("b"))
    charts.install(cluster, chart)

    assert preflight_chart(chart).alarms == []


def test_an_upgrade_that_helm_can_make_raises_no_alarm(cluster, api, preflight_chart):
    def version(password, port, port_name, fields, *more):
        service = objects.service("app", port)
        service["spec"]["ports"].append({"name": port_name, "port": 9090})
        service["metadata"] |= OF_THE_RELEASE
        app = charts.with_env(objects.deployment("app"), PASSWORD=password)
        hook = charts.job("migrate", metadata=charts.hook("post-rollback"))
        return charts.chart(service, app, hook, objects.crd(schema=schema(**fields)), *more)

    old = ("plain", 80, "metrics", {"size": {"type": "integer"}})
    charts.install(cluster, version(*old))
    api.collection(objects.widget("a"))
    charts.install(cluster, version(*old, objects.widget("a", spec={"size": 1})))
    api.create(charts.with_env(charts.job("ops/migrate"), LEFT="by an earlier hook"))
    from_secret = {"secretKeyRef": {"name": "login", "key": "password"}}
    red = objects.widget("a", spec={"size": 1, "colour": "red"})
    new = version(from_secret, 8080, "prometheus", old[3] | {"colour": {"type": "string"}}, red)

    before = versions(api)
    assert preflight_chart(new).alarms == []
    assert versions(api) == before
    upgrade = ("helm", "upgrade", "acme", new, "-n", "ops")
    until(
        lambda: not cluster.run(*upgrade, check=False).returncode, "the new schema to be in force"
    )
    assert api.get(objects.service("ops/app"))["spec"]["ports"][0]["port"] == 8080


def test_an_unchanged_crd_does_not_hide_a_bad_object(api, preflight):
    scenes.install_crd(api, schema=SIZED)
    api.collection(objects.widget("a"))

    found = preflight(objects.crd(schema=SIZED), objects.widget("a", spec={"size": "large"}))
    assert "spec.size" in found.finding(kind="Widget", severity="error")["evidence"][0]


def test_a_change_to_an_immutable_field(api, preflight):
    api.create(objects.deployment("default/app"))
    changed = objects.deployment("default/other")
    changed["metadata"]["name"] = "app"

    assert "immutable" in preflight(changed).finding(severity="error")["evidence"][0]


@pytest.mark.parametrize("reason", ["forbidden", "offline"])
def test_without_a_dry_run_static_checks_remain(cluster, api, kdoctor, preflight, reason):
    if reason == "offline":
        kdoctor("snapshot", "saved.json")
        flags = ("--snapshot", "saved.json")
    else:
        api.create(objects.cluster_role("reader", objects.rule(["*"], verbs=["get", "list"])))
        api.create(objects.binding("reader", "limited"))
        flags = ("--as", "limited")
        may_read = ("kubectl", "auth", "can-i", "list", "secrets", *flags)
        until(lambda: cluster.run(*may_read, check=False).returncode == 0, "the grant")

    found = preflight(objects.config_map("a"), objects.secret("b"), flags=flags)
    assert (found.code, found.report["complete"]) == (0, True)
    assert [each["reason"] for each in found.report["untested"]] == [reason] * 2
    assert (found.alarms, found.finding(code="manifest-untested")["severity"]) == ([], "info")

    found = preflight(objects.crd(schema=LOOSE_MAP_KEY), objects.widget("a", "Gizmo"), flags=flags)
    codes = {each["code"] for each in found.findings(severity="error")}
    assert codes == {"manifest-rejected", "manifest-kind-not-served"}


def test_a_folder_of_files_as_people_save_them(kdoctor):
    Path("deploy").mkdir()
    Path("deploy/README.md").write_text("# Not a manifest")
    text = as_yaml(objects.config_map("a"), objects.deployment("app", replicas=-1))
    Path("deploy/app.yaml").write_text(text, encoding="utf-16", newline="\r\n")

    found = kdoctor.json("check", "manifests", "-f", "deploy")
    assert found.finding(severity="error")["location"] == {"file": "deploy/app.yaml", "line": 6}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "<stdin>"),
        ("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "unrendered"),
        ("apiVersion: v1\n\tkind: Pod\n", "<stdin>:2"),
    ],
)
def test_bad_input_never_passes_the_gate(kdoctor, text, said):
    refused = kdoctor("check", "-f", "-", stdin=text)
    assert (refused.code, refused.out, said in refused.text) == (2, "", True)
