"""The real scheduler and workload controllers, for the length of one test.

They overwrite the statuses that other tests write by hand, so they do not run all the time.
There is no kubelet: a pod stays Pending on its node until `start_pods` says that it runs.
"""

from contextlib import suppress

from kdoctor.kube.rehearsal.server import Servers
from tests.lab import objects
from tests.lab.api import ApiError
from tests.lab.control_plane import THRIFTY
from tests.lab.scheduling import lazy_timers
from tests.lab.waiting import until

CONTROLLERS = (
    "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,"
    "endpoint,endpointslice,resourcequota,horizontalpodautoscaling"
)
ROOM = {"cpu": "8", "memory": "32Gi", "pods": "110"}
POD_IP = "192.0.2.1"  # Endpoints refuse loopback. The API server dials the Service instead.


class Workloads:
    """A context manager, and what a kubelet would do for its node and its pods."""

    def __init__(self, plane):
        self._plane, self._api = plane, plane.api

    def __enter__(self):
        (folder := self._plane.folder / "workloads").mkdir(exist_ok=True)
        self._servers = Servers(self._plane.bin, folder, environment=THRIFTY)
        self._flags = flags = [
            f"--kubeconfig={self._plane.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
        ]
        if self._plane.minor < 22:
            flags.append("--port=0")
        with lazy_timers():
            self._servers.start("kube-scheduler", *flags)
            self._servers.start("kube-controller-manager", *flags, f"--controllers={CONTROLLERS}")
        return self

    def __exit__(self, *_):
        self._servers.close()
        # A reset passes over Events, and they would return with the name of their namespace.
        events = self._api.request("GET", "/api/v1/events")["items"]
        for namespace in {each["metadata"]["namespace"] for each in events}:
            self._api.request("DELETE", f"/api/v1/namespaces/{namespace}/events")

    def attach_volumes(self):
        """Also run the attach-detach controller. It asks for disks with VolumeAttachments."""
        (folder := self._plane.folder / "attaching").mkdir(exist_ok=True)
        servers = self._servers.enter_context(Servers(self._plane.bin, folder, environment=THRIFTY))
        own = "--controllers=attachdetach", f"--flex-volume-plugin-dir={folder / 'plugins'}"
        with lazy_timers():
            servers.start("kube-controller-manager", *self._flags, *own)

    def add_node(self, name="node-1", taints=(), labels=None, **status):
        """A ready node. `taints` are as for kubectl: `key=value:Effect`."""
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **(labels or {})}
        ready = [{"type": "Ready", "status": "True", "reason": "KubeletReady"}]
        status = {"capacity": ROOM, "allocatable": ROOM, "conditions": ready, **status}
        node = objects.manifest("v1", "Node", name, metadata={"labels": labels}, status=status)
        # This also takes off the taint not-ready, which admission gives every new node.
        return self.set_taints(self._api.create(node), *taints)

    def set_taints(self, node, *taints):
        return self._api.patch(node, {"spec": {"taints": [_taint(each) for each in taints]}})

    def pods(self, workload):
        """Those that match its selector, and are not being deleted."""
        selector = self._api.get(workload)["spec"]["selector"]
        labels = ",".join(f"{k}={v}" for k, v in selector.get("matchLabels", selector).items())
        path = f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods?labelSelector={labels}"
        return [
            {"apiVersion": "v1", "kind": "Pod", **each}
            for each in self._api.request("GET", path)["items"]
            if "deletionTimestamp" not in each["metadata"]
        ]

    def scheduled(self, workload, count=1):
        """Wait until that many of its pods have a node, and return them."""
        return self._await_pods(workload, count, lambda pod: pod["spec"].get("nodeName"))

    def unschedulable(self, workload, count=1):
        """Wait until the scheduler has refused that many of its pods, and return them."""

        def is_refused(pod):
            conditions = pod["status"].get("conditions", [])
            return any(each.get("reason") == "Unschedulable" for each in conditions)

        return self._await_pods(workload, count, is_refused)

    def start_pods(self, workload, count=1):
        """Wait until that many of its pods have a node, and make them ready."""
        return [self.set_running(pod) for pod in self.scheduled(workload, count)]

    def set_running(self, pod, ready=True, **container):
        """`container` overrides the status of each container, as with `state` or `restartCount`."""
        containers = [
            {
                "name": each["name"],
                "image": each["image"],
                "imageID": "",
                "ready": ready,
                "restartCount": 0,
                "state": {"running": {"startedAt": pod["metadata"]["creationTimestamp"]}},
                **container,
            }
            for each in pod["spec"]["containers"]
        ]
        since = {"lastTransitionTime": pod["metadata"]["creationTimestamp"]}
        conditions = [
            {"type": "PodScheduled", "status": "True", **since},
            {"type": "ContainersReady", "status": str(ready), **since},
            {"type": "Ready", "status": str(ready), **since},
        ]
        return self._api.set_status(
            pod, phase="Running", podIP=POD_IP, conditions=conditions, containerStatuses=containers
        )

    def stop_deleted_pods(self):
        """Finish the deletion of pods, which waits for their kubelet."""
        for path, meta in self._api.inventory(["/api/v1/pods"]).items():
            if "deletionTimestamp" in meta:
                with suppress(ApiError):
                    self._api.request("DELETE", path, {"gracePeriodSeconds": 0})

    def _await_pods(self, workload, count, is_wanted):
        def enough():
            found = [pod for pod in self.pods(workload) if is_wanted(pod)]
            return found if len(found) >= count else None

        return until(enough, f"{count} pods of {workload['metadata']['name']}")


def _taint(text):
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
