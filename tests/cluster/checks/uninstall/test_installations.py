"""Every form of installation. No GitOps controller runs here, so the tests do its deletions."""

import json
from pathlib import Path

import pytest

from tests.lab import charts, objects, order, scenes

FLUX, HELM_FLUX = "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"
CASCADE = "resources-finalizer.argocd.argoproj.io"
WRONG_ORDER = {("destroys-data", "data"), ("strands-object", "a"), ("leaves-registration", "acme")}


def alarms(found):
    return {(f["code"].removeprefix("uninstall-"), f["object"]["name"]) for f in found.alarms}


def removal(found):
    """The commands of the way that removes, or of the only way."""
    return order.removing(found) or order.keeping(found)


@pytest.fixture
def installed(api):
    """An operator with a claim, a finalized object, and a webhook that it registered itself."""
    scenes.ensure_namespace(api, "ops")
    own = [*charts.operator(), objects.service("ops/hook"), objects.claim("ops/data")]
    for each in own:
        api.create(each)
    scenes.make_ready(api, own[2])
    scenes.live_widget(api)
    hook = objects.webhook("a.acme.io", objects.client_config("ops/hook"), operations=["CREATE"])
    scenes.install_webhooks(api, "acme", hook)
    return own


def group_of(obj):
    return obj["apiVersion"].rpartition("/")[0]


def application(api, members, finalizers=(CASCADE,), **spec):
    scenes.install_crd(api, "Application", "argoproj.io")
    scenes.install_operator(api, "argocd-application-controller", ["argoproj.io"])
    resources = [
        {"group": group_of(each), "kind": each["kind"], **each["metadata"]} for each in members
    ]
    spec = {"destination": {"server": "https://kubernetes.default.svc"}} | spec
    return api.create(
        objects.widget(
            "ops/acme",
            "Application",
            "argoproj.io/v1",
            finalizers=finalizers,
            spec=spec,
            status={"resources": resources},
        )
    )


def kustomization(api, members, **spec):
    scenes.install_crd(api, "Kustomization", FLUX)
    ids = [
        "_".join([meta.get("namespace", ""), meta["name"], group_of(each), each["kind"]])
        for each in members
        for meta in [each["metadata"]]
    ]
    labels = {f"{FLUX}/name": "acme", f"{FLUX}/namespace": "ops"}
    for each in members:
        api.patch(
            each, {"metadata": {"labels": labels | api.get(each)["metadata"].get("labels", {})}}
        )
    status = {"inventory": {"entries": [{"id": each} for each in ids]}}
    return api.create(
        objects.widget(
            "ops/acme", "Kustomization", f"{FLUX}/v1", spec={"prune": True} | spec, status=status
        )
    )


@pytest.mark.parametrize("form", ["application/acme", "kustomization/acme", "./acme", "-"])
def test_each_form_predicts_the_same_and_the_prediction_comes_true(api, kdoctor, installed, form):
    Path("acme").write_text(charts.as_yaml(*installed))
    if "/acme" in form[2:]:
        (application if form.startswith("app") else kustomization)(api, installed)
    found = kdoctor.json("check", "uninstall", "--uninstall", form, stdin=Path("acme").read_text())
    assert (found.code, alarms(found)) == (1, WRONG_ORDER)
    assert found.report["findings"][0]["code"] == "uninstall-destroys-data"
    assert "helm" not in json.dumps(found.report["findings"])
    assert form.rpartition("/")[0] in removal(found)[-2]

    api.delete(*installed)
    api.wait_gone(installed[-1])
    after = kdoctor.json("check")
    assert after.finding(code="finalizer-abandoned", name="a") and after.finding(
        code="webhook-service-gone"
    )


def test_the_safe_order_for_manifests_leaves_nothing_broken(cluster, api, kdoctor, installed):
    Path("acme.yaml").write_text(charts.as_yaml(*installed))
    commands = order.removing(kdoctor.json("check", "--uninstall", "acme.yaml"))
    api.patch(
        objects.widget("shop/a"), {"metadata": {"finalizers": None}}
    )  # as its controller would
    order.follow(cluster, commands)
    assert not any(map(api.get, installed))
    assert kdoctor.json("check").alarms == []


@pytest.mark.parametrize(
    ("tool", "marks", "spec"),
    [
        (
            application,
            {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}},
            {},
        ),
        (application, {"annotations": {"helm.sh/resource-policy": "keep"}}, {}),
        (
            application,
            {
                "annotations": {
                    "argocd.argoproj.io/tracking-id": "other:/PersistentVolumeClaim:ops/data"
                }
            },
            {},
        ),
        (kustomization, {"annotations": {f"{FLUX}/prune": "disabled"}}, {}),
        (kustomization, {"labels": {f"{FLUX}/ssa": "Ignore"}}, {}),
        (kustomization, {"labels": {f"{FLUX}/name": "other"}}, {}),
        (kustomization, {}, {"prune": False}),
        (kustomization, {}, {"suspend": True}),
        (kustomization, {}, {"deletionPolicy": "Orphan"}),
    ],
)
def test_what_a_tool_keeps(api, kdoctor, tool, marks, spec):
    scenes.ensure_namespace(api, "ops")
    api.create(objects.claim("ops/data", metadata=marks))
    tool(api, [objects.claim("ops/data")], **spec)
    found = kdoctor.json("check", "uninstall", "--uninstall", f"{tool.__name__}/acme")
    assert (found.code, [each["code"] for each in found.findings()]) == (0, ["uninstall-order"])


def test_argo_cd_keeps_crds_and_may_not_cascade(api, kdoctor, installed):
    application(api, [*installed, objects.crd()], finalizers=())
    found = kdoctor.json("check", "uninstall", "--uninstall", "application/acme")
    assert (found.code, alarms(found)) == (0, WRONG_ORDER)
    assert removal(found)[-2] == "argocd app delete ops/acme --yes"
    assert kdoctor.json("why", "application/acme", "-n", "ops").findings() == []


@pytest.mark.parametrize(
    ("tool", "spec"),
    [(application, {"destination": {"name": "prod"}}), (kustomization, {"kubeConfig": {}})],
)
def test_one_for_another_cluster_is_unread(api, kdoctor, installed, tool, spec):
    tool(api, installed, **spec)
    found = kdoctor.json("check", "uninstall", "--uninstall", f"{tool.__name__}/acme")
    assert (found.code, found.findings()) == (3, [])
    assert "another cluster" in found.report["unread"][0]["message"]


def test_a_flux_release_is_found_from_either_namespace(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.claim("data")), name="shop-acme", namespace="shop")
    scenes.ensure_namespace(api, "flux-system")
    record = api.get(objects.secret("shop/sh.helm.release.v1.shop-acme.v1"))
    api.delete(record)
    labels = record["metadata"]["labels"]
    api.create(
        record
        | {
            "metadata": {
                "name": record["metadata"]["name"],
                "namespace": "flux-system",
                "labels": labels,
            }
        }
    )
    scenes.install_crd(api, "HelmRelease", HELM_FLUX)
    api.create(
        objects.widget(
            "flux-system/acme", "HelmRelease", f"{HELM_FLUX}/v1", spec={"targetNamespace": "shop"}
        )
    )

    for name in ("shop-acme", "helmrelease/acme"):
        for home in ("shop", "flux-system"):
            found = kdoctor.json("check", "uninstall", "--uninstall", name, "-n", home)
            assert alarms(found) == {("destroys-data", "data")}
            assert (
                removal(found)[-2] == f"kubectl delete helmrelease.{HELM_FLUX}/acme -n flux-system"
            )
    assert "1 Helm release" in kdoctor.json("check", "helm", "-n", "shop").report["examined"]
    assert kdoctor.json("check", "leftovers").findings(code="leftover-of-release") == []


def test_a_namespaced_owner_takes_no_webhook_configuration(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.deployment("web"), objects.service("hook")))
    owner, child = api.get(objects.deployment("ops/web")), objects.config_map("ops/child")
    hook = objects.webhook("a.acme.io", objects.client_config("ops/hook"))
    configuration = objects.webhook_configuration("acme", hook)
    for each in (configuration, child):
        each["metadata"]["ownerReferences"] = [objects.owner_reference(owner)]
        api.create(each)
    assert alarms(kdoctor.json("check", "uninstall", "--uninstall", "acme")) == {
        ("leaves-registration", "acme")
    }
    cluster.run("helm", "uninstall", "acme", "-n", "ops")
    api.wait_gone(child)
    assert api.get(configuration)


def test_the_resource_policy_is_read_as_helm_reads_it(cluster, api, kdoctor):
    def claim(name, policy):
        return objects.claim(
            f"ops/{name}", metadata={"annotations": {"helm.sh/resource-policy": policy}}
        )

    claims = [claim("kept", " Keep "), claim("other-value", "delete"), claim("in-a-list", "keep")]
    in_a_list = {"apiVersion": "v1", "kind": "List", "items": claims[2:]}
    charts.install(cluster, charts.chart(*claims[:2], in_a_list))
    predicted = {
        name for _, name in alarms(kdoctor.json("check", "uninstall", "--uninstall", "acme"))
    }
    cluster.run("helm", "uninstall", "acme", "-n", "ops")
    live = [
        each
        for each in map(api.get, claims)
        if each and "deletionTimestamp" not in each["metadata"]
    ]
    assert predicted == {"kept", "other-value", "in-a-list"} - {
        each["metadata"]["name"] for each in live
    }
    assert "in-a-list" in predicted


@pytest.mark.parametrize(("policy", "severity"), [("Delete", "error"), ("Retain", "info")])
def test_reclaim_policies_are_read(api, kdoctor, policy, severity):
    Path("claim.yaml").write_text(charts.as_yaml(objects.claim("default/data")))
    api.create(objects.claim("default/data"))
    api.create(
        objects.volume(
            claimRef={"namespace": "default", "name": "data"}, persistentVolumeReclaimPolicy=policy
        )
    )
    found = kdoctor.json("check", "uninstall", "--uninstall", "claim.yaml")
    assert policy in found.finding(code="uninstall-destroys-data", severity=severity)["message"]


def test_a_form_that_is_not_known_is_bad_input(kdoctor):
    for written, cause in [
        ("chart/acme", "start a path with ./"),
        ("application/x", "no application x"),
        ("./nope.yaml", "cannot read"),
    ]:
        refused = kdoctor("check", "--uninstall", written)
        assert (refused.code, cause in refused.text) == (2, True)


def test_advice_fits_a_gitops_parent_that_takes_a_namespace(cluster, api, kdoctor, installed):
    parent = kustomization(api, [objects.namespace("ops"), objects.widget("shop/a"), *installed])
    found = kdoctor.json("check", "uninstall", "--uninstall", "kustomization/acme")
    assert "keep its namespace ops" in found.finding(name="data")["evidence"][-1]
    detach, *rest = order.keeping(found)
    assert order.removing(found)[0] == detach, "Flux would put back what is deleted under it"
    suspend, delete = detach.split(" && ")  # a refused patch must not let the parent prune
    order.follow(cluster, [suspend])
    assert api.get(parent)["spec"]["suspend"]
    order.follow(cluster, [delete, *rest])
    assert [each["kind"] for each in (parent, *installed) if api.get(each)] == [
        "PersistentVolumeClaim"
    ]
    assert api.finalizers(objects.widget("shop/a")) == []


@pytest.mark.parametrize("path", ["-", "mixed.yaml"])
def test_no_command_deletes_from_the_wrong_namespace_or_reads_input(cluster, api, kdoctor, path):
    a, b, namesake = (
        api.create(objects.config_map(each)) for each in ("kube-public/a", "default/b", "default/a")
    )
    mixed = charts.as_yaml(objects.config_map("a"), objects.config_map("default/b"))
    Path("mixed.yaml").write_text(mixed)
    found = kdoctor.json(
        "check", "uninstall", "--uninstall", path, "-n", "kube-public", stdin=mixed
    )
    order.follow(cluster, order.keeping(found))
    assert [api.get(each) for each in (a, b, namesake)] == [None, None, namesake]


def test_an_application_outside_argo_cds_namespace_has_a_longer_name(api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    mark = {"argocd.argoproj.io/tracking-id": "acme:/PersistentVolumeClaim:ops/data"}
    api.create(objects.claim("ops/data", metadata={"annotations": mark}))
    app = application(api, [])
    assert kdoctor.json("check", "uninstall", "--uninstall", "application/acme").alarms
    api.patch(app, {"status": {"controllerNamespace": "argocd"}})
    assert not kdoctor.json("check", "uninstall", "--uninstall", "application/acme").alarms
