from tests.lab import fake_cluster, objects


def test_webhook_with_side_effects_is_untested():
    """Only v1beta1 could create one, and an upgrade keeps it."""
    config = {"url": "https://127.0.0.1"}
    old = objects.webhook("old.acme.io", config, [""], ["pods"], ["CREATE"], sideEffects="Some")
    pod = objects.pod("default/web")
    source = fake_cluster.FakeCluster(pod, objects.webhook_configuration("acme", old))
    (gap,) = fake_cluster.report(source, "webhooks").untested
    assert gap.message.endswith("old.acme.io: its sideEffects are Some")
