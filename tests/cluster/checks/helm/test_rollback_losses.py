"""What a rollback deletes is named before its command."""

import pytest

from tests.lab import charts, objects


def test_the_summary_names_what_the_failed_revision_added(cluster, api, kdoctor):
    old, added = objects.config_map("ops/old"), (objects.claim("ops/data"), objects.crd())
    charts.install(cluster, charts.chart(old))
    hook = charts.job("ops/migrate", metadata=charts.hook("post-upgrade"))
    with pytest.raises(AssertionError):
        charts.install(cluster, charts.chart(old, *added, hook), "--timeout", "1s")

    fix = kdoctor.json("check", "helm").finding(code="release-failed")["fix"]
    assert "PersistentVolumeClaim ops/data with its data" in fix["summary"]
    assert "CRD widgets.acme.io with all its objects" in fix["summary"]
    assert "ops/old" not in fix["summary"]
    charts.type_in(cluster, fix["command"])
    api.wait_gone(*added)
    assert api.get(old)
