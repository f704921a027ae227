"""Manifests that get no dry run: under the role for `check`, a team's role, or a snapshot."""

import json
from pathlib import Path

import pytest

from tests.cluster.conftest import Helm
from tests.lab import charts, fault_proxy, objects, scenes
from tests.lab.valid_manifests import GONE, changed, valid
from tests.lab.waiting import until

GATE = ("check", "manifests", "-f", "-")
WEB, WIDGET = valid("Deployment", "web"), valid("Widget", "a")
MOVED = changed(WEB, {"spec.selector.matchLabels.tier": GONE})
INVALID = changed(
    valid("Service", "web"),
    {"spec.ports.0.port": "eighty", "spec.ports.0.protocol": "TPC", "spec.typo": 1},
)


def errors(found):
    return {each["object"]["kind"]: each["evidence"] for each in found.findings(severity="error")}


@pytest.fixture
def shop(api):
    scenes.ensure_namespace(api, "shop")
    api.create(WEB)


@pytest.fixture
def widgets(api):
    api.create(valid("CustomResourceDefinition", "acme"))
    until(lambda: api.find("/openapi/v3/apis/acme.io/v1"), "the CRD to be published")


def test_errors_name_fields_and_no_values(shop, with_role):
    found = with_role().json(*GATE, stdin=charts.as_yaml(INVALID, MOVED))

    assert (found.code, found.report["complete"]) == (1, True)
    assert errors(found) == {
        "Service": [
            "spec.ports[0].port must be an integer",
            "spec.ports[0].protocol must be one of SCTP, TCP, UDP",
            "spec.typo is an unknown field",
        ],
        "Deployment": ["spec.selector.matchLabels.tier is immutable, and would change"],
    }
    assert "eighty" not in found.out


def test_the_verdict_says_what_is_untested(shop, with_role):
    reader, text = with_role(), charts.as_yaml(WEB, objects.secret("shop/a"))
    for flags in ([], ["-o", "markdown"], ["-o", "github"]):
        said = reader(*GATE, "--fail-on", "warning", *flags, stdin=text)
        assert said.code == 0
        assert "No problems found, but 2 manifests got no dry run, so admission and" in said.text
        assert "Passed" not in said.text


def test_an_update_keeps_what_its_tool_did_not_write(cluster, shop, with_role):
    reader = with_role()
    text = charts.as_yaml(
        objects.manifest("apps/v1", "Deployment", "shop/web", spec={"paused": True})
    )
    apply = ("kubectl", "apply", "-f", "-")

    assert reader.json(*GATE, stdin=text).alarms == []
    cluster.run(*apply, "--dry-run=server", stdin=text)

    cluster.run(*apply, stdin=charts.as_yaml(WEB))
    assert "spec.selector is missing" in errors(reader.json(*GATE, stdin=text))["Deployment"]
    assert cluster.run(*apply, "--dry-run=server", stdin=text, check=False).returncode


def test_an_update_may_repeat_what_a_crd_has_since_forbidden(
    cluster, api, shop, widgets, with_role
):
    if cluster.minor < 30:
        pytest.skip("older servers validate the whole object again")
    api.create(old := changed(WIDGET, {"spec.note": GONE, "spec.free": GONE}))
    spec = "spec.versions.0.schema.openAPIV3Schema.properties.spec"
    stricter = {f"{spec}.required": ["note"], f"{spec}.properties.size.minimum": 5}
    crd = changed(valid("CustomResourceDefinition", "acme"), stricter)
    api.patch(crd, {"spec": crd["spec"]})
    until(lambda: '"minimum": 5' in json.dumps(api.find("/openapi/v3/apis/acme.io/v1")), "the CRD")
    reader, apply = with_role(), ("kubectl", "apply", "--dry-run=server", "-f", "-")

    for new, code in ((old, 0), (changed(old, {"spec.size": 2}), 1)):
        assert reader(*GATE, stdin=charts.as_yaml(new)).code == code
        assert cluster.run(*apply, stdin=charts.as_yaml(new), check=False).returncode == code


def test_an_operators_webhook_may_fill_in_a_field(api, shop, widgets, with_role):
    config = objects.client_config("default/kubernetes")
    hook = objects.webhook("fill.acme.io", config, operations=["CREATE"], failurePolicy="Ignore")
    api.create(objects.webhook_configuration("acme", hook, stage="Mutating"))

    found = with_role().json(*GATE, stdin=charts.as_yaml(changed(WIDGET, {"spec.size": GONE})))

    assert "fill.acme.io" in found.finding(code="manifest-rejected", severity="warning")["message"]


def test_a_tool_that_recreates_loses_only_data(api, shop, with_role):
    api.create(claim := valid("PersistentVolumeClaim", "data"))
    force = {"metadata.annotations": {"kustomize.toolkit.fluxcd.io/force": "enabled"}}
    new = [changed(MOVED, force), changed(claim, force | {"spec.storageClassName": "slow"})]

    found = with_role().json(*GATE, "--applier", "flux", stdin=charts.as_yaml(*new))

    assert [(each["code"], each["object"]["name"]) for each in found.alarms] == [
        ("manifest-destroys-data", "data")
    ]


def test_helm_3_drops_unknown_fields_and_removes_what_it_wrote(cluster, api, with_role):
    helm = Helm(cluster, with_role(), 3)
    store = changed(valid("StatefulSet", "db"), {"metadata.namespace": GONE})
    helm.upgrade(charts.chart(store))

    typo = charts.chart(changed(store, {"spec.volumeClaimTemplates.0.spec.typo": 1}))
    assert [each["code"] for each in helm.preflight(typo).alarms] == ["manifest-server-warning"]
    assert "unknown field" in helm.upgrade(typo).stderr

    nameless = charts.chart(changed(store, {"spec.serviceName": GONE}))
    assert "spec.serviceName is immutable" in errors(helm.preflight(nameless))["StatefulSet"][0]
    assert helm.upgrade(nameless, check=False).returncode


def test_a_team_that_may_not_read_crds(cluster, api, shop, widgets, kdoctor):
    cluster.run("kubectl", "create", "-f", "-", stdin=kdoctor("rbac", "-n", "shop").out)
    binding = objects.binding("kdoctor", "limited", "shop/kdoctor")
    api.create(changed(binding, {"roleRef.kind": "Role"}))
    until(lambda: scenes.may(api, "list", "pods", namespace="shop"), "the role")
    gate = (*GATE, "--as", "limited")

    found = kdoctor.json(*gate, stdin=charts.as_yaml(changed(WIDGET, {"spec.mode": GONE}), WEB))
    assert (found.code, found.alarms) == (0, [])
    found = kdoctor.json(*gate, stdin=charts.as_yaml(changed(WIDGET, {"spec.size": GONE}), MOVED))
    assert errors(found).keys() == {"Widget", "Deployment"}


def test_a_snapshot_holds_the_evidence_but_no_secret(api, shop, widgets, kdoctor, offline):
    note = {"spec.volumeClaimTemplates.0.metadata.annotations": {"a": "hunter2"}}
    store, job = changed(valid("StatefulSet", "db"), note), valid("Job", "migrate")
    for each in (store, job, valid("Secret", "a")):
        api.create(each)
    assert kdoctor("snapshot", "saved.json").code == 0
    saved, gate = Path("saved.json").read_text(), (*GATE, "--snapshot", "saved.json")
    assert not any(each in saved for each in ("hunter2", "aHVudGVy"))
    text = charts.as_yaml(INVALID, MOVED, changed(WIDGET, {"spec.size": 0}), store, job)

    found = offline.json(*gate, stdin=text)
    assert errors(found).keys() == {"Service", "Deployment", "Widget"}
    assert "the live object" in found.finding(severity="warning", kind="Job")["message"]

    older = json.loads(saved)
    new = ("openapi|", "immutable|")
    older["answers"] = {k: v for k, v in older["answers"].items() if not k.startswith(new)}
    Path("saved.json").write_text(json.dumps(older))
    found = offline.json(*gate, stdin=text)
    assert (found.code, found.report["complete"]) == (0, True)
    assert found.finding(severity="warning")["code"] == "manifest-untested"


def test_schemas_are_read_only_where_needed(cluster, shop, with_role, proxy, proxied):
    reader, text = with_role(), charts.as_yaml(MOVED)
    kubeconfig = str(cluster.write_kubeconfig("reader", cluster.tokens["limited"], proxy.server))

    proxied.json(*GATE, stdin=text)
    reader.json(*GATE, stdin=text, KUBECONFIG=kubeconfig)
    assert [r.path for r in proxy.log if "openapi" in r.path] == ["/openapi/v3/apis/apps/v1"]

    for fault in (fault_proxy.status(403), fault_proxy.page(200, b'{"kind": "Page"}')):
        proxy.inject(fault, "/openapi/.*")
        said = reader(*GATE, stdin=charts.as_yaml(INVALID), KUBECONFIG=kubeconfig)
        assert said.code == 0
        assert "could not be held against the server's schema" in said.text
        assert "No problems found" not in said.text
