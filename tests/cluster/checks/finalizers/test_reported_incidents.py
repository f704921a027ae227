"""Stuck deletions that people reported in public, rebuilt with stand-ins for the operators."""

import pytest

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes


@pytest.fixture
def first_finding(kdoctor):
    return lambda: kdoctor.json("check", *AT_ONCE).report["findings"][0]


def custom(api, kind, group, path, **more):
    scope = "Namespaced" if "/" in path else "Cluster"
    if not api.get(objects.crd(kind, group)):
        scenes.install_crd(api, kind, group, scope=scope)
    return api.create(objects.widget(path, kind, f"{group}/v1", **more))


def test_a_failure_in_the_conditions_of_a_part(api, first_finding):
    """github.com/drogue-iot/drogue-cloud/issues/326"""
    scenes.install_operator(api)
    conditions = [
        {"type": "HasFinalizer", "status": "False"},
        {"type": "Reconciled", "status": "False", "reason": "Failed", "message": "no such topic"},
    ]
    scenes.stuck_widget(api, status={"kafka": {"conditions": conditions}})
    assert "no such topic" in first_finding()["message"]


def test_a_node_class_waits_for_a_claim_and_that_for_a_drain(api, kdoctor, first_finding):
    """github.com/aws/karpenter-provider-aws/issues/6462"""
    scenes.install_operator(api, "karpenter", ["karpenter.sh", "karpenter.k8s.aws", ""])
    held = ["karpenter.sh/termination"]
    node_class = custom(
        api,
        "NodeTemplate",
        "karpenter.k8s.aws",
        "default",
        finalizers=["karpenter.k8s.aws/termination"],
    )
    claim = custom(api, "NodeClaim", "karpenter.sh", "default-4jf2r", finalizers=held)
    node = api.create(
        objects.manifest("v1", "Node", "ip-10-0-0-7", finalizers=held, owners=[claim])
    )
    api.delete(node_class, claim, node)
    scenes.warn(api, node, "Failed to drain node: a disruption budget allows no eviction")
    scenes.warn(
        api,
        node_class,
        "Waiting on NodeClaim termination for default-4jf2r",
        type="Normal",
        reason="WaitingOnNodeClaimTermination",
    )
    assert "disruption budget" in first_finding()["message"]
    found = kdoctor.json("why", "nodetemplate/default", *AT_ONCE)
    assert [each["object"]["kind"] for each in found.findings()] == [
        "Node",
        "NodeClaim",
        "NodeTemplate",
    ]


def test_a_storage_cluster_guards_its_pools(api, first_finding):
    """github.com/rook/rook/issues/17059"""
    scenes.install_operator(api, "rook-ceph-operator", ["ceph.rook.io"])
    custom(api, "CephBlockPool", "ceph.rook.io", "ops/replicated")
    said = "it stays until its dependents are removed: CephBlockPool: [replicated]"
    blocked = {"type": "DeletionIsBlocked", "status": "True", "message": said}
    api.delete(
        custom(
            api,
            "CephCluster",
            "ceph.rook.io",
            "ops/ceph",
            finalizers=["cephcluster.ceph.rook.io"],
            status={"conditions": [blocked]},
        )
    )
    finding = first_finding()
    assert said in finding["message"] and "deliberate" in finding["advice"][0]["summary"]


def test_a_provider_config_whose_usages_linger(api, first_finding):
    """github.com/crossplane/crossplane/issues/6665"""
    scenes.install_operator(api, "provider-gcp", ["gcp.upbound.io"])
    for name, config in (("left-over", "prod"), ("other", "staging")):
        custom(
            api, "ProviderConfigUsage", "gcp.upbound.io", name, providerConfigRef={"name": config}
        )
    api.delete(
        custom(api, "ProviderConfig", "gcp.upbound.io", "prod", finalizers=["in-use.crossplane.io"])
    )
    assert first_finding()["message"].endswith("ProviderConfigUsage left-over still refers to it.")


def test_a_runner_pod_whose_pool_went_first(api, first_finding):
    """github.com/evryfs/github-actions-runner-operator/issues/212"""
    scenes.install_operator(api, "runner-operator", ["garo.tietoevry.com", ""])
    pool = custom(api, "RunnerPool", "garo.tietoevry.com", "default/pool")
    pod = api.create(
        objects.pod(
            "default/runner", finalizers=["garo.tietoevry.com/runner-registration"], owners=[pool]
        )
    )
    api.delete(pool, pod)
    assert "its owner RunnerPool pool is gone" in first_finding()["message"]


def test_a_controller_that_missed_the_deletion(api, first_finding):
    """github.com/db-operator/db-operator/issues/352"""
    scenes.install_operator(api)
    scenes.stuck_widget(api)
    commands = [each["command"].split()[1] for each in first_finding()["advice"]]
    assert commands == ["logs", "rollout"]
