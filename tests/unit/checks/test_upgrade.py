from dataclasses import replace

import pytest

from kdoctor.model.snapshot import Cluster
from tests.lab.fake_cluster import FakeCluster, ago, examined
from tests.lab.objects import manifest


def findings(obj, target, current=24):
    class OfThatVersion(FakeCluster):
        def open(self, options):
            return replace(super().open(options), cluster=Cluster("lab", "", f"v1.{current}.0"))

    return examined(OfThatVersion(obj), "upgrade", target_minor=target).own(["upgrade"])


def wrote(manager, version, days_ago):
    return {"manager": manager, "apiVersion": f"batch/{version}", "time": ago(days=days_ago)}


@pytest.mark.parametrize(
    ("writers", "target", "flagged"),
    [
        ([wrote("deployer", "v1beta1", 2)], 25, True),
        ([wrote("deployer", "v1beta1", 2), wrote("other", "v1", 1)], 25, True),
        ([wrote("deployer", "v1beta1", 2), wrote("deployer", "v1", 1)], 25, False),
        ([wrote("deployer", "v1beta1", 2)], 24, False),
        ([wrote("deployer", "v1beta1", 90)], 25, False),
        ([wrote("kube-controller-manager", "v1beta1", 2)], 25, False),
    ],
)
def test_recent_writers(writers, target, flagged):
    job = manifest("batch/v1", "CronJob", "shop/a")
    job["metadata"]["managedFields"] = writers
    found = findings(job, target)
    assert [each.details["replacement"] for each in found] == ["batch/v1"] * flagged


@pytest.mark.parametrize(
    ("kubelet", "target", "flagged"),
    [(23, 25, False), (24, 27, True), (25, 28, False), (25, 29, True)],
)
def test_kubelet_skew(kubelet, target, flagged):
    node = manifest(
        "v1", "Node", "a", status={"nodeInfo": {"kubeletVersion": f"v1.{kubelet}.1+k3s1"}}
    )
    assert len(findings(node, target, target - 1)) == flagged


@pytest.mark.parametrize(
    ("spec", "pods", "owners", "severities"),
    [
        ({"maxUnavailable": 0}, 3, [], ["error"]),
        ({"maxUnavailable": "0%"}, 0, [], ["info"]),
        ({"maxUnavailable": "1%"}, 3, [], []),
        ({"minAvailable": "80%"}, 4, [], ["error"]),
        ({"minAvailable": "80%"}, 5, [], []),
        ({"minAvailable": 1}, 0, [], []),
        ({"minAvailable": 1}, 1, [{"kind": "Cluster", "name": "db"}], ["error"]),  # no standby
    ],
)
def test_budgets(spec, pods, owners, severities):
    status = {"expectedPods": pods}
    budget = manifest("policy/v1", "PodDisruptionBudget", "shop/a", spec=spec, status=status)
    budget["metadata"]["ownerReferences"] = owners
    assert [each.severity for each in findings(budget, 25)] == severities
