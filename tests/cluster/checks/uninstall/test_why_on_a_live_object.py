"""`why` on a live object, and what its deletion then really does."""

from tests.cluster.checks.uninstall.test_installations import HELM_FLUX, application, kustomization
from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend


def test_a_namespace_that_holds_an_operator_and_its_objects(api, kdoctor):
    scenes.install_operator(api)
    inside, outside = scenes.live_widget(api, "ops/inside"), scenes.live_widget(api)
    found = kdoctor.json("why", "ns", "ops")
    assert found.code == 1
    assert [each["object"]["name"] for each in found.alarms] == ["inside"]
    assert found.finding(code="uninstall-strands-object", name="a", severity="info")

    api.delete(objects.namespace("ops"))
    api.wait_gone(objects.deployment("ops/acme-operator"))
    api.wait_terminating(inside)
    assert kdoctor.json("why", "ns/ops").finding(code="finalizer-controller-gone", name="inside")
    assert api.finalizers(outside) == [scenes.CLEANUP]


def test_a_namespace_that_holds_the_backend_of_an_api(cluster, api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    backend = cluster.cleanup.enter_context(Backend(cluster, "ops/stats", ["stats.acme.io"]))
    registration = scenes.register_api(api, "stats.acme.io", backend.config, "Passed")
    said = kdoctor("why", "ns/ops")
    assert (said.code, "no namespace can be deleted" in said.text) == (1, True)
    assert "kubectl delete apiservice/v1.stats.acme.io" in said.text

    api.delete(objects.namespace("ops"))
    scenes.await_availability(api, registration, "ServiceNotFound")
    assert api.get(scenes.delete_into_failed_discovery(api, "bystander"))


def test_a_crd_with_objects(cluster, api, kdoctor):
    widget = scenes.live_widget(api, finalizers=())
    claim = api.create(objects.claim("shop/data", owners=[widget]))
    scenes.await_collector(cluster, widget)
    found = kdoctor.json("why", "crd/widgets.acme.io")
    assert found.code == 0
    assert [
        (each["code"], each["object"]["name"]) for each in found.findings(check="uninstall")
    ] == [
        ("uninstall-destroys-data", "data"),
        ("uninstall-destroys-data", "widgets.acme.io"),
        ("uninstall-order", "widgets.acme.io"),
    ]
    api.delete(objects.crd())
    api.wait_gone(claim)


def test_a_provider_takes_its_crds_their_objects_and_their_controller(api, kdoctor):
    provider = api.create(objects.cluster_role("provider"))
    revision = api.create(
        objects.manifest(objects.RBAC, "ClusterRole", "revision", owners=[provider])
    )
    operator, widget = scenes.install_operator(api), scenes.live_widget(api)
    for each in (operator, objects.crd()):
        api.patch(each, {"metadata": {"ownerReferences": [objects.owner_reference(revision)]}})
    found = kdoctor.json("why", "clusterrole/provider")
    assert found.report["findings"][0]["object"]["name"] == "widgets.acme.io"
    assert "would hang" in found.finding(code="uninstall-strands-object")["message"]

    api.delete(provider)
    api.wait_gone(provider, operator)
    api.wait_terminating(widget)
    assert found.code == 0, "its own deletion was not blocked"


def test_a_pruning_kustomization_with_a_claim(api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    api.create(objects.claim("default/data"))
    kustomization(api, [objects.claim("default/data")])
    said = kdoctor("why", "kustomization", "acme", "-n", "ops")
    assert said.out.split("\n\n")[1].startswith("info  PersistentVolumeClaim default/data would be")
    assert (said.code, "prune=disabled" in said.text) == (0, True)


def test_an_application_that_deletes_a_controller_with_its_objects_would_hang(api, kdoctor):
    scenes.install_operator(api)
    scenes.live_widget(api)
    application(api, [objects.deployment("ops/acme-operator"), objects.widget("shop/a")])
    found = kdoctor.json("why", "application/acme", "-n", "ops")
    assert (found.code, [each["object"]["name"] for each in found.alarms]) == (1, ["a"])


def test_a_deployment_behind_a_webhook(cluster, api, kdoctor):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    scenes.make_ready(api, api.create(objects.deployment("default/guard")))
    scenes.install_webhooks(api, "acme", objects.webhook("a.acme.io", backend.config))
    found = kdoctor.json("why", "deploy/guard")
    assert "outlive its backend" in found.finding(code="uninstall-leaves-registration")["message"]
    assert found.code == 0


def test_a_namespace_that_holds_the_controllers_rights(api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    scenes.live_widget(api)
    role, _, operator = charts.operator()
    grant = objects.binding("acme-operator", "ops/acme-operator", name="shop/acme")
    for each in (role, grant, operator):
        api.create(each)
    scenes.make_ready(api, operator)
    said = kdoctor("why", "ns/shop")
    assert (said.code, "would lose the right to update it" in said.text) == (1, True)
    api.delete(objects.namespace("shop"))
    api.wait_gone(grant)
    assert kdoctor("why", "ns/shop", *AT_ONCE).code == 1


def test_a_kustomization_whose_release_is_in_another_namespace(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.claim("data")), namespace="shop")
    scenes.install_crd(api, "HelmRelease", HELM_FLUX)
    release = api.create(objects.widget("shop/acme", "HelmRelease", f"{HELM_FLUX}/v1"))
    scenes.ensure_namespace(api, "ops")
    kustomization(api, [release])
    assert kdoctor.json("why", "kustomization/acme", "-n", "ops").finding(name="data")

    api.patch(release, {"spec": {"suspend": True}})
    assert kdoctor.json("check", "uninstall", "--uninstall", "helmrelease/acme").alarms == []
    assert kdoctor.json("check", "uninstall", "--uninstall", "helm/acme").finding(name="data")
    cluster.run("helm", "uninstall", "acme", "-n", "shop")
    api.wait_gone(objects.claim("shop/data"))
