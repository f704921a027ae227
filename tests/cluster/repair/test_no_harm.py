"""Scenes in which `fix --yes` must change nothing, on a real control plane."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import count

import pytest

from tests.conftest import AT_ONCE, HARMLESS, ROOT, exit_code
from tests.lab import fault_proxy, objects, scenes
from tests.lab.api import MERGE
from tests.lab.backend import Backend
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until


@contextmanager
def repeating(action, seconds=2):
    """What a controller elsewhere does."""
    done = threading.Event()

    def loop():
        while not done.wait(seconds):
            action()

    action()
    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_guards_that_a_person_added_hold(cluster, api, kdoctor):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    volume = objects.manifest(
        "v1", "PersistentVolume", "a", spec=spec | {"hostPath": {"path": "/a"}}
    )
    guarded = [*map(api.create, [volume, objects.claim("default/a"), objects.secret("default/a")])]
    guard = "acme.com/do-not-delete"
    for each in guarded:
        patch = json.dumps({"metadata": {"finalizers": [guard]}})
        cluster.run("kubectl", "patch", each["kind"], "a", "--type=merge", "-p", patch)
    api.delete(*guarded)
    # The protection controllers put their finalizers back, and take them off again.
    until(lambda: all(api.finalizers(each) == [guard] for each in guarded), "only the guards")

    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert len(fixed.steps("withheld")) == 3
    assert all("looks like a guard" in step["notes"][0] for step in fixed.steps("withheld"))
    assert all(guard in api.finalizers(each) for each in guarded)


@pytest.mark.parametrize("fields", [{"spec": {"size": 1}}, {}], ids=["tracked", "no managedFields"])
def test_real_kopf_operator_outside_the_cluster_is_never_gone(cluster, api, kdoctor, fields):
    widget = scenes.live_widget(api, finalizers=(), **fields)
    script = ROOT / "tests" / "lab" / "kopf_operator.py"
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "-A", "--quiet", script]
    with subprocess.Popen(command, env=cluster.environment) as operator:
        try:
            finalizers = until(lambda: api.finalizers(widget), "kopf to add its finalizer")
            api.delete(widget)
            until(lambda: "does not answer" in json.dumps(api.get(widget)), "the cleanup to fail")
            fixed = kdoctor.json(
                "fix",
                "finalizers",
                "--yes",
                "--include-live",
                "--harmless=acme.io/finalizer",
                *AT_ONCE,
            )
        finally:
            operator.kill()
    assert finalizers == api.finalizers(widget) == ["acme.io/finalizer"]
    finding = fixed.finding(controller="unknown")
    assert any("built on kopf" in each for each in finding["evidence"])
    assert "the provider does not answer" in finding["message"]


def writing(api, widget, seconds=2):
    attempts = count()
    path = f"{api.path(widget)}?fieldManager=manager"
    return repeating(
        lambda: api.request("PATCH", path, {"status": {"attempt": next(attempts)}}, MERGE), seconds
    )


def held_by_a_controller(api):
    scenes.ensure_namespace(api, "shop")
    scenes.install_crd(api)
    widget = api.create(objects.widget("shop/a", finalizers=[CLEANUP]), manager="manager")
    api.delete(widget)
    return widget


@pytest.mark.parametrize("tracked", [True, False], ids=["tracked", "no managedFields"])
def test_controller_that_writes_from_elsewhere_is_running_until_it_stops(api, kdoctor, tracked):
    widget = held_by_a_controller(api)
    if not tracked:
        api.patch(widget, {"metadata": {"managedFields": [{}]}})
    with writing(api, widget):
        assert (
            "while kdoctor was running"
            in kdoctor.json("check").finding(controller="running")["evidence"][0]
        )
        kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE)
    assert api.finalizers(widget) == [CLEANUP]

    assert kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert not api.get(widget)


def test_one_write_while_fix_waits_shows_the_controller(api, kdoctor):
    widget = held_by_a_controller(api)
    terminal = kdoctor.at_terminal("fix", "--yes", *HARMLESS)
    terminal.expect("Looking again")
    with writing(api, widget, seconds=600):
        assert exit_code(terminal) == 0
    assert api.finalizers(widget) == [CLEANUP]


def test_lease_that_is_renewed_from_a_slow_clock(api, kdoctor):
    widget = scenes.stuck_widget(api)
    spec = {"holderIdentity": "far-away", "leaseDurationSeconds": 15}
    lease = api.create(
        objects.manifest("coordination.k8s.io/v1", "Lease", "default/1a2b.acme.io", spec=spec)
    )

    def renew():
        slow = datetime.now(timezone.utc) - timedelta(seconds=40)
        api.patch(lease, {"spec": {"renewTime": slow.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}})

    with repeating(renew):
        planned = kdoctor.json("fix", "finalizers", "--yes", "--dry-run", *HARMLESS, *AT_ONCE)
        kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE)
    assert planned.finding(controller="running")["fix"]["safety"] == "risky"
    assert api.finalizers(widget) == [CLEANUP]


def without_ops(request):
    reply = request.forward()
    listed = json.loads(reply.body)
    if not listed.get("items") or "resourceVersion" not in listed["metadata"]:
        return reply
    homes = (
        (each, each["metadata"].get("namespace", each["metadata"]["name"]))
        for each in listed["items"]
    )
    kept = [each for each, home in homes if home != "ops"]
    return replace(reply, body=json.dumps(listed | {"items": kept}).encode())


@pytest.mark.parametrize("inside", ["refused", "allowed"])
def test_gateway_that_hides_the_operators_namespace(cluster, api, proxy, proxied, inside):
    scenes.install_operator(api)
    backend = cluster.cleanup.enter_context(Backend(cluster, "ops/guard"))
    hooks = scenes.install_webhooks(api, "acme", objects.webhook("a.acme.io", backend.config))
    stuck, live = scenes.stuck_widget(api), scenes.live_widget(api, "shop/b")
    proxy.inject(without_ops, lambda each: each.method == "GET" and "/ops/" not in each.path)
    if inside == "refused":
        proxy.inject(fault_proxy.status(403), ".*/namespaces/ops(/.*)?")

    fixed = proxied.json("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
    assert (proxy.writes, fixed.report["complete"]) == ([], inside == "allowed")
    assert fixed.finding(name="a")["details"]["controller"] == "unknown"
    assert api.get(hooks) and api.finalizers(stuck) == api.finalizers(live) == [CLEANUP]


def answering_404(api, backend, group="stats.acme.io"):
    registration = api.create(objects.api_service(group, backend.config))
    until(lambda: api.condition(registration, "Available").get("message", "").endswith(": 404"))
    return registration


def test_404_with_no_healthy_sibling_may_be_the_wrong_process(cluster, api, kdoctor):
    backend = cluster.cleanup.enter_context(Backend(cluster, "kube-system/stats"))
    registration = answering_404(api, backend)
    (step,) = kdoctor.json("fix", "--yes", *AT_ONCE).steps("withheld")
    assert f"targetPort of port {backend.config['service']['port']}" in step["notes"][0]
    assert api.get(registration)


def test_backend_that_recovers_behind_a_stale_condition_is_asked_again(cluster, api, kdoctor):
    scene = scenes.drop_an_api(cluster, cluster.cleanup)
    terminal = kdoctor.at_terminal("fix", "apiservices", *AT_ONCE)
    terminal.expect_exact("[y/N]")
    scene.backend.groups.add("networking.antrea.io")
    terminal.sendline("y")
    exit_code(terminal)
    assert "Not needed" in terminal.before
    kept = api.get(scene.dropped)["metadata"]
    assert (kept["uid"], kept.get("annotations")) == (scene.dropped["metadata"]["uid"], None)


@pytest.mark.parametrize("sign", ["ready workload", "its rights", "GitOps", "restore"])
def test_registrations_stay_while_their_service_may_come_back(api, kdoctor, sign):
    scenes.ensure_namespace(api, "ops")
    scenes.install_crd(api)
    config = objects.client_config("ops/acme-webhook-service")
    both = [
        scenes.register_api(api, "stats.acme.io", config, "ServiceNotFound"),
        scenes.install_webhooks(api, "acme", objects.webhook("a.acme.io", config)),
    ]
    if sign == "ready workload":
        scenes.install_operator(api, "acme-controller-manager")
    elif sign == "its rights":
        scenes.install_operator(api, "virt-operator", ["acme.io", "stats.acme.io"])
    else:
        label = "kustomize.toolkit.fluxcd.io/name" if sign == "GitOps" else "velero.io/restore-name"
        for each in both:
            api.patch(each, {"metadata": {"labels": {label: "apps"}}})

    assert len(kdoctor.json("fix", "--yes", *AT_ONCE).steps("withheld")) == 2
    assert all(map(api.get, both))


def test_namespace_that_waits_for_a_pod_has_that_one_cause(cluster, api, kdoctor):
    lost = api.create(objects.manifest("v1", "Node", "worker-3"))
    api.set_status(lost, conditions=[{"type": "Ready", "status": "Unknown"}])
    scenes.ensure_namespace(api, "shop")
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    pod = api.create(objects.pod("shop/db", {"nodeName": "worker-3", "volumes": volumes}))
    api.create(objects.claim("shop/data"))
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    ingress = objects.manifest(
        "networking.k8s.io/v1",
        "Ingress",
        "shop/web",
        finalizers=["ingress.k8s.aws/resources"],
        spec={"defaultBackend": backend},
    )
    api.create(ingress)
    api.delete(objects.namespace("shop"))
    api.wait_terminating(pod)

    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert [each["code"] for each in fixed.findings()] == [
        "pod-node-unreachable",
        "namespace-terminating",
    ]
    assert [step["object"]["kind"] for step in fixed.report["steps"]] == ["Pod"]
    assert "deletionTimestamp" not in api.get(ingress)["metadata"]


def test_what_goes_after_the_pods_of_its_namespace_is_not_promised_back(api, kdoctor):
    scenes.live_widget(api)
    pod = api.create(objects.pod("shop/web", finalizers=["plain.io/x"]))
    api.delete(objects.namespace("shop"))
    api.wait_terminating(pod)
    plan = kdoctor.json("fix", "--dry-run", "--include-live", *HARMLESS, *AT_ONCE).report["steps"]
    assert [step["reversible"] for step in plan if step["object"]["kind"] == "Widget"] == [False]


def test_a_failed_annotation_is_not_left_on_an_api_service(cluster, api, proxy, proxied):
    scene = scenes.drop_an_api(cluster, cluster.cleanup)

    def recover_and_fail(request):
        scene.backend.groups.add("networking.antrea.io")
        return fault_proxy.status(503)(request)

    proxy.inject(recover_and_fail, fault_proxy.is_write, times=1)
    proxied.json("fix", "--yes", *AT_ONCE)
    assert "annotations" not in api.get(scene.dropped)["metadata"]


@pytest.mark.core
def test_a_reversible_step_does_not_finish_a_deletion_that_has_just_begun(api, proxy, proxied):
    widget = scenes.live_widget(api)
    proxy.inject(fault_proxy.first(lambda: api.delete(widget)), fault_proxy.is_write, times=1)
    fixed = proxied.json("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
    # The server refuses that write. The next round plans anew, and promises nothing back.
    assert [step["reversible"] for step in fixed.steps("applied")] == [False]
    assert len(proxy.writes) == 2
    api.wait_gone(widget)
