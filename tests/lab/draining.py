"""A real `kubectl drain`, with the real scheduler and controllers, and the part of the kubelets."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.waiting import until

EVERYTHING = ("--ignore-daemonsets", "--delete-emptydir-data", "--force")
_USUAL_GRACE_SECONDS = 30


def labelled(name):
    return {"matchLabels": {"app": name}}


def budget(path, **spec):
    spec = {"selector": labelled(path.rpartition("/")[2]), **spec}
    return objects.manifest("policy/v1", "PodDisruptionBudget", path, spec=spec)


def _name(pod):
    return pod["metadata"].get("labels", {}).get("app", pod["metadata"]["name"])


class Site:
    """Workloads are known by the label `app`, which is their name."""

    def __init__(self, cluster, workloads):
        self.cluster, self.api, self.workloads = cluster, cluster.api, workloads
        self._wanted = {}
        self.unstarted = set()  # the workloads whose new pods stay Pending on their nodes

    def create(self, *manifests, manager="kubectl"):
        made = []
        for each in manifests:
            if home := each["metadata"].get("namespace"):
                scenes.ensure_namespace(self.api, home)
            made.append(self.api.create(each, manager))
            if each["kind"] in ("Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"):
                self._wanted[each["metadata"]["name"]] = each["spec"].get("replicas", 1)
        return made[-1]

    def pods(self):
        return [
            {"apiVersion": "v1", "kind": "Pod", **each}
            for each in self.api.request("GET", "/api/v1/pods")["items"]
        ]

    def pods_of(self, name):
        return [each for each in self.pods() if _name(each) == name]

    def step(self):
        """Start the pods that have a node, and stop those that are deleted. Returns them all."""
        pods = self.pods()
        for pod in (each for each in pods if each["spec"].get("nodeName")):
            with suppress(ApiError):  # it has changed meanwhile
                if "deletionTimestamp" in pod["metadata"]:
                    self._stop(pod)
                elif pod["status"]["phase"] == "Pending" and _name(pod) not in self.unstarted:
                    self.workloads.set_running(pod)
        return pods

    def _stop(self, pod):
        """A pod with a longer grace period than usual takes all of it, which outlasts the test."""
        if 0 < pod["metadata"].get("deletionGracePeriodSeconds", 0) <= _USUAL_GRACE_SECONDS:
            self.api.set_status(pod, phase="Failed")
            only = {"uid": pod["metadata"]["uid"]}  # a StatefulSet's next pod has the same name
            self.api.delete(pod, gracePeriodSeconds=0, preconditions=only)

    def running(self):
        """By workload, the nodes of its running pods."""
        found = {}
        for pod in self.step():
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
                found.setdefault(_name(pod), []).append(pod["spec"]["nodeName"])
        return {name: sorted(nodes) for name, nodes in found.items()}

    def settle(self, *names):
        """Wait until these workloads, or all, have all their replicas."""

        def is_complete():
            running = self.running()
            short = [e for e in names or self._wanted if len(running.get(e, ())) < self._wanted[e]]
            if short and names:
                self._hurry(short)
            return not short and running

        return until(is_complete, f"the pods of {names or 'all workloads'}")

    def _hurry(self, names):
        """After refusals a ReplicaSet backs off for up to 1,000 s, but any change wakes it."""
        path = f"/apis/apps/v1/replicasets?labelSelector=app+in+({','.join(names)})"
        for each in self.api.request("GET", path)["items"]:
            if each["status"].get("conditions"):  # its only one is ReplicaFailure
                change = {
                    "metadata": {"annotations": {"woken": each["metadata"]["resourceVersion"]}}
                }
                self.api.patch({"apiVersion": "apps/v1", "kind": "ReplicaSet", **each}, change)

    def await_healthy(self, made, pods):
        def is_counted():
            self.step()
            return self.api.get(made)["status"].get("currentHealthy") == pods

        until(is_counted, f"the status of the budget {made['metadata']['name']}")

    def await_pending(self, *names):
        """Wait until the scheduler, which knows all nodes by then, has refused a pod of each."""
        nodes = len(self.api.request("GET", "/api/v1/nodes")["items"])

        def refused():
            return {
                pod["metadata"]["labels"]["app"]
                for pod in self.step()
                for each in pod["status"].get("conditions", ())
                if each.get("message", "").startswith(f"0/{nodes} nodes")
            }

        until(lambda: refused() >= set(names), f"{names} to be unschedulable")

    def await_not_created(self, *homes):
        """Wait until a controller has been refused a pod in each of these namespaces."""

        def refused():
            self.step()
            events = self.api.request("GET", "/api/v1/events?fieldSelector=reason=FailedCreate")
            return {each["metadata"]["namespace"] for each in events["items"]}

        until(lambda: refused() >= set(homes), f"refusals in {homes}")

    def await_refused_disk(self):
        """Be a driver that attaches whatever it is asked to, until a pod is refused its disk.

        Returns the nodes that got a disk, and what the pod is told.
        """
        self.workloads.attach_volumes()
        path = "/apis/storage.k8s.io/v1/volumeattachments"

        def refused():
            asked = self.api.request("GET", path)["items"]
            for each in asked:
                kind = {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment"}
                self.api.set_status(kind | each, attached=True)
            events = "/api/v1/events?fieldSelector=reason=FailedAttachVolume"
            says = " ".join(each["message"] for each in self.api.request("GET", events)["items"])
            return (
                asked and "Multi-Attach" in says and ([e["spec"]["nodeName"] for e in asked], says)
            )

        return until(refused, "a disk to be refused")

    def cordon(self, node):
        """A drain could evict a pod before the scheduler has heard of the cordon."""
        self.api.patch(objects.manifest("v1", "Node", node), {"spec": {"unschedulable": True}})
        probe = objects.pod("default/probe", {"nodeSelector": {"kubernetes.io/hostname": node}})

        def is_refused():
            self.api.create(probe)
            seen = until(lambda: self.api.condition(probe, "PodScheduled"), "the scheduler")
            self.api.delete(probe, gracePeriodSeconds=0)
            return seen["status"] == "False" and "unschedulable" in seen["message"]

        until(is_refused, "the scheduler to see the cordon")

    def drain(self, *words, stalls=None):
        """Its exit code and its output. It is stopped, with None, once `stalls(output)` holds."""
        with tempfile.NamedTemporaryFile() as log:
            command, output = ["kubectl", "drain", *words], Path(log.name)
            environment = self.cluster.environment
            with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as kubectl:

                def is_over():
                    self.step()
                    return kubectl.poll() is not None or (stalls and stalls(output.read_text()))

                try:
                    until(is_over, "the drain")
                    return kubectl.poll(), output.read_text()
                finally:
                    kubectl.kill()
