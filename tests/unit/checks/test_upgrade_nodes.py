"""Can the nodes follow?"""

import re
from dataclasses import replace

import pytest

from kdoctor.checks.upgrade import nodes
from kdoctor.checks.upgrade.nodes.ends import table
from kdoctor.engine.gather import answered
from kdoctor.facts.objects import removed_apis
from kdoctor.model.findings import Due, Finding, Passed, Untested
from kdoctor.model.queries import Answer, KubeletMetric
from kdoctor.model.snapshot import Cluster
from tests.lab.fake_cluster import FakeCluster, ago, options_of
from tests.lab.objects import manifest

AKS = {"kubernetes.azure.com/cluster": "lab"}


class WithKubelets(FakeCluster):
    """A kubelet answers if its node has the label `cgroups`."""

    def _answer(self, query):
        if not isinstance(query, KubeletMetric):
            return super()._answer(query)
        [meta] = (o["metadata"] for _, o in self._objects if o["metadata"]["name"] == query.node)
        version = meta["labels"].get("cgroups")
        return Answer([{"__value__": version}]) if version else Answer(reason="forbidden")


class Said:
    """What one question says about an upgrade of a cluster."""

    def __init__(self, question, cluster, current, target, **options):
        snapshot = cluster.open(options_of(target_minor=target, **options))
        snapshot = replace(snapshot, cluster=Cluster("lab", "", f"v1.{current}.0"))
        self.snapshot, results = answered(cluster, snapshot, lambda s: [*question.run(s, target)])
        findings = (each for each in results if isinstance(each, Finding))
        self.findings = [each for each in findings if each.code != "target-skips-versions"]
        self.grades = [(e.severity, *(due.minor for due in e.schedule)) for e in self.findings]
        self.passed = " ".join(each.sentence for each in results if isinstance(each, Passed))
        self.untested = " ".join(each.message for each in results if isinstance(each, Untested))


def judged(current, target, *objects):
    return Said(nodes, WithKubelets(*objects), current, target)


def node(kubelet, runtime="containerd://2.3.1", system="Ubuntu 24.04.1 LTS", name="a", **labels):
    info = {"kubeletVersion": f"v1.{kubelet}", "containerRuntimeVersion": runtime}
    status = {
        "nodeInfo": info | {"osImage": system},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return manifest("v1", "Node", name, metadata={"labels": labels}, status=status)


def test_the_table_is_sourced_and_goes_as_far_as_that_of_removed_apis():
    assert table().through == removed_apis.table().through
    for end in table().ends:
        assert re.compile(end.matches) and end.source.startswith("https://")
        assert end.provider in ("", *table().providers)


@pytest.mark.parametrize(
    ("kubelet", "runtime", "target", "grades"),
    [
        ("23.0", "docker://20.10.7", 24, [("error", 24)]),
        ("25.0", "containerd://1.5.9", 26, [("error", 26)]),
        ("25.0", "containerd://1.6.20", 26, []),
        ("28.0", "docker://24.0.7", 29, []),  # through cri-dockerd
        ("33.0", "containerd://1.6.28", 34, []),
        ("33.0", "containerd://1.6.28", 35, [("warning", 35)]),
        ("34.0", "containerd://1.7.28", 35, []),
        ("34.0", "containerd://1.7.27", 35, [("warning", 35)]),
        ("34.0", "containerd://2.1.4", 35, [("warning", 35)]),
        ("34.0", "containerd://2.1.10", 35, []),
        ("36.0", "containerd://2.2.1", 37, [("warning", 37)]),
        ("35.0", "containerd://1.7.28", 37, [("warning", 36)]),
        ("36.0", "containerd://1.7.28", 38, [("error", 38)]),
        ("37.0", "containerd://2.10.0", 38, []),
        ("35.0+k3s1", "containerd://2.1.5-k3s1", 36, [("info",)]),
        ("33.0", "cri-o://1.33.2", 34, [("info", 34)]),
        ("33.0", "cri-o://1.29.2", 34, [("warning", 34)]),
    ],
)
def test_runtimes(kubelet, runtime, target, grades):
    said = judged(int(kubelet[:2]), target, node(kubelet, runtime))
    assert said.grades == grades
    assert ("container runtime" in said.passed) == (not grades and "docker" not in runtime)


@pytest.mark.parametrize(
    ("system", "labels", "current", "grades"),
    [
        ("Amazon Linux 2", {}, 31, []),
        ("Amazon Linux 2", {}, 32, [("warning", 33)]),  # outside EKS
        ("Amazon Linux 2", {}, 33, [("warning", 34)]),  # someone builds that image
        ("Amazon Linux 2023.7.20250512", {}, 32, []),
        ("Windows Server 2019 Datacenter", AKS, 32, [("error", 33)]),
        ("Windows Server 2019 Datacenter", {}, 32, []),
        ("Ubuntu 22.04.5 LTS", AKS, 36, [("warning", 37)]),
        ("Ubuntu 22.04.5 LTS", {}, 36, []),
    ],
)
def test_operating_systems(system, labels, current, grades):
    assert judged(current, current + 1, node(current, system=system, **labels)).grades == grades


@pytest.mark.parametrize(
    ("kubelet", "labels", "codes"),
    [
        ("32.9-eks-113cf36", {}, {"node-os-unsupported": "error", "node-cgroup-v1": "warning"}),
        ("32.9-eks-113cf36", {"eks.amazonaws.com/compute-type": "fargate"}, {}),
        ("19.10-vk-azure-aci-1.4.16", {"type": "virtual-kubelet"}, {}),
    ],
)
def test_a_serverless_node_has_no_software_to_upgrade(kubelet, labels, codes):
    said = judged(32, 35, node(kubelet, system="Amazon Linux 2", **labels))
    assert {each.code: each.severity for each in said.findings} == codes


@pytest.mark.parametrize(
    ("kubelet", "system", "told", "grades", "is_untested"),
    [
        (34, "Ubuntu 24.04", "1", [("error", 35)], False),
        (34, "Ubuntu 20.04", "2", [], False),
        (34, "Ubuntu 20.04", "", [("warning", 35)], False),
        (34, "Red Hat Enterprise Linux 8.10 (Ootpa)", "", [("warning", 35)], False),
        (34, "Rocky Linux 9.4", "", [], True),
        (35, "Ubuntu 20.04", "1", [], False),  # it has started, so failCgroupV1 is false
    ],
)
def test_cgroups(kubelet, system, told, grades, is_untested):
    said = judged(kubelet, kubelet + 1, node(kubelet, system=system, cgroups=told))
    assert (said.grades, "cgroup" in said.untested) == (grades, is_untested)
    assert ("cgroup v2" in said.passed) == (told == "2")


@pytest.mark.parametrize(
    ("kubelet", "system", "labels", "target", "grades"),
    [
        ("24.9", "Ubuntu 18.04.6 LTS", AKS, 25, [("warning", 25)]),
        ("24.9", "Ubuntu 18.04.6 LTS", {}, 25, []),
        ("27.9", "CBL-Mariner/Linux", AKS, 28, []),
        ("28.9", "CBL-Mariner/Linux", AKS, 29, [("warning", 29)]),
        ("29.9", "CBL-Mariner/Linux", AKS, 30, []),
        ("32.9-gke.1", "Container-Optimized OS", {"cgroups": "1"}, 33, [("warning", 33)]),
        ("32.9-gke.1", "Container-Optimized OS", {"cgroups": "1"}, 35, [("error", 33)]),
        ("32.9-gke.1", "Container-Optimized OS", {"cgroups": "2"}, 33, []),
        ("32.9-gke.1", "Container-Optimized OS", {}, 33, []),
        ("32.9-eks-1", "Amazon Linux 2023.7.20250512", {}, 33, []),
    ],
)
def test_a_provider_moves_the_nodes_to_cgroup_v2(kubelet, system, labels, target, grades):
    said = judged(int(kubelet[:2]), target, node(kubelet, system=system, **labels))
    assert said.grades == grades
    assert all("11.0.16" in each.fix.notes[0] for each in said.findings)


def test_the_system_that_replaces_amazon_linux_2_has_cgroup_v2():
    said = judged(32, 33, node("32.9-eks-1", system="Amazon Linux 2"))
    assert [each.code for each in said.findings] == ["node-os-unsupported", "node-cgroup-v1"]


def test_few_kubelets_are_asked_but_one_of_each_pool_and_the_rest_is_not_passed():
    many = [node(34, name=f"a{n}", cgroups="2", nodepool="new") for n in range(300)]
    said = judged(34, 35, *many)
    assert sum(isinstance(each, KubeletMetric) for each in said.snapshot.queries) == 16
    assert "16 of 300 nodes" in said.passed and "of 284 nodes" in said.untested
    old = [node(34, name=f"z{n}", cgroups="1", nodepool="old") for n in range(10)]
    said = judged(34, 35, *many, *old)
    assert sorted(said.grades) == [("error", 35)] * 8 + [("warning", 35)] * 2


def proxy(*command, kind="DaemonSet", image="kube-proxy:v1.34.0"):
    spec = {
        "containers": [{"image": f"registry.example/{image}", "command": command}],
        "volumes": [{"configMap": {"name": "login"}}, {"configMap": {"name": "settings"}}],
    }
    if kind == "Pod":
        return manifest("v1", kind, "kube-system/proxy", spec=spec)
    return manifest("apps/v1", kind, "kube-system/proxy", spec={"template": {"spec": spec}})


@pytest.mark.parametrize(
    ("runs", "config", "verdict"),
    [
        (proxy("kube-proxy", "--config=/a"), 'detectLocalMode: ""\nmode: "ipvs"', "warning"),
        (proxy("kube-proxy", "--config", "/a"), '{"a": 1, "mode": "ipvs"}', "warning"),
        (proxy("kube-proxy", "--config=/a", "--proxy-mode=ipvs"), 'mode: ""\n# mode: ipvs', "pass"),
        (proxy("kube-proxy", "--config=/a"), None, "untested"),
        (proxy("sh", "-c", "exec kube-proxy --proxy-mode ipvs", kind="Pod"), None, "warning"),
        (proxy("/usr/bin/kube-proxy", "--v=2", kind="Pod"), None, "pass"),
        (proxy("kube-proxy", "--proxy-mode=$(MODE)"), None, "untested"),
        (proxy("/start.sh"), None, "untested"),
    ],
)
def test_kube_proxys_mode(runs, config, verdict):
    data = {"config": f"kind: KubeProxyConfiguration\n{config}"} if config else {}
    said = judged(34, 35, runs, manifest("v1", "ConfigMap", "kube-system/settings", data=data))
    assert said.grades == ([("warning", 35)] if verdict == "warning" else [])
    assert ("mode" in said.passed, "mode" in said.untested) == (
        verdict == "pass",
        verdict == "untested",
    )


def test_kube_proxy_is_found_in_an_image_that_holds_all_programs():
    image = "hardened-kubernetes:v1.34.1-rke2r1-build20250910"
    pod = proxy("kube-proxy", "--proxy-mode=ipvs", kind="Pod", image=image)
    pod["metadata"]["labels"] = {"component": "kube-proxy"}
    pod["spec"]["containers"][0]["name"] = "kube-proxy"
    assert judged(34, 35, pod).grades == [("warning", 35)]


@pytest.mark.parametrize(
    ("kubelet", "target", "grades"),
    [
        (30, 33, []),
        (30, 34, [("info", 34)]),
        (28, 32, [("warning", 32)]),
        (27, 32, [("error", 31)]),
    ],
)
def test_only_skew_at_the_first_step_is_an_error(kubelet, target, grades):
    assert judged(30, target, node(kubelet)).grades == grades


@pytest.mark.parametrize(("pool", "grades"), [("main", [("error", 35)]), ("none", [])])
def test_an_old_kube_proxy_that_is_switched_off(pool, grades):
    old = proxy("kube-proxy", image="kube-proxy:v1.29.0")
    old["spec"]["template"]["spec"]["nodeSelector"] = {"pool": pool}
    assert judged(34, 35, node(34, pool="main"), old).grades == grades


def test_a_long_way_needs_the_nodes_upgraded_more_than_once():
    [finding] = judged(27, 33, node(25)).findings
    assert finding.schedule == (
        Due(29, "Upgrade the nodes to 1.28"),
        Due(32, "Upgrade the nodes to 1.31"),
    )


def test_what_is_not_told_or_not_there_is_never_passed():
    assert judged(34, 35).passed == ""
    said = judged(34, 35, manifest("v1", "Node", "a"), proxy("/a", image="kube-proxy@sha256:00"))
    assert (said.passed, said.findings) == ("", [])
    assert "kubelet is not known" in said.untested and "kube-proxy is not known" in said.untested


@pytest.mark.parametrize(
    ("status", "event", "minutes", "severity"),
    [
        ("Unknown", "creation", 1, "error"),
        ("False", "creation", 60, "error"),
        ("False", "creation", 1, "warning"),
        ("Unknown", "deletion", 1, "warning"),
        ("Unknown", "deletion", 60, "error"),
    ],
)
def test_readiness(status, event, minutes, severity):
    sick = node(33)
    sick["metadata"][f"{event}Timestamp"] = ago(minutes=minutes)
    sick["status"]["conditions"][0]["status"] = status
    said = judged(33, 34, sick)
    assert (said.grades, "ready" in said.passed) == ([(severity,)], False)
