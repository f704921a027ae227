import json
from itertools import repeat

import pytest

from tests.conftest import AT_ONCE
from tests.lab import objects
from tests.lab.backend import make_endpoints
from tests.lab.kubelet import Kubelet
from tests.lab.operator_pods import (
    WATCHING,
    WIDGETS,
    container,
    denial,
    failed_watch,
    run_operator,
)
from tests.lab.scenes import ensure_namespace, install_crd, install_webhooks, stuck_widget
from tests.lab.waiting import until


def may(cluster, verb, resource):
    question = [
        "auth",
        "can-i",
        verb,
        resource,
        "-A",
        "--as=system:serviceaccount:ops:acme-operator",
    ]
    return cluster.run("kubectl", *question, check=False).stdout.strip() == "yes"


def error_about(name, error):
    line = {"level": "error", "msg": "Reconciler error", "namespace": "shop", "name": name}
    return json.dumps(line | {"error": error})


@pytest.mark.core
def test_a_stuck_deletion_quotes_the_log_without_secrets(
    api, kubelet, kdoctor, with_role, tmp_path
):
    ensure_namespace(api, "shop")
    ensure_namespace(api, "ops")
    api.create(objects.secret("ops/cloud", "pods-own-value"))
    api.create(objects.secret("shop/db", "objects-own-value"))
    pod = run_operator(
        api, container("proxy"), container(), envFrom=[{"secretRef": {"name": "cloud"}}]
    )
    stuck_widget(api, spec={"login": "db"})
    kubelet.write(
        pod, error_about("a", "bucket not empty for pods-own-value, objects-own-value"), "main"
    )
    kubelet.write(pod, error_about("b", "somebody else's trouble"), "main")
    kubelet.write(pod, "chatter", "main")

    reader = with_role()
    finding = reader.json("check", "finalizers", *AT_ONCE).finding(name="a")
    assert "bucket not empty for <redacted>, <redacted>" in finding["message"]
    assert all({"tailLines", "limitBytes"} <= each.keys() for each in kubelet.requests)

    kdoctor("snapshot", file := tmp_path / "cluster.json")
    assert not any(each in file.read_text() for each in ("own-value", "somebody else", "chatter"))
    saved = kdoctor.json("check", "finalizers", "--snapshot", file, *AT_ONCE).finding(name="a")
    assert saved["details"]["cause"] == finding["details"]["cause"]

    kubelet.requests.clear()
    assert kdoctor.json("check", "finalizers", "--exclude=pods/log", *AT_ONCE).report["complete"]
    assert kubelet.requests == []

    role = api.get(objects.cluster_role("kdoctor"))
    api.patch(role, {"rules": [e for e in role["rules"] if e.get("resources") != ["pods/log"]]})
    until(lambda: "bucket" not in reader.json("check", "finalizers", *AT_ONCE).out, "RBAC")
    blind = reader.json("check", "finalizers", *AT_ONCE)
    assert blind.report["complete"]
    assert "kubectl logs" in blind.finding(name="a")["advice"][0]["command"]


def test_a_lost_binding_is_named_and_the_advice_restores_it(cluster, api, kubelet, kdoctor):
    pod = run_operator(api)
    stuck_widget(api)
    api.delete(objects.binding("acme-operator", "ops/acme-operator", "acme-operator"))
    kubelet.write(pod, failed_watch(denial("list", "widgets", "acme.io")))

    result = kdoctor.json("check", *AT_ONCE)
    [cause] = result.causes(held := result.finding(name="a"))
    assert held["details"]["controller"] == "running"
    assert "may not list widgets.acme.io" in cause["message"]
    assert "ClusterRole acme-operator" in cause["message"]

    cluster.run("sh", "-c", cause["fix"]["command"])
    until(lambda: may(cluster, "list", "widgets.acme.io"), "the right")
    assert not kdoctor.json("check", "controllers").alarms


def test_a_crash_for_want_of_a_right_gives_the_rule(cluster, api, kubelet, kdoctor):
    install_crd(api)
    pod = run_operator(api, container(crashing=True, restarts=4))
    lacked = failed_watch(denial("list", "ingresses", "networking.k8s.io"))
    kubelet.write(pod, f"{lacked}ERROR timed out waiting for cache to be synced", previous=True)

    finding = kdoctor.json("check", "controllers").finding(code="controller-forbidden")
    cluster.run("sh", "-c", finding["fix"]["command"])
    until(lambda: may(cluster, "watch", "ingresses"), "the right")
    assert not may(cluster, "delete", "ingresses")


def test_only_operators_are_read_and_a_crd_cures_it(api, kubelet, kdoctor):
    install_crd(api)
    gadgets = objects.rule(["acme.io"], ["gadgets"], WATCHING)
    pod = run_operator(api, rules=[WIDGETS, gadgets])
    run_operator(api, name="sound-operator")
    run_operator(api, container(crashing=True), name="shop", rules=[])
    kubelet.write(pod, failed_watch('no matches for kind "Gadget" in version "acme.io/v1"'))

    [finding] = kdoctor.json("check", "controllers").alarms
    assert finding["details"]["crds"] == ["gadgets.acme.io"]
    assert {each["pod"] for each in kubelet.requests} == {
        "ops/acme-operator-1",
        "ops/sound-operator-1",
    }

    install_crd(api, "Gadget")
    assert not kdoctor.json("check", "controllers").alarms


def test_a_ready_backend_whose_calls_fail_is_quoted(api, kubelet, kdoctor):
    pod = run_operator(api)
    service = objects.service("ops/acme-operator")
    service["spec"]["selector"] = pod["metadata"]["labels"]
    api.create(service)
    make_endpoints(api, "ops/acme-operator", 1)  # nothing listens there
    stuck_widget(api)
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/acme-operator"))
    install_webhooks(api, "acme", hook, refusing=objects.widget("shop/a"))
    kubelet.write(pod, "2026/01/01 00:00:00 http: TLS handshake error: bad certificate")

    [finding] = kdoctor.json("check", "webhooks", *AT_ONCE).findings(severity="error")
    assert 'ops/acme-operator logs "http: TLS handshake error' in finding["message"]


def test_kubelets_that_hang_flood_or_send_bytes_hide_nothing_else(cluster, api, kubelet, kdoctor):
    sent = []

    def flood(_):
        for chunk in repeat(b"x" * 65536, 16384):
            sent.append(len(chunk))
            yield chunk

    install_crd(api)
    for name in ("hangs", "floods", "bytes"):
        bad = cluster.cleanup.enter_context(Kubelet(cluster, name))
        bad.raw = {"hangs": bad.hang, "floods": flood}.get(name, lambda _: [bytes(range(256)) * 99])
        run_operator(api, container(crashing=True), name=name, node=name)
    kubelet.write(run_operator(api, container(crashing=True)), "panic: nil map", previous=True)

    result = kdoctor.json("check", "controllers", "--request-timeout=3s")
    assert result.report["complete"]
    assert len(result.findings(code="controller-crashing")) == 4
    assert "panic: nil map" in result.finding(name="acme-operator")["message"]
    assert "no answer within 3s; see `kubectl logs pod/hangs-1" in result.out
    assert sum(sent) < 200e6
    assert all(each["message"].isprintable() for each in result.alarms)
