"""Backends that the API server cannot call, though nothing is gone and no certificate is bad."""

import pytest

from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend, make_endpoints
from tests.lab.waiting import until

GUARD = "ops/guard"


def guard_secrets(api, config):
    hook = objects.webhook("guard.acme.io", config, [""], ["secrets"], ["CREATE"])
    scenes.install_webhooks(api, "acme", hook)
    until(lambda: not may_create_a_secret(api), "the webhook")


def may_create_a_secret(api):
    secret = objects.secret("ops/tls")
    try:
        return api.request("POST", f"{api.collection(secret)}?dryRun=All", secret)
    except ApiError:
        return None


@pytest.fixture(autouse=True)
def ops(api):
    scenes.ensure_namespace(api, "ops")


@pytest.mark.parametrize(
    ("target", "says"),
    [
        (8443, "it sends to 8443, and its pods declare only 9443."),
        ("web", "none of its pods has a port named web."),
        (9443, "times out or returns an error."),
    ],
)
def test_a_refused_connection_is_traced_to_the_target_port(api, kdoctor, target, says):
    service = objects.service(GUARD, 1)
    service["spec"]["ports"][0] |= {"name": "hook", "targetPort": target}
    api.create(service)
    make_endpoints(api, GUARD, 1)
    main = {"name": "main", "image": "main", "ports": [{"containerPort": 9443}]}
    scenes.make_ready(api, api.create(objects.deployment(GUARD, containers=[main])))
    labels = {"labels": {"app": "guard"}}
    api.create(objects.pod(f"{GUARD}-1", {"containers": [main]}, metadata=labels))
    guard_secrets(api, objects.client_config(GUARD, 1))
    found = kdoctor.json("check", "webhooks").finding(code="webhook-unreachable")
    assert found["message"].endswith(says)


def test_a_backend_without_tls_needs_no_new_certificate(cluster, api, kdoctor):
    with Backend(cluster, GUARD) as backend:
        backend.handshake = "plain"
        scenes.register_api(api, "stats.acme.io", backend.config, "FailedDiscoveryCheck")
        guard_secrets(api, backend.config)
        result = kdoctor.json("check", "webhooks", "apiservices")
    assert [each["advice"][0]["summary"] for each in result.alarms] == 2 * [
        "Set its targetPort to the port that serves TLS, or turn on TLS in the backend"
    ]


def test_a_webhook_that_refuses_the_secret_of_its_own_backend(cluster, api, workloads, kdoctor):
    workloads.add_node()
    main = {"name": "main", "image": "main", "volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}
    volumes = [{"name": "tls", "secret": {"secretName": "tls"}}]
    workloads.scheduled(api.create(objects.deployment(GUARD, containers=[main], volumes=volumes)))
    api.create(objects.service(GUARD))
    guard_secrets(api, objects.client_config(GUARD))

    found = kdoctor.json("check", "webhooks").finding(code="webhook-backend-down")
    first, then = found["advice"]
    assert then["summary"].startswith("Create Secret ops/tls")
    cluster.run("sh", "-c", first["command"])
    until(lambda: may_create_a_secret(api), "the webhook to fail open")
