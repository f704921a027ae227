"""What an upgrade deletes, and then the upgrade itself."""

from pathlib import Path

import pytest

from tests.cluster.checks.uninstall.test_installations import FLUX, application, kustomization
from tests.lab import charts, objects, scenes
from tests.lab.charts import OF_THE_RELEASE, as_yaml, chart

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


BY_FLUX = {"labels": {f"{FLUX}/name": "acme", f"{FLUX}/namespace": "ops"}}
BY_ARGO = {"annotations": {"argocd.argoproj.io/tracking-id": "acme:/ConfigMap:ops/settings"}}
PRUNING = {"syncPolicy": {"automated": {"prune": True}}}


@pytest.mark.parametrize(
    ("tool", "spec", "annotations", "severities"),
    [
        (kustomization, {}, {}, ["error"]),
        (kustomization, {"prune": False}, {}, []),
        (kustomization, {}, {f"{FLUX}/prune": "disabled"}, []),
        (application, PRUNING, {}, ["error"]),
        (application, PRUNING, {"helm.sh/resource-policy": "keep"}, ["error"]),
        (application, PRUNING, {"argocd.argoproj.io/sync-options": "Prune=false"}, []),
        (application, {}, {}, ["warning"]),
    ],
)
def test_what_gitops_tools_prune(api, preflight, tool, spec, annotations, severities):
    scenes.ensure_namespace(api, "ops")
    settings, data = objects.config_map("ops/settings"), objects.claim("ops/data")
    api.create(
        objects.config_map("ops/settings", metadata=BY_ARGO if tool is application else BY_FLUX)
    )
    api.create(objects.claim("ops/data", metadata={"annotations": annotations}))
    tool(api, [settings, data], **spec)

    named = preflight(settings, flags=("--replaces", f"{tool.__name__}/acme"))
    assert [each["severity"] for each in named.alarms] == severities
    assert len(preflight(settings).alarms) == len(severities)


def test_kubectl_leaves_what_is_dropped(cluster, api, preflight):
    Path("old.yaml").write_text(as_yaml(objects.config_map("a"), objects.claim("data")))
    cluster.run("kubectl", "apply", "-f", "old.yaml")
    found = preflight(objects.config_map("a"), flags=("--replaces", "old.yaml"))
    assert "leaves behind 1 object" in found.finding()["message"]
    cluster.run("kubectl", "apply", "-f", "new.yaml")
    assert api.get(objects.claim("default/data"))
