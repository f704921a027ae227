from dataclasses import replace

import pytest

from kdoctor.model.queries import Answer, Metric
from kdoctor.model.snapshot import Cluster
from tests.lab.fake_cluster import FakeCluster, report
from tests.lab.objects import manifest

CALL = {"group": "batch", "version": "v1beta1", "resource": "cronjobs", "removed_release": "1.25"}


class Called(FakeCluster):
    def open(self, options):
        return replace(super().open(options), cluster=Cluster("lab", "", "v1.23.0"))

    def _answer(self, query):
        return Answer([CALL]) if isinstance(query, Metric) else super()._answer(query)


@pytest.mark.parametrize(("target", "untested"), [(24, []), (25, ["cronjobs.v1beta1.batch"])])
def test_calls_that_may_be_kdoctors_own_are_untested_and_not_passed(target, untested):
    cluster = Called(manifest("batch/v1beta1", "CronJob", "shop/a"))
    found = report(cluster, "upgrade", target_minor=target)
    assert [each.object.name for each in found.untested if each.object] == untested
    assert not any("counted no" in each for each in found.passed)  # 1.24 removes nothing here
