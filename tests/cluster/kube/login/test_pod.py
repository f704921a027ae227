"""Login in a pod, with the service account's files really mounted."""

import pytest

from tests.conftest import KDOCTOR, Cli
from tests.lab import objects, scenes
from tests.lab.login import kubeconfig, write
from tests.lab.pod import in_pod, service_account


@pytest.fixture
def account(cluster):
    return service_account(cluster, cluster.tokens["admin"], "tools")


@pytest.fixture
def pod(cluster, offline, account):
    return lambda *variables: Cli(
        offline.environment, [*in_pod(cluster, account), *variables, KDOCTOR]
    )


def test_a_pod_uses_its_service_account_and_its_namespace(cluster, api, pod):
    for home in ("tools", "other"):
        scenes.ensure_namespace(api, home)
        api.create(objects.config_map(f"{home}/settings"))
    found = pod().json("check", "apiservices")
    assert (found.code, found.report["cluster"]["context"]) == (0, "in-cluster")
    assert found.report["cluster"]["server"] == cluster.server
    assert "ConfigMap tools/settings" in pod()("why", "cm/settings").text
    assert "ConfigMap other/settings" in pod("POD_NAMESPACE=other")("why", "cm/settings").text


def test_an_ipv6_address(cluster, pod):
    refused = pod("KUBERNETES_SERVICE_HOST=::1")("check", "--request-timeout=1s")
    assert refused.code == 2
    assert f"https://[::1]:{cluster.port}" in refused.err


def test_the_service_account_never_stands_in_for_what_was_asked(cluster, pod):
    def error(*flags):
        refused = pod()("check", *flags)
        assert refused.code == 2
        return refused.err

    assert "no kubeconfig found" in error("--context", "prod")
    assert "does not exist" in error("--kubeconfig", "missing")
    assert "no current context" in error("--kubeconfig", write("empty", ""))
    write(".kube/config", kubeconfig({"server": cluster.server}, {"tokenFile": "missing"}))
    assert "token file" in error()
    named = pod(f"KUBECONFIG={cluster.kubeconfig}").json("check", "apiservices")
    assert named.report["cluster"]["context"] == "lab"


def test_a_pod_without_a_token(pod, account):
    (account / "token").unlink()
    refused = pod()("check")
    assert refused.code == 2
    assert "no service account token" in refused.err
