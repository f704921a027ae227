"""An operator whose pods are evicted again and again, with the real workload controllers."""

import time
from pathlib import Path

import pytest

from tests.lab import objects, scenes
from tests.lab.operator_pods import WIDGETS
from tests.lab.waiting import until

FULL = 'Usage of EmptyDir volume "cache" exceeds the limit "1Mi". '
TIGHT = {"name": "cache", "emptyDir": {"sizeLimit": "1Mi"}}


def install(api, kind):
    scenes.install_crd(api)
    scenes.ensure_namespace(api, "ops")
    api.create(objects.cluster_role("acme", WIDGETS))
    api.create(objects.binding("acme", "ops/default", "acme"))
    operator = objects.deployment("ops/acme", kind=kind, serviceAccountName="default")
    if kind == "DaemonSet":
        del operator["spec"]["replicas"]
    return api.create(operator)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_ready_successor_does_not_hide_the_evictions(cluster, api, workloads, with_role, kind):
    kdoctor = with_role()
    workloads.add_node()
    operator = install(api, kind)

    def start_next():
        def waiting():
            workloads.stop_deleted_pods()
            pods = workloads.pods(operator)
            return [
                e for e in pods if e["spec"].get("nodeName") and e["status"]["phase"] == "Pending"
            ]

        pod = workloads.set_running(until(waiting, "a new pod")[0])
        until(lambda: {"readyReplicas", "numberAvailable"} & api.get(operator)["status"].keys())
        return pod

    def evict(pod):
        scenes.warn(api, pod, FULL, reason="Evicted", source={"component": "kubelet"})
        api.set_status(pod, phase="Failed", reason="Evicted", message=FULL, conditions=[])
        return start_next()

    def phases():
        return [each["status"]["phase"] for each in workloads.pods(operator)]

    def roll_out(volumes):
        api.patch(operator, {"spec": {"template": {"spec": {"volumes": volumes}}}})
        pod = start_next()
        until(lambda: phases().count("Running") == 1, "the old pod to be deleted")
        return pod

    start_next()
    pod = evict(evict(roll_out([TIGHT])))
    assert not kdoctor.json("check", "controllers").findings()

    evict(pod)
    found = kdoctor.json("check", "controllers").finding(code="controller-not-ready", name="acme")
    assert f'the kubelet evicts its pods: "{FULL.strip()}"' in found["message"]
    assert cluster.run("sh", "-c", found["fix"]["command"]).stdout.count(FULL.strip()) == 3

    second = int(time.time())
    until(lambda: int(time.time()) > second, "the next second, since timestamps are no finer")
    roll_out(None)
    assert not kdoctor.json("check", "controllers").findings()


@pytest.mark.parametrize(("component", "is_quoted"), [("kubelet", True), ("janitor", False)])
def test_only_the_kubelet_is_quoted_about_a_pod_that_is_gone(api, kdoctor, component, is_quoted):
    install(api, "StatefulSet")
    gone = objects.pod("ops/gone", metadata={"uid": component})
    said = f"{component} saw correct-horse"
    scenes.warn(api, gone, said, reason="Evicted", source={"component": component})
    assert kdoctor("snapshot", "saved.json").code == 0
    assert (said in Path("saved.json").read_text()) == is_quoted
