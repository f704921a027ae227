"""Variants of what keeps pods from starting, and of what only looks like it."""

import pytest

from kdoctor.resources.failures import warning_events
from kdoctor.resources.scheduling import pending_pods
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


def starting(name):
    daemon_set, pod = crashing(name)
    creating = {"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}
    pod["spec"]["nodeName"] = "a"
    return [daemon_set, pod | {"status": {"phase": "Pending", "containerStatuses": [creating]}}]


def event(pod, reason, message, kind="Normal", minutes=0):
    about = {"apiVersion": "v1", "kind": "Pod", **with_uid(pod)["metadata"]}
    said = {"type": kind, "reason": reason, "message": message}
    path = f"shop/{about['name']}.{reason}"
    return objects.manifest(
        "v1", "Event", path, involvedObject=about, lastTimestamp=ago(minutes=minutes), **said
    )


def without_a_sandbox(name, said, minutes=1, then=None):
    pod = pending(name, "True", nodeName="a")
    message = f"Failed to create pod sandbox: rpc error: code = Unknown desc = {said}"
    later = [event(pod, then, "it goes on")] if then else []
    return [pod, event(pod, "FailedCreatePodSandBox", message, "Warning", minutes), *later]


def scaling_up(reason="TriggeredScaleUp", minutes=1):
    pod = pending(minutes=minutes)
    return [pod, event(pod, reason, "a node is on its way")]


def lease(seconds, program="kube-scheduler"):
    spec = {"renewTime": ago(seconds=seconds)}
    return objects.manifest("coordination.k8s.io/v1", "Lease", f"kube-system/{program}", spec=spec)


def written(obj, manager, subresource="status", created=600, minutes=1):
    writer = {"manager": manager, "subresource": subresource, "time": ago(minutes=minutes)}
    obj["metadata"] |= {"creationTimestamp": ago(minutes=created), "managedFields": [writer]}
    return with_uid(obj)


def causes(*manifests, **options):
    found = examined(FakeCluster(*manifests), "controllers", **options).own(["controllers"])
    return [each for each in found if each.code in ("taint-not-lifted", "pods-cannot-start")]


MANAGER = "kube-controller-manager"
NO_NETWORK = 'failed to setup network for sandbox "1f": plugin type="{}" failed (add): {}'
GONE = NO_NETWORK.format("calico", "stat /var/lib/calico/nodename: no such file or directory")
FULL = NO_NETWORK.format("aws-cni", "failed to assign an IP address to container")
NO_PAUSE = 'failed to get sandbox image "pause:3.9"'
CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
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
    "it runs, and has no addresses left": (
        [
            node("a"),
            agent("aws-node", numberReady=1, numberUnavailable=1),
            agent("aws-ebs-csi", numberUnavailable=1),
            *without_a_sandbox("web", FULL),
            *without_a_sandbox("db", FULL),
        ],
        "error",
        'aws-cni fails on Node a: "failed to assign an IP address to container".',
    ),
    "the runtime makes no sandbox": (
        [node("a"), *without_a_sandbox("web", NO_PAUSE), *without_a_sandbox("db", NO_PAUSE)],
        "error",
        f'No new pod can start: the container runtime fails on Node a: "{NO_PAUSE}"',
    ),
    "but it has made one for a younger pod": (
        [
            node("a"),
            *without_a_sandbox("web", NO_PAUSE),
            *without_a_sandbox("db", NO_PAUSE),
            written(objects.pod("shop/new"), "kubelet", created=2),
        ],
        "error",
        "The pods of 2 workloads cannot start",
    ),
    "the agent runs, and what lifts its taint does not": (
        [node("a", CILIUM), agent("cilium"), agent("cilium-operator", "Deployment", replicas=1)],
        "error",
        "Deployment kube-system/cilium-operator has no ready replica",
    ),
    "a pod that waits could not use the node anyway": (
        [node("a"), node("b", "gpu", EBS), pending()],
        "warning",
        "Nodes take no pods",
    ),
    "an autoscaler has tried for too long": (
        [node("a", ready="Unknown"), *scaling_up(minutes=30)],
        "error",
        "every node has stopped reporting",
    ),
    "the controller manager has stopped": (
        [
            node("a"),
            lease(600, MANAGER),
            written(objects.deployment("shop/a"), MANAGER, minutes=11),
        ],
        "error",
        "kube-controller-manager has not renewed its Lease for 10m",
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
    "the only node's agent is starting": [node("a", CILIUM, minutes=1), *starting("cilium")],
    "a driver is being built": [
        node("b"),
        node("a", "nvidia.com/driver-not-ready", minutes=8),
        *starting("nvidia-driver"),
    ],
    "a spot node is being replaced": [node("a", ready="Unknown"), *scaling_up("Nominated")],
    "the pool for ordinary pods starts from zero": [node("a", "acme.io/ci"), *scaling_up()],
    "a new node's plugin is starting": [node("a", minutes=1), *without_a_sandbox("web", GONE)],
    "the pod has its sandbox by now": [node("a"), *without_a_sandbox("web", GONE, then="Pulling")],
    "a platform's scheduler boots a machine": [
        node("a"),
        pending(scheduled="", minutes=2, schedulerName="fargate-scheduler"),
    ],
    "a volume is being made": [node("a"), pending(scheduled="", volumes=CLAIM)],
    "the controller manager runs without its old Lease": [
        lease(600, MANAGER),
        written(objects.deployment("shop/a"), MANAGER),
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


def test_a_healthy_cluster_costs_no_read_of_pods_or_events():
    """It has a static pod, finished Jobs, a rollback, and a DaemonSet for nodes that it lacks."""
    machine = with_uid(node("a"))
    web = with_uid(objects.deployment("shop/web") | {"status": {"readyReplicas": 1}})
    old, undone = (
        written(objects.manifest("apps/v1", "ReplicaSet", e, owners=[web]), MANAGER, "", created)
        for e, created in (("shop/web-1", 600), ("shop/web-2", 60))
    )
    jobs = [written(objects.manifest("batch/v1", "Job", f"shop/{e}"), MANAGER) for e in "ab"]
    pods = (
        written(objects.pod(f"shop/{number}", owners=[owner]), "kubelet")
        for number, owner in enumerate([machine, old, jobs[0]])
    )
    cluster = FakeCluster(machine, web, old, undone, *jobs, *pods, agent("windows", numberReady=0))
    snapshot = examined(cluster, "controllers").snapshot
    assert not (snapshot.asked(warning_events(None)) or snapshot.asked(pending_pods(None)))


def test_a_namespace_hears_of_what_stops_all_pods():
    assert causes(node("a", CILIUM), namespace="shop")
    assert not causes(node("a", CILIUM), node("b"), namespace="shop")
