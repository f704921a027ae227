"""A workload's pods are read by a label, where the sweep shows that none would be missed."""

import pytest

from kdoctor.commands.snapshot import save
from kdoctor.engine.gather import answered
from kdoctor.facts.workloads.own_pods import pod_listing, pods_of
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.files.snapshot_file import SavedCluster
from kdoctor.model.refs import ObjectRef
from kdoctor.resources.pod_health import PodHealth
from tests.lab import objects, operator_pods
from tests.lab.fake_cluster import NOW, REGISTRY, FakeCluster, deleted, operator, options_of, report
from tests.lab.scenes import CLEANUP

LABELS = {"team": "ops", "app": "operator", "version": "2"}


def pod(name, **labels):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name}
    return objects.pod(f"ops/{name}-x", metadata={"labels": labels, "ownerReferences": [owner]})


def rollout(*pods):
    deployment = objects.deployment("ops/operator")
    deployment["spec"]["template"]["metadata"]["labels"] = LABELS
    return FakeCluster(deployment, *pods, pod("web-1", team="ops"))


def swept(cluster):
    def sweep(snapshot):
        snapshot.need(*pod_listing(snapshot))
        pod_sets(snapshot)

    return answered(cluster, cluster.open(options_of()), sweep)[0]


def own_pods(snapshot):
    pods = pods_of(snapshot, ObjectRef("apps", "Deployment", "ops", "operator"))
    return {each.name for each in pods}


@pytest.mark.parametrize(
    ("older", "label"),
    [(LABELS | {"version": "1"}, "app=operator"), ({"team": "ops"}, None)],
)
def test_pods_of_an_older_template_are_not_missed(older, label):
    cluster = rollout(pod("operator-new", **LABELS), pod("operator-old", **older))

    snapshot, found = answered(cluster, swept(cluster), own_pods)

    assert found == {"operator-new-x", "operator-old-x"}
    assert [each.labels for each in snapshot.queries if each.shape is PodHealth] == [label]


@pytest.mark.parametrize("is_old_one_left", [False, True])
def test_pods_that_have_replaced_those_of_a_lagging_cache_are_not_missed(is_old_one_left):
    old = [pod(f"operator-{name}", **LABELS) for name in "ab"]
    sibling = pod("sibling-1", **LABELS | {"version": "1"})
    cached = swept(rollout(*old, sibling))
    now = rollout(*old[:is_old_one_left], pod("operator-new", **LABELS | {"version": "3"}))

    assert "operator-new-x" in answered(now, cached, own_pods)[1]


def test_a_snapshot_has_the_pods_for_a_run_that_cannot_choose_a_label(tmp_path):
    status = operator_pods.pod_status(operator_pods.container(now=NOW))
    own = pod("acme-operator-1", app="acme-operator") | {"status": status}
    web = objects.deployment("ops/web") | {"status": {"readyReplicas": 1}}
    ready = operator("acme-operator", operator_pods.WIDGETS)
    stuck = deleted(objects.widget("shop/a", finalizers=[CLEANUP]))
    own["spec"]["nodeName"] = "node-1"
    own["logs"] = {"main": 'ERROR cannot delete Widget "shop/a": the bucket is not empty\n' * 2}
    live = FakeCluster(*ready, web, own, pod("web-1"), stuck)
    save(live, REGISTRY, (), file := tmp_path / "saved.json")

    ours, theirs = (report(each, namespace="shop") for each in (live, SavedCluster(file)))

    assert "the bucket is not empty" in str(ours.findings)
    assert theirs.findings == ours.findings
