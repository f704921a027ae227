import pytest

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.backend import Backend, make_endpoints
from tests.lab.certificates import issue

GONE = objects.client_config("kube-system/stats")


@pytest.mark.core
def test_dropped_api_is_the_cause_and_only_it_is_deleted(cluster, api, kdoctor):
    scene = scenes.drop_an_api(cluster, cluster.cleanup)

    found = kdoctor.json("check")
    assert found.code == 1
    namespace = found.finding(kind="Namespace", name="staging")
    (cause,) = found.causes(namespace)
    assert (cause["code"], cause["object"]["name"]) == (
        "apiservice-version-dropped",
        "v1.networking.antrea.io",
    )
    assert namespace["severity"] == "error"
    assert found.report["findings"][0] == cause
    assert "v1.controlplane.antrea.io" in " ".join(cause["evidence"])

    fixed = kdoctor.json("fix", "--yes")
    assert (fixed.code, fixed.report["findings"], fixed.report["complete"]) == (0, [], True)
    assert not api.get(scene.dropped)
    assert not api.get(scene.namespace)
    assert api.get(scene.sibling)["metadata"]["uid"] == scene.sibling["metadata"]["uid"]


@pytest.mark.core
def test_uninstalled_api(api, kdoctor):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    namespace = scenes.delete_into_failed_discovery(api, "shop")

    found = kdoctor.json("check", "namespaces")
    assert [each["code"] for each in found.report["findings"]] == [
        "apiservice-service-gone",
        "namespace-terminating",
    ]

    assert kdoctor("fix", "apiservices", "--yes", *AT_ONCE).code == 0
    assert not api.get(registration)
    assert not api.get(namespace)


@pytest.mark.core
def test_api_that_is_merely_down_is_left(api, kdoctor):
    api.create(objects.service("kube-system/stats"))
    api.create(objects.deployment("kube-system/stats"))
    registration = scenes.register_api(
        api, "stats.acme.io", GONE, "EndpointsNotFound MissingEndpoints"
    )

    finding = kdoctor.json("check").finding(code="apiservice-backend-down", severity="error")
    assert finding["details"]["workloads"] == ["Deployment kube-system/stats"]

    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert fixed.code == 1
    assert api.get(registration)

    (step,) = fixed.steps("withheld")
    assert kdoctor(*step["command"].split()[1:]).code == 0
    assert not api.get(registration)


def test_service_that_seems_to_have_moved_is_risky(api, kdoctor):
    api.create(objects.service("default/stats"))
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert "default/stats" in fixed.finding(code="apiservice-service-moved")["evidence"][0]
    assert api.get(registration)


def test_wrong_port(api, kdoctor):
    api.create(objects.service("kube-system/stats", 8443))
    scenes.register_api(api, "stats.acme.io", GONE, "ServicePortError")
    assert kdoctor.json("check").finding(code="apiservice-wrong-port")["fix"]["safety"] == "risky"


def test_unreachable_backend(api, kdoctor):
    api.create(objects.service("kube-system/stats", 9))
    make_endpoints(api, "kube-system/stats", 9)
    scenes.register_api(
        api, "stats.acme.io", objects.client_config("kube-system/stats", 9), "FailedDiscoveryCheck"
    )
    assert kdoctor.json("check").finding(code="apiservice-unreachable")["fix"]["safety"] == "risky"


def test_bad_certificate_shows_although_the_api_is_available(cluster, api, kdoctor):
    with Backend(cluster, "kube-system/stats", ["stats.acme.io"], signer=issue("other")) as backend:
        registration = api.create(objects.api_service("stats.acme.io", backend.config))
        scenes.await_availability(api, registration, "Passed")
        assert kdoctor.json("check", "apiservices").finding(code="apiservice-bad-certificate")


def test_healthy_api_is_clean(cluster, api, kdoctor):
    with Backend(cluster, "kube-system/stats", ["stats.acme.io"]) as backend:
        scenes.register_api(api, "stats.acme.io", backend.config, "Passed")
        found = kdoctor.json("check")
        assert (found.code, found.report["findings"]) == (0, [])


def test_one_namespace_brings_the_cluster_wide_cause_only_if_it_is_blocked(api, kdoctor):
    scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    scenes.delete_into_failed_discovery(api, "shop")
    assert kdoctor.json("check", "-n", "shop").finding(kind="APIService")
    assert len(kdoctor.json("check", "apiservices", "-n", "shop").findings()) == 1
    elsewhere = kdoctor.json("check", "-n", "default")
    assert elsewhere.report["findings"] == []
    assert "1 error outside" in elsewhere.report["notes"][0]
