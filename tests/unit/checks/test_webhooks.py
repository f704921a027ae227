"""What dry runs show about webhooks whose Service looks well, and what then really happens."""

import pytest

from tests.lab import fake_cluster, objects
from tests.lab.backend import Backend

POD = objects.pod("default/web")


@pytest.fixture
def serve(cluster):
    return lambda name: cluster.cleanup.enter_context(Backend(cluster, f"kube-system/{name}"))


@pytest.fixture
def backend(serve):
    return serve("guard")


def untested(result):
    return " ".join(each["message"] for each in result.report["untested"])


def test_webhook_with_side_effects_is_untested():
    """Only v1beta1 could create one, and an upgrade keeps it."""
    config = {"url": "https://127.0.0.1"}
    old = objects.webhook("old.acme.io", config, [""], ["pods"], ["CREATE"], sideEffects="Some")
    source = fake_cluster.FakeCluster(POD, objects.webhook_configuration("acme", old))
    (gap,) = fake_cluster.report(source, "webhooks").untested
    assert gap.message.endswith("old.acme.io: its sideEffects are Some")
