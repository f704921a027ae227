"""What a new CRD does to its users, and then the upgrade itself."""

import json
from pathlib import Path

import pytest

from tests.cluster.checks.uninstall.test_installations import FLUX
from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.api import MERGE, ApiError
from tests.lab.charts import OF_THE_RELEASE, as_yaml, chart
from tests.lab.objects import schema
from tests.lab.waiting import until

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
SETTINGS = objects.config_map("settings", metadata=OF_THE_RELEASE)


def replace_crd(api, crd):
    return api.patch(crd, {"spec": crd["spec"]})


def is_refused(api, obj):
    try:
        api.request("POST", f"{api.collection(obj)}?dryRun=All", obj)
    except ApiError as error:
        return error.status == 422
    return False


def without_v1(served_only=False):
    crd = objects.crd(versions=("v1", "v2"), schema=schema(size=NUMBER))
    crd["spec"]["versions"][0]["served"] = False
    return crd if served_only else objects.crd(versions=("v2",), schema=schema(size=NUMBER))


def test_a_field_is_dropped_from_live_objects(api, preflight):
    def routes(**more):
        rule = {"type": "object", "properties": {"name": TEXT, **more}}
        return schema(rules={"type": "array", "items": rule})

    scenes.install_crd(api, schema=routes(retry=TEXT, mode=TEXT | {"default": "auto"}))
    hurt = api.create(objects.widget("default/a", spec={"rules": [{"retry": "my-own-value"}]}))
    api.create(objects.widget("default/b", spec={"rules": [{"name": "x"}]}))

    found = preflight(new := objects.crd(schema=routes()))
    loss = found.finding(code="manifest-crd-drops-fields", severity="error")
    assert loss["details"]["fields"] == [
        {"object": "Widget default/a", "path": "spec.rules[0].retry"}
    ]
    assert "my-own-value" not in found.out

    replace_crd(api, new)
    until(lambda: api.get(hurt)["spec"] == {"rules": [{}]}, "the field to be pruned")


def test_live_objects_become_invalid(api, preflight):
    scenes.install_crd(api, schema=schema(tier=TEXT, size=NUMBER))
    hurt = objects.widget("default/a", spec={"tier": "platinum", "size": 3})
    api.create(hurt)
    harmless = preflight(objects.crd(schema=schema(tier=TEXT, size=NUMBER | {"maximum": 3})))
    assert (harmless.code, harmless.finding()["code"]) == (0, "manifest-crd-narrows")

    found = preflight(
        new := objects.crd(schema=schema(tier=TEXT | {"enum": ["gold"]}, size=NUMBER))
    )
    invalid = found.finding(code="manifest-crd-rejects-objects", severity="error")
    assert invalid["evidence"] == ["spec.tier is not an allowed value in Widget default/a"]
    assert "platinum" not in found.out
    corrected = objects.widget("default/a", spec={"tier": "gold"})
    assert preflight(new, corrected).alarms == []

    replace_crd(api, new)
    until(lambda: is_refused(api, hurt), "the schema to be in force")


def test_objects_are_read_only_for_a_crd_that_narrows(api, proxy, proxied):
    def whole_lists(new):
        proxy.log.clear()
        found = proxied.json(
            "check", "manifests", "-f", "-", stdin=as_yaml(objects.crd(schema=new))
        )
        reads = (each for each in proxy.log if each.path.endswith("/widgets"))
        return found, sum("PartialObject" not in each.headers["accept"] for each in reads)

    scenes.install_crd(api, schema=schema(size=NUMBER))
    found, lists = whole_lists(schema(size={"type": "number"}, more=TEXT))
    assert (found.findings(), lists) == ([], 0)
    assert whole_lists(schema(size=TEXT))[1] == 1
    found, lists = whole_lists(
        schema(size=NUMBER | {"x-kubernetes-validations": [{"rule": "self > 1"}]})
    )
    assert ("CEL" in found.report["untested"][0]["message"], lists) == (True, 0)


def test_objects_that_cannot_be_read_are_no_all_clear(api, preflight):
    scenes.install_crd(api, schema=schema(size=NUMBER))
    reader = objects.rule(
        ["", "apiextensions.k8s.io", "apiregistration.k8s.io", "admissionregistration.k8s.io"],
        verbs=["list", "patch"],
    )
    api.create(objects.cluster_role("reader", reader))
    api.create(objects.binding("reader", "limited"))
    until(lambda: scenes.may(api, "list", "pods"), "the role")
    found = preflight(objects.crd(schema=schema(size=TEXT)), flags=("--as", "limited"))
    assert (found.code, [each["resource"] for each in found.report["unread"]]) == (
        3,
        ["widgets.acme.io"],
    )


def test_the_manifests_own_objects_are_judged_by_their_crd(cluster, api, preflight):
    crd, bad = (
        objects.crd(schema=schema(size=NUMBER)),
        objects.widget("default/a", spec={"size": "x"}),
    )
    assert (
        "spec.size has another type" in preflight(crd, bad).finding(severity="error")["evidence"][0]
    )
    scenes.install_crd(api, schema=schema(size=NUMBER))
    assert is_refused(api, bad)


def test_a_version_stops_being_served(cluster, api, helm, preflight):
    scenes.install_crd(api, versions=("v1", "v2"), schema=schema(size=NUMBER))
    api.collection(objects.widget("a"))
    assert preflight(without_v1(served_only=True)).alarms == []
    helm.upgrade(chart(objects.widget("a", spec={"size": 1})))
    api.create(objects.widget("default/b", spec={"size": 1}), manager="terraform-job")
    api.create(objects.widget("default/c", spec={"size": 1}), manager="acme-operator")
    scenes.install_crd(api, "Kustomization", FLUX)
    inventory = {"inventory": {"entries": [{"id": "default_d_acme.io_Widget", "v": "v1"}]}}
    api.create(objects.widget("default/apps", "Kustomization", f"{FLUX}/v1", status=inventory))

    deprecating = objects.crd(versions=("v1", "v2"), schema=schema(size=NUMBER))
    deprecating["spec"]["versions"][0]["deprecated"] = True
    assert (
        preflight(deprecating).finding(severity="warning")["code"] == "manifest-version-deprecated"
    )
    assert preflight(without_v1(served_only=True)).finding(severity="error")["details"][
        "users"
    ] == [
        "the Helm release ops/acme",
        "the Flux Kustomization default/apps",
        "the client terraform-job",
    ]

    replace_crd(api, without_v1(served_only=True))
    until(lambda: not api.find("/apis/acme.io/v1"), "v1 to go")
    new = chart(objects.widget("a", api_version="acme.io/v2"))
    assert "no matches for kind" in helm.upgrade(new, check=False).stderr


@pytest.mark.parametrize("in_time", [True, False])
def test_managed_fields_name_a_dropped_version(cluster, api, kdoctor, preflight, in_time):
    def apply(version, *flags):
        text = as_yaml(
            objects.widget("default/a", api_version=f"acme.io/{version}", spec={"size": 1})
        )
        return cluster.run(
            "kubectl", "apply", "--server-side", *flags, "-f", "-", stdin=text, check=False
        )

    scenes.install_crd(api, versions=("v1", "v2"), schema=schema(size=NUMBER))
    api.collection(objects.widget("a"))
    assert apply("v1", "--field-manager=acme-operator").returncode == 0
    stale = preflight(without_v1()).finding(code="manifest-stale-managed-fields", severity="error")

    if not in_time:
        replace_crd(api, without_v1())
        until(lambda: "acme.io/v1" in apply("v2", "--dry-run=server").stderr, "the apply to fail")
        assert kdoctor.json("check", "upgrade").finding(
            code="stale-managed-fields", severity="warning"
        )
    assert kdoctor(*stale["fix"]["command"].split()[1:], "--yes", *AT_ONCE).code == 0
    migrated = api.get(objects.widget("default/a", api_version="acme.io/v2"))["metadata"]
    assert [(e["manager"], e["apiVersion"]) for e in migrated["managedFields"]] == [
        ("acme-operator", "acme.io/v2")
    ]
    assert preflight(without_v1()).alarms == []
    replace_crd(api, without_v1())
    assert apply("v2").returncode == 0


def test_a_converter_points_at_a_service_that_will_not_exist(api, preflight):
    scenes.install_crd(api, schema=schema(size=NUMBER))
    converter = objects.conversion(objects.client_config("kube-system/acme"))
    new = objects.crd(versions=("v1", "v2"), schema=schema(size=NUMBER), conversion=converter)
    assert preflight(new).finding(severity="warning")["code"] == "manifest-service-missing"
    widget = api.create(objects.widget("default/a"))
    assert preflight(new, objects.service("kube-system/acme")).alarms == []
    missing = preflight(new, objects.service("default/acme")).finding(severity="error")
    assert missing["evidence"] == ["it may be meant for Service default/acme"]

    replace_crd(api, new)

    def is_unreadable():
        try:
            api.get(widget | {"apiVersion": "acme.io/v2"})
        except ApiError as error:
            return "conversion webhook" in str(error)

    until(is_unreadable, "the converter to be called")
    api.patch(new, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})


def test_one_missing_service_is_one_cause(api, preflight):
    config = objects.client_config("default/nowhere")
    hook = objects.webhook("a.acme.io", config, [""], ["configmaps"])
    new = [
        objects.webhook_configuration("acme", hook),
        objects.api_service("stats.acme.io", config),
    ]
    found = preflight(*new)
    root, symptom = found.findings(code="manifest-service-missing", severity="error")
    assert found.causes(symptom) == [root]
    victim = api.create(objects.config_map("default/a"))
    api.create(new[0])
    until(lambda: scenes.refusal(api, victim), "the webhook to refuse")


def test_helm_never_upgrades_the_crds_folder(cluster, api, each_helm, kdoctor):
    old, wider = (
        objects.crd(schema=schema(size=NUMBER, **more)) for more in ({}, {"colour": TEXT})
    )
    each_helm.upgrade(chart(SETTINGS, crds=[objects.crd("Gadget"), old]))
    new = chart(SETTINGS, crds=[objects.crd("Gadget"), wider])

    lag = each_helm.preflight(new).finding(severity="warning")
    assert (lag["code"], lag["location"]["template"]) == (
        "manifest-crd-not-upgraded",
        "acme/crds/all.yaml",
    )
    red = objects.widget("a", spec={"colour": "red"})
    with_object = each_helm.preflight(chart(SETTINGS, red, crds=[wider])).finding(kind="Widget")
    assert "colour" in json.dumps(with_object) and with_object["severity"] != "info"

    each_helm.upgrade(new)
    assert "colour" not in json.dumps(api.get(old)["spec"])
    assert kdoctor.json("check", "helm").finding(code="release-crd-outdated")["evidence"] == [
        "it lacks spec.colour in v1"
    ]
    cluster.run("sh", "-c", lag["fix"]["command"].replace("CHART", str(new)))
    assert kdoctor.json("check", "helm").findings() == []


def test_a_crd_in_the_crds_folder_may_belong_to_another_release(cluster, each_helm):
    charts.install(cluster, chart(objects.crd()), name="crds")
    new = chart(SETTINGS, crds=[objects.crd()])
    assert each_helm.preflight(new).alarms == []
    each_helm.upgrade(new)


def test_offline_agrees_with_the_cluster(api, offline, preflight):
    old, new = (objects.crd(schema=schema(size=each)) for each in (NUMBER, TEXT))
    Path("old.yaml").write_text(as_yaml(old))
    api.create(old)
    online = preflight(new).finding(code="manifest-crd-narrows")
    found = offline.json("check", "--offline", "-f", "new.yaml", "--replaces", "old.yaml")
    assert found.finding()["evidence"] == online["evidence"] == ["v1: spec.size must now be string"]


def test_a_field_that_someone_else_set_on_an_object_of_the_manifests(api, preflight):
    scenes.install_crd(api, schema=schema(size=NUMBER, backup=TEXT, tier=TEXT))
    live = api.create(objects.widget("default/a", spec={"size": 1, "tier": "gold"}), manager="helm")
    new = objects.crd(schema=schema(size=NUMBER)), objects.widget("default/a", spec={"size": 1})
    assert preflight(*new).alarms == []
    api.request(
        "PATCH", f"{api.path(live)}?fieldManager=kubectl-edit", {"spec": {"backup": "daily"}}, MERGE
    )
    assert "spec.backup" in preflight(*new).finding(severity="error")["message"]


def test_a_new_field_does_not_hide_the_refusal_of_another(cluster, api, preflight):
    fixed = NUMBER | {"x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    scenes.install_crd(api, schema=schema(size=fixed))
    api.create(objects.widget("default/a", spec={"size": 1}))
    changed = objects.widget("default/a", spec={"size": 2})
    assert preflight(objects.crd(schema=schema(size=NUMBER)), changed).alarms == []
    assert preflight(objects.crd(schema=schema(size=fixed, more=TEXT)), changed).code == 1
    assert "oldSelf" in cluster.run("kubectl", "apply", "-f", "new.yaml", check=False).stderr
