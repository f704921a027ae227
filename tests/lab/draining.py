"""A real `kubectl drain`, with the real scheduler and controllers, and the part of the kubelets."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.waiting import until

EVERYTHING = ("--ignore-daemonsets", "--delete-emptydir-data", "--force")


def labelled(name):
    return {"matchLabels": {"app": name}}


def budget(path, **spec):
    spec = {"selector": labelled(path.rpartition("/")[2]), **spec}
    return objects.manifest("policy/v1", "PodDisruptionBudget", path, spec=spec)


class Site:
    """Workloads are known by the label `app`, which is their name."""

    def __init__(self, cluster, workloads):
        self.cluster, self.api, self.workloads = cluster, cluster.api, workloads
        self._wanted = {}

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

    def step(self):
        """Start the pods that have a node, and stop those that are deleted. Returns them all."""
        pods = self.pods()
        for pod in (each for each in pods if each["spec"].get("nodeName")):
            with suppress(ApiError):  # it has changed meanwhile
                if "deletionTimestamp" in pod["metadata"]:
                    self._stop(pod)
                elif pod["status"]["phase"] == "Pending":
                    self.workloads.set_running(pod)
        return pods

    def _stop(self, pod):
        if pod["metadata"].get("deletionGracePeriodSeconds"):
            self.api.set_status(pod, phase="Failed")
            only = {"uid": pod["metadata"]["uid"]}  # a StatefulSet's next pod has the same name
            self.api.delete(pod, gracePeriodSeconds=0, preconditions=only)

    def running(self):
        """By workload, the nodes of its running pods."""
        found = {}
        for pod in self.step():
            meta = pod["metadata"]
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in meta:
                name = meta.get("labels", {}).get("app", meta["name"])
                found.setdefault(name, []).append(pod["spec"]["nodeName"])
        return {name: sorted(nodes) for name, nodes in found.items()}

    def settle(self, *names):
        """Wait until these workloads, or all, have all their replicas."""

        def is_complete():
            running = self.running()
            counts = ((len(running.get(e, ())), self._wanted[e]) for e in names or self._wanted)
            return all(has >= wants for has, wants in counts) and running

        return until(is_complete, f"the pods of {names or 'all workloads'}")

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
