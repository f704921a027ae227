"""A rollout is undone only if the failure began with it."""

import pytest

from kdoctor.engine.gather import answered
from kdoctor.facts.workloads.rollouts import way_back
from kdoctor.model.refs import ObjectRef
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, options_of

SURGED = {"replicas": 2, "updatedReplicas": 1}
ONE_OF_TWO = {**SURGED, "currentReplicas": 1, "updateRevision": "new"}
DAEMONS = {"desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": 1}


# Each pod is its revision and whether it is ready, the oldest first.
@pytest.mark.parametrize(
    ("kind", "status", "pods", "is_undone"),
    [
        ("Deployment", SURGED, [("old", True), ("new", False)], True),
        ("Deployment", SURGED, [("old", True), ("new", False), ("old", True)], True),
        ("Deployment", SURGED, [("old", False), ("new", False)], False),
        ("Deployment", SURGED, [("old", False), ("new", True)], False),
        ("StatefulSet", ONE_OF_TWO, [("old", True), ("new", False)], True),
        ("StatefulSet", ONE_OF_TWO, [("new", True), ("already-undone", False)], False),
        ("StatefulSet", ONE_OF_TWO, [("new", False)], False),  # the other is terminating
        ("StatefulSet", {"replicas": 1, "updatedReplicas": 1}, [("new", False)], True),
        ("DaemonSet", DAEMONS, [("old", True), ("new", False)], True),
        ("DaemonSet", DAEMONS | {"currentNumberScheduled": 1}, [("old", False)], False),
    ],
)
def test_the_way_back(kind, status, pods, is_undone):
    workload = objects.deployment("shop/web", kind=kind) | {"status": status}
    workload["metadata"]["generation"] = 2
    label = "pod-template-hash" if kind == "Deployment" else "controller-revision-hash"
    running = [
        objects.pod(
            f"shop/web-{n}",
            metadata={
                "labels": {"app": "web", label: revision},
                "creationTimestamp": ago(minutes=60 - n),
            },
            status={"conditions": [{"type": "Ready", "status": str(is_ready)}]},
        )
        for n, (revision, is_ready) in enumerate(pods)
    ]
    source, ref = FakeCluster(workload, *running), ObjectRef("apps", kind, "shop", "web")
    _, advice = answered(source, source.open(options_of()), lambda each: way_back(each, ref))
    assert bool(advice) == is_undone
