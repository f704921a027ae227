"""What a pass about drains rests on, and which pods a large cluster gets dry runs for."""

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.model.queries import Answer, Replacements
from kdoctor.model.refusal import DryRunResult
from kdoctor.tools import kubectl
from kdoctor.tools.kubectl.draining import drain
from tests.lab import fake_cluster, objects

NODES = [objects.manifest("v1", "Node", name) for name in "ab"]


class Admitting(fake_cluster.FakeCluster):
    tried = ()

    def _answer(self, query):
        if not isinstance(query, Replacements):
            return super()._answer(query)
        self.tried = [each.pod.name for each in query.wanted]
        return Answer({each.key: DryRunResult("accepted") for each in query.wanted})


def pod(path, **spec):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": path.partition("/")[2]}
    owners = {"ownerReferences": [owner | {"uid": path, "controller": True}]}
    return objects.pod(path, {"nodeName": "a", **spec}, metadata=owners)


def passes(source):
    passed = " ".join(fake_cluster.report(source, "upgrade", target_minor=35).passed)
    return "can leave its node" in passed, "can come back" in passed


@pytest.mark.parametrize(
    ("forbidden", "expected"),
    [
        ((), (True, True)),
        (("nodes",), (False, False)),
        (("pods",), (False, False)),
        (("poddisruptionbudgets.policy",), (False, False)),
        (("jobs.batch",), (False, True)),
        (("secrets",), (True, False)),
        (("persistentvolumes",), (True, False)),
    ],
)
def test_a_pass_needs_all_its_evidence(forbidden, expected):
    assert passes(Admitting(*NODES, pod("shop/web"), forbidden=forbidden)) == expected


def test_nothing_passes_with_no_pods_or_no_dry_run():
    assert passes(Admitting(*NODES)) == (False, False)
    assert passes(fake_cluster.FakeCluster(*NODES, pod("shop/web"))) == (True, False)


@pytest.mark.parametrize("phase", ["Running", "Succeeded"])
def test_a_finalizer_on_any_pod_of_a_workload_holds_a_drain(phase):
    held = pod("shop/web") | {"status": {"phase": phase}}
    held["metadata"] |= {"name": "web-2", "finalizers": ["acme.io/hold"]}
    assert passes(Admitting(*NODES, pod("shop/web"), held)) == (False, True)


@pytest.mark.parametrize(("shunned", "comes_back"), [("web", False), ("other", True)])
def test_the_anti_affinity_of_a_pod_on_the_other_node(shunned, comes_back):
    nodes = [objects.manifest("v1", "Node", e, metadata={"labels": {"host": e}}) for e in "ab"]
    term = {"labelSelector": {"matchLabels": {"app": shunned}}, "topologyKey": "host"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    web, agent = pod("shop/web"), pod("shop/agent", nodeName="b", affinity=apart)
    web["metadata"]["labels"] = {"app": "web"}
    agent["metadata"]["ownerReferences"][0]["kind"] = "DaemonSet"
    assert passes(Admitting(*nodes, web, agent)) == (True, comes_back)


@pytest.mark.parametrize("holder", ["web", "agent"])
@pytest.mark.parametrize(
    ("namespaces", "comes_back"),
    [(None, True), ({}, False), ({"matchLabels": {"team": "other"}}, True)],
)
def test_an_anti_affinity_that_reaches_other_namespaces(holder, namespaces, comes_back):
    nodes = [objects.manifest("v1", "Node", e, metadata={"labels": {"host": e}}) for e in "ab"]
    term = {"labelSelector": {}, "topologyKey": "host", "namespaceSelector": namespaces}
    pods = {"web": pod("shop/web"), "agent": pod("ops/agent", nodeName="b")}
    pods["agent"]["metadata"]["ownerReferences"][0]["kind"] = "DaemonSet"
    pods[holder]["spec"]["affinity"] = {
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    }
    assert passes(Admitting(*nodes, *pods.values())) == (True, comes_back)


def test_the_odd_ones_among_many_are_tried_and_the_rest_is_untested():
    enforced = {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
    source = Admitting(
        *NODES,
        objects.namespace("shop", metadata=enforced),
        *(pod(f"shop/app-{number}") for number in range(400)),
        pod("shop/foreign", containers=[{"name": "a", "image": "other.example/a:1"}]),
        pod("shop/sharing", hostIPC=True),
    )
    report = fake_cluster.report(source, "upgrade", target_minor=35)
    assert source.tried[:2] == ["sharing", "foreign"]
    rest = f"new pods of {402 - len(source.tried)} workloads"
    assert any(rest in each.message for each in report.untested)
    assert not any("can come back" in each for each in report.passed)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("", "either the names of nodes or -l"),
        ("a -l b=c", "either the names of nodes or -l"),
        ("pod/a", "takes nodes"),
        ("a --grace-period=1m", "--grace-period must be a whole number"),
        ("a --pod-selector=(", "--pod-selector is not a selector"),
    ],
)
def test_a_drain_that_kubectl_would_not_understand(words, says):
    with pytest.raises(KdoctorError, match=says):
        drain(kubectl.read(["kubectl", "drain", *words.split()]))
