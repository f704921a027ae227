"""What a pass about drains rests on, and which pods a large cluster gets dry runs for."""

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.model.queries import Answer, DryRun, Replacements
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


def of_one_owner(kind, api_version, *specs):
    """Pods `shop/db-0` and so on."""
    owner = {"apiVersion": api_version, "kind": kind, "name": "db", "uid": "db", "controller": True}
    return [
        objects.pod(
            f"shop/db-{n}", {"nodeName": "a", **each}, metadata={"ownerReferences": [owner]}
        )
        for n, each in enumerate(specs)
    ]


def asking(**resources):
    return {"containers": [{"name": "main", "resources": resources}]}


SMALL_NODES = [NODES[0], NODES[1] | {"status": {"allocatable": {"cpu": "4", "pods": "9"}}}]
MUCH = {"cpu": "6"}
LOST = {"containers": [{"name": "main", "envFrom": [{"secretRef": {"name": "lost"}}]}]}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, (True, True)),
        ({"restartPolicy": "Never"}, (False, True)),
        (LOST, (True, False)),
        (asking(requests=MUCH), (True, False)),
        ({"resources": {"requests": MUCH}}, (True, False)),
        ({"overhead": MUCH}, (True, False)),
    ],
)
def test_an_operators_pods_need_not_be_alike(other, expected, order):
    pods = of_one_owner("Database", "acme.io/v1", *({}, other)[::order])
    assert passes(Admitting(*SMALL_NODES, objects.secret("shop/other"), *pods)) == expected


@pytest.mark.parametrize("template", [LOST, asking(requests=MUCH), asking(limits=MUCH)])
@pytest.mark.parametrize(
    ("start", "partition", "comes_back"), [(0, 0, False), (0, 1, False), (0, 2, True), (1, 1, True)]
)
def test_a_stateful_sets_next_template(template, start, partition, comes_back):
    owner = objects.deployment("shop/db", 2, "StatefulSet", **template)
    owner["metadata"]["uid"], owner["status"] = "db", {"updateRevision": "new"}
    owner["spec"]["ordinals"] = {"start": start}
    owner["spec"]["updateStrategy"] = {"rollingUpdate": {"partition": partition}}
    pods = of_one_owner("StatefulSet", "apps/v1", {}, {})[start:]
    source = Admitting(*SMALL_NODES, objects.secret("shop/other"), owner, *pods)
    assert passes(source) == (True, comes_back)


@pytest.mark.parametrize(("verb", "resource"), [("CREATE", "pods/eviction"), ("DELETE", "pods")])
def test_a_webhook_that_guards_only_the_leader(verb, resource):
    class Guarding(Admitting):
        def _answer(self, query):
            if not isinstance(query, DryRun):
                return super()._answer(query)
            if (query.change.target.name, query.change.verb) != ("db-1", verb.lower()):
                return Answer(DryRunResult("accepted"))
            says = 'admission webhook "a.acme.io" denied the request: it leads'
            return Answer(DryRunResult("refused", says, 400))

    hook = objects.webhook("a.acme.io", objects.client_config("ops/a"), [""], [resource], [verb])
    pods = of_one_owner("StatefulSet", "apps/v1", {}, {})
    source = Guarding(*NODES, objects.webhook_configuration("acme", hook), *pods)
    found = fake_cluster.report(source, "upgrade", target_minor=35).findings
    refused = [(e.object.name, e.severity) for e in found if e.code == "eviction-refused"]
    assert refused == [("db-1", "warning")]


@pytest.mark.parametrize(("flag", "fails"), [("--force", False), ("--disable-eviction", True)])
def test_a_job_forgives_an_eviction_but_not_a_deletion(flag, fails):
    rules = [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
    spec = {"backoffLimit": 0, "podFailurePolicy": {"rules": rules}}
    job = objects.manifest("batch/v1", "Job", "shop/db", metadata={"uid": "db"}, spec=spec)
    source = Admitting(*NODES, job, *of_one_owner("Job", "batch/v1", {"restartPolicy": "Never"}))
    preflight = drain(kubectl.read(["kubectl", "drain", "a", flag])).preflight
    found = fake_cluster.report(source, "upgrade", preflight=preflight).findings
    assert any(each.code == "pod-not-replaced" for each in found) == fails


@pytest.mark.parametrize(
    ("value", "holds"), [("true", True), ("1h30m", True), ("30m", False), ("false", False)]
)
def test_a_mark_that_holds_only_while_the_pod_is_young(value, holds):
    marked = pod("shop/web")
    marked["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": value}
    marked["metadata"]["creationTimestamp"] = fake_cluster.ago(hours=1)
    found = fake_cluster.report(Admitting(*NODES, marked), "upgrade", target_minor=35).findings
    assert any(f"do-not-disrupt={value}" in each.message for each in found) == holds


def test_a_budget_for_static_pods_stops_no_drain():
    static = objects.pod("shop/etcd", {"nodeName": "a"})
    static["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "1"}
    spec = {"maxUnavailable": 0, "selector": {}}
    budget = objects.manifest("policy/v1", "PodDisruptionBudget", "shop/etcd", spec=spec)
    found = fake_cluster.report(Admitting(*NODES, static, budget), "upgrade", target_minor=35)
    assert [each.severity for each in found.findings] == ["info"]


@pytest.mark.parametrize(("operator", "is_held"), [("In", True), ("NotIn", False)])
def test_pods_that_share_a_disk_and_avoid_one_node(operator, is_held):
    rule = {"key": "kubernetes.io/hostname", "operator": operator, "values": ["a"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
    spec = {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "disk"}}],
    }
    volume = objects.volume(claimRef={"namespace": "shop", "name": "disk"})
    source = Admitting(*NODES, volume, *of_one_owner("ReplicaSet", "apps/v1", spec, spec))
    found = fake_cluster.report(source, "upgrade", target_minor=35).findings
    assert any(each.code == "pod-waits-for-another" for each in found) != is_held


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
