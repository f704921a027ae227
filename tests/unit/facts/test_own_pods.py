"""A workload's pods are read by a label, where the sweep shows that none would be missed."""

import pytest

from kdoctor.engine.gather import answered
from kdoctor.facts.workloads.own_pods import pod_listing, pods_of
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.refs import ObjectRef
from kdoctor.resources.pod_health import PodHealth
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, options_of

LABELS = {"team": "ops", "app": "operator", "version": "2"}


def pod(name, **labels):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name}
    return objects.pod(f"ops/{name}-x", metadata={"labels": labels, "ownerReferences": [owner]})


@pytest.mark.parametrize(
    ("older", "label"),
    [(LABELS | {"version": "1"}, "app=operator"), ({"team": "ops"}, None)],
)
def test_pods_of_an_older_template_are_not_missed(older, label):
    deployment = objects.deployment("ops/operator")
    deployment["spec"]["template"]["metadata"]["labels"] = LABELS
    pods = pod("operator-new", **LABELS), pod("operator-old", **older), pod("web-1", team="ops")
    cluster = FakeCluster(deployment, *pods)

    def after_the_sweep(snapshot):
        snapshot.need(*pod_listing(snapshot))
        pod_sets(snapshot)
        return pods_of(snapshot, ObjectRef("apps", "Deployment", "ops", "operator"))

    snapshot, found = answered(cluster, cluster.open(options_of()), after_the_sweep)

    assert {each.name for each in found} == {"operator-new-x", "operator-old-x"}
    assert [each.labels for each in snapshot.queries if each.shape is PodHealth] == [label]
