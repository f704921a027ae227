"""What an upgrade deletes, and then the upgrade itself."""

from pathlib import Path

import pytest

from tests.cluster.checks.uninstall.test_installations import application, kustomization
from tests.lab import charts, objects, scenes
from tests.lab.charts import OF_THE_RELEASE, as_yaml, chart
from tests.lab.tools import tools_dir

SETTINGS = objects.config_map("settings", metadata=OF_THE_RELEASE)
KEEP = {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}


def test_a_claim_and_a_crd_drop_out_of_the_chart(api, each_helm):
    each_helm.upgrade(chart(SETTINGS, objects.claim("data"), objects.crd()))
    widget = api.create(objects.widget("default/a"))
    new = chart(SETTINGS)

    found = each_helm.preflight(new)
    assert (found.code, {each["code"] for each in found.alarms}) == (1, {"manifest-destroys-data"})
    assert {each["object"]["name"] for each in found.alarms} == {"data", "widgets.acme.io"}
    said = " ".join(found.finding(name="widgets.acme.io")["evidence"])
    for words in ("default/a", "resource-policy=keep", "--replaces none", "--dry-run=server"):
        assert words in said
    assert each_helm.preflight(new, "--replaces", "none").findings() == []

    each_helm.upgrade(new)
    api.wait_gone(objects.claim("ops/data"), objects.crd(), widget)


def test_helm_goes_by_the_keep_policy_on_the_live_object(api, each_helm):
    other = {"annotations": {"helm.sh/resource-policy": "Keep"}}
    each_helm.upgrade(chart(SETTINGS, objects.claim("kept"), objects.claim("lost", metadata=other)))
    api.patch(objects.claim("ops/kept"), KEEP)

    assert [each["object"]["name"] for each in each_helm.preflight(chart(SETTINGS)).alarms] == [
        "lost"
    ]
    each_helm.upgrade(chart(SETTINGS))
    api.wait_gone(objects.claim("ops/lost"))
    assert "deletionTimestamp" not in api.get(objects.claim("ops/kept"))["metadata"]


def test_a_crd_that_moves_to_the_crds_folder_is_deleted(api, each_helm):
    each_helm.upgrade(chart(SETTINGS, objects.crd()))
    widget, new = api.create(objects.widget("default/a")), chart(SETTINGS, crds=[objects.crd()])
    assert each_helm.preflight(new).finding(severity="error")["code"] == "manifest-destroys-data"
    each_helm.upgrade(new)
    api.wait_gone(widget)


def test_harmless_removals_are_one_info(api, helm):
    helm.upgrade(chart(SETTINGS, objects.service("a"), objects.secret("b"), objects.crd()))
    found = helm.preflight(chart(SETTINGS))
    assert (found.code, found.finding()["code"]) == (0, "manifest-removes")
    assert "deletes 3 objects" in found.finding()["message"]
    helm.upgrade(chart(SETTINGS))
    api.wait_gone(objects.service("ops/a"), objects.secret("ops/b"), objects.crd())


def test_a_controller_that_is_dropped_strands_objects_but_a_renamed_one_does_not(
    api, helm, kdoctor
):
    *rights, operator = charts.operator()
    helm.upgrade(chart(SETTINGS, *rights, operator))
    scenes.make_ready(api, operator)
    scenes.live_widget(api)
    renamed = objects.deployment("ops/acme-manager", serviceAccountName="acme-operator")
    assert helm.preflight(chart(SETTINGS, *rights, renamed)).alarms == []
    unrelated = helm.preflight(chart(SETTINGS, *rights, objects.deployment("ops/dashboard")))
    assert unrelated.finding(severity="error")["code"] == "manifest-strands-object"

    assert (
        helm.preflight(chart(SETTINGS)).finding(severity="error")["code"]
        == "manifest-strands-object"
    )
    helm.upgrade(chart(SETTINGS))
    assert kdoctor.json("check", "finalizers").finding(code="finalizer-abandoned")


def test_what_is_inferred(helm, preflight):
    helm.upgrade(chart(SETTINGS, objects.claim("data")))
    part = objects.config_map("ops/settings")
    assert [each["severity"] for each in preflight(part).alarms] == ["warning"]
    assert [e["severity"] for e in preflight(part, flags=("--replaces", "acme")).alarms] == [
        "error"
    ]
    assert preflight(part, flags=("--replaces", "acme", "--applier", "kubectl")).alarms == []

    another = helm.preflight(chart(SETTINGS, name="another"))
    assert (another.alarms, bool(another.findings(code="manifest-replaces-unknown"))) == ([], True)
    all_renamed = chart(objects.config_map("renamed", metadata=OF_THE_RELEASE))
    assert helm.preflight(all_renamed).finding(severity="error")["object"]["name"] == "data"


PRUNING = {"syncPolicy": {"automated": {"prune": True}}}


@pytest.mark.parametrize(("tool", "spec"), [(kustomization, {}), (application, PRUNING)])
def test_a_gitops_parent_is_found_by_the_marks_on_its_objects(api, preflight, tool, spec):
    """What each tool then prunes is in tests/conformance."""
    scenes.ensure_namespace(api, "ops")
    settings, data = objects.config_map("ops/settings"), objects.claim("ops/data")
    for each in (settings, data):
        tracking_id = f"acme:/{each['kind']}:ops/{each['metadata']['name']}"
        marks = {"argocd.argoproj.io/tracking-id": tracking_id} if tool is application else {}
        api.create(each | {"metadata": {**each["metadata"], "annotations": marks}})
    tool(api, [settings, data], **spec)

    named = preflight(settings, flags=("--replaces", f"{tool.__name__}/acme"))
    assert named.finding(severity="error")["object"]["name"] == "data"
    unseen = "--replaces", f"{tool.__name__}/acme", "--exclude", "persistentvolumeclaims"
    assert "could not be read" in preflight(settings, flags=unseen).finding(name="data")["message"]
    inferred = preflight(settings)
    assert (inferred.code, [each["object"]["name"] for each in inferred.alarms]) == (3, ["data"])


def test_kubectl_leaves_what_is_dropped(cluster, api, preflight):
    Path("old.yaml").write_text(as_yaml(objects.config_map("a"), objects.claim("data")))
    cluster.run("kubectl", "apply", "-f", "old.yaml")
    found = preflight(objects.config_map("a"), flags=("--replaces", "old.yaml"))
    assert "leaves behind 1 object" in found.finding()["message"]
    cluster.run("kubectl", "apply", "-f", "new.yaml")
    assert api.get(objects.claim("default/data"))


def test_a_new_api_version_warns_of_the_helm_that_deletes_the_object(cluster, api, preflight):
    """Only Helm 4.0.0 to 4.1.0 do, and the record does not tell them from the lab's."""
    api.create(objects.crd(versions=("v1", "v2")))
    helm = [tools_dir(helm="4") / "helm", "upgrade", "--install", "acme", "-n", "default"]
    api.collection(objects.widget("default/a"))
    cluster.run(*helm, chart(objects.widget("a")))
    new = objects.widget("a", api_version="acme.io/v2")

    found = preflight(new, flags=("--replaces", "acme"))

    assert (found.code, "Helm 4.0.0" in found.finding(severity="warning")["message"]) == (0, True)
