"""The workload by which a pod is named, where pods cannot start and where they are drained."""

import pytest

from kdoctor.engine.gather import answered
from kdoctor.facts.workloads.drained import drained_pods, workload_ref
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, options_of, report, with_uid
from tests.unit.checks.test_blocked_pods import node, pending
from tests.unit.checks.test_not_ready import ask

REPLICA_SET, JOB = ("apps/v1", "ReplicaSet"), ("batch/v1", "Job")


def family(top, middle):
    """Its pod waits, and the only node is cordoned."""
    first = with_uid(objects.manifest(*top, "shop/web"))
    second = with_uid(objects.manifest(*middle, "shop/web-1", owners=[first]))
    pod = pending("web-1-x")
    pod["metadata"]["ownerReferences"] = [objects.owner_reference(second) | {"controller": True}]
    return node("a", cordoned=True), first, second, pod


@pytest.mark.parametrize(
    ("top", "middle", "kept_out", "drained"),
    [
        (("apps/v1", "Deployment"), REPLICA_SET, "Deployment", "Deployment"),
        (("acme.io/v1", "Rollout"), REPLICA_SET, "Rollout", "Rollout"),
        (("batch/v1", "CronJob"), JOB, "CronJob", "Job"),
        (("acme.io/v1", "Backup"), JOB, "Job", "Job"),
    ],
)
def test_a_pods_workload(top, middle, kept_out, drained):
    scene = family(top, middle)
    findings = report(FakeCluster(*scene), "controllers").findings
    assert [each.object.kind for each in findings] == ["Node", kept_out]

    scene[-1]["spec"]["nodeName"] = "a"
    cluster = FakeCluster(*scene)
    _, kinds = answered(
        cluster,
        cluster.open(options_of(namespace="other")),
        lambda snapshot: [workload_ref(snapshot, each).kind for each in drained_pods(snapshot)],
    )
    assert kinds == [drained]


@pytest.mark.parametrize("top", [("apps/v1", "Deployment"), ("acme.io/v1", "Rollout")])
def test_why_tells_a_replica_set_what_keeps_out_the_pods_of_its_owner(top):
    _, found = ask("replicaset/web-1", *family(top, REPLICA_SET))
    assert "no-node" in [each.details.get("reason") for each in found.findings]
