"""Variants of what keeps pods from starting, and of what only looks like it."""

import pytest

from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, examined, with_uid

CILIUM = "node.cilium.io/agent-not-ready"
EBS = "ebs.csi.aws.com/agent-not-ready"
CLOUD = "node.cloudprovider.kubernetes.io/uninitialized"
ANYTHING = [{"operator": "Exists"}]
NO_PLUGIN = "container runtime network not ready: reason:NetworkPluginNotReady message:cni gone"


def node(name, *keys, minutes=60, ready="True", message="", cordoned=False):
    spec = {"taints": [{"key": e, "effect": "NoSchedule"} for e in keys], "unschedulable": cordoned}
    status = {"conditions": [{"type": "Ready", "status": ready, "message": message}]}
    created = {"creationTimestamp": ago(minutes=minutes)}
    return objects.manifest("v1", "Node", name, metadata=created, spec=spec, status=status)


def pending(name="web", scheduled="False", minutes=10, **spec):
    conditions = [{"type": "PodScheduled", "status": scheduled}] if scheduled else []
    created = {"creationTimestamp": ago(minutes=minutes)}
    status = {"phase": "Pending", "conditions": conditions}
    return objects.pod(f"shop/{name}", spec, metadata=created, status=status)


def agent(name, kind="DaemonSet", tolerations=ANYTHING, **status):
    workload = objects.deployment(f"kube-system/{name}", kind=kind, tolerations=tolerations)
    return workload | {"status": status or {"numberReady": 1}}


def crashing(name):
    state = {"waiting": {"reason": "CrashLoopBackOff"}}
    ended = {"terminated": {"exitCode": 1, "message": "fatal: no such device"}}
    container = {"name": "main", "restartCount": 9, "state": state, "lastState": ended}
    labels = {"labels": {"app": name}}
    daemon_set = with_uid(agent(name, numberUnavailable=1))
    status = {"phase": "Running", "containerStatuses": [container]}
    pod = objects.pod(f"kube-system/{name}-x", metadata=labels, owners=[daemon_set], status=status)
    return [daemon_set, pod]


def without_a_sandbox(name, said, minutes=1):
    pod = with_uid(pending(name, "True", nodeName="a"))
    event = objects.manifest(
        "v1",
        "Event",
        f"shop/{name}.1",
        involvedObject={"apiVersion": "v1", "kind": "Pod", **pod["metadata"]},
        type="Warning",
        reason="FailedCreatePodSandBox",
        message=f'Failed to create pod sandbox: failed to setup network for sandbox "1f": {said}',
        lastTimestamp=ago(minutes=minutes),
    )
    return [pod, event]


def lease(seconds):
    spec = {"renewTime": ago(seconds=seconds)}
    return objects.manifest(
        "coordination.k8s.io/v1", "Lease", "kube-system/kube-scheduler", spec=spec
    )


def causes(*manifests, **options):
    found = examined(FakeCluster(*manifests), "controllers", **options).own(["controllers"])
    return [each for each in found if each.code in ("taint-not-lifted", "pods-cannot-start")]


GONE = 'plugin type="calico" failed (add): stat /var/lib/calico/nodename: no such file or directory'
FULL = 'plugin type="aws-cni" failed (add): failed to assign an IP address to container'
FAULTS = {
    "the agent is gone": ([node("a", CILIUM, minutes=0)], "error", "would remove it is gone"),
    "the agent crashes": (
        [node("a", CILIUM, minutes=1), *crashing("cilium")],
        "error",
        "DaemonSet kube-system/cilium crashes",
    ),
    "only the new nodes have it": (
        [node("a"), node("b", EBS), node("c", EBS), agent("ebs-csi-node-aws")],
        "warning",
        "is on 2 of 3 nodes",
    ),
    "a sibling and a log collector are no agents": (
        [
            node("a", EBS),
            agent("aws-efs-csi-node"),
            agent("fluent-bit", tolerations=[{"key": EBS, "operator": "Exists"}]),
        ],
        "error",
        "would remove it is gone",
    ),
    "nor is the product's user interface": (
        [node("a", CILIUM), agent("cilium-ui", "Deployment", [], readyReplicas=1)],
        "error",
        "would remove it is gone",
    ),
    "an agent of another name is down": (
        [node("a", EBS), agent("disks", tolerations=[{"key": EBS}], numberUnavailable=1)],
        "error",
        "DaemonSet kube-system/disks has no ready replica",
    ),
    "the key has the agent's name at its end": (
        [node("a", "startup-taint.cluster-autoscaler.kubernetes.io/nvidia-not-ready")],
        "error",
        "would remove it is gone",
    ),
    "the cloud controller may run elsewhere": (
        [node("a", CLOUD), pending()],
        "error",
        "the cloud controller manager has not removed it",
    ),
    "the cloud controller is kept out itself": (
        [node("a", CLOUD), agent("hcloud-cloud-controller-manager", "Deployment", [], replicas=1)],
        "error",
        "does not tolerate it",
    ),
    "a product's taint of any name": (
        [node("a", "acme.io/guard"), node("b", "acme.io/guard"), pending()],
        "error",
        "the taint acme.io/guard is on every node",
    ),
    "every ordinary node is out": (
        [node("a", ready="Unknown"), node("b", cordoned=True), node("c", "gpu"), pending()],
        "error",
        "every node for ordinary pods has stopped reporting or is cordoned",
    ),
    "the network plugin's configuration is gone": (
        [node("a", ready="False", message=NO_PLUGIN), pending()],
        "error",
        "the network plugin is not ready on Node a, and no DaemonSet",
    ),
    "the network plugin crashes": (
        [node("a"), node("b", ready="False", message=NO_PLUGIN), *crashing("kube-flannel-ds")],
        "warning",
        "kube-flannel-ds crashes",
    ),
    "its configuration has stayed": (
        [node("a"), agent("cilium"), *without_a_sandbox("web", GONE)],
        "error",
        "the network plugin calico fails on Node a, and no DaemonSet",
    ),
    "it fails for several workloads": (
        [node("a"), *without_a_sandbox("web", FULL), *without_a_sandbox("db", FULL)],
        "error",
        "the network plugin aws-cni fails",
    ),
    "the scheduler has stopped": (
        [node("a"), pending(scheduled="", minutes=2), lease(300)],
        "error",
        "No new pod can start: pods wait for the scheduler",
    ),
}
HARMLESS = {
    "deliberate taints": [
        node("a", "node-role.kubernetes.io/control-plane"),
        node("b", "karpenter.sh/disrupted"),
        node("c", "kubernetes.azure.com/scalesetpriority"),
        node("d", "nvidia.com/gpu"),
        node("e", cordoned=True),
        pending(tolerations=[{"key": "nvidia.com/gpu"}]),
    ],
    "a dedicated pool is all there is": [node("a", "acme.io/dedicated"), pending()],
    "a workload asks for the taint": [
        node("a", "acme.io/guard"),
        agent("db", "StatefulSet", [{"key": "acme.io/guard"}]),
        pending(),
    ],
    "a node is joining": [
        node("a"),
        node("b", CILIUM, CLOUD, minutes=1, ready="False", message=NO_PLUGIN),
        agent("cilium", numberReady=1, numberUnavailable=1),
        pending(),
    ],
    "the first node is joining": [
        node("a", "karpenter.sh/unregistered", minutes=1, ready="False"),
        pending(),
    ],
    "a node is joining, with a taint of its platform's": [
        node("a"),
        node("b", "node.acme.io/not-ready", minutes=1),
        pending(),
    ],
    "a node is off": [node("a"), node("b", CILIUM, ready="Unknown"), agent("cilium")],
    "all are cordoned, and no pod waits": [node("a", cordoned=True)],
    "one workload gets no network": [node("a"), *without_a_sandbox("web", FULL)],
    "the network failed a while ago": [node("a"), *without_a_sandbox("web", GONE, minutes=9)],
    "the scheduler has a long queue": [node("a"), pending(scheduled=""), lease(2)],
    "a batch scheduler holds a pod back": [
        node("a"),
        pending(scheduled="", schedulerName="volcano"),
        agent("volcano-scheduler", "Deployment", readyReplicas=1),
    ],
    "a pod is gated": [node("a"), pending(scheduled="", schedulingGates=[{"name": "x"}])],
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault(name):
    manifests, severity, words = FAULTS[name]
    (found,) = causes(*manifests)
    assert found.severity == severity and words in found.message


@pytest.mark.parametrize("name", HARMLESS)
def test_no_fault(name):
    assert causes(*HARMLESS[name]) == []


def test_a_taint_is_removed_only_if_its_agent_is_known_to_be_gone():
    assert f"{CILIUM}-" in causes(node("a", CILIUM))[0].fix.command
    assert "taint" not in causes(node("a", CLOUD))[0].fix.command
    blind = FakeCluster(node("a", CILIUM), agent("cilium"), forbidden=["daemonsets.apps"])
    (found,) = examined(blind, "controllers").own(["controllers"])
    assert "taint" not in found.fix.command


def test_a_namespace_hears_of_what_stops_all_pods():
    assert causes(node("a", CILIUM), namespace="shop")
    assert not causes(node("a", CILIUM), node("b"), namespace="shop")
