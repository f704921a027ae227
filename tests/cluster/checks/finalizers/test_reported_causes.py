"""A controller is alive, and the cluster says why it does not let go."""

import json
from datetime import datetime, timezone
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import charts, objects, scenes
from tests.lab.scenes import CLEANUP

MISSING = 'project "retail" does not exist'
FAILING = {"conditions": [{"type": "DeletionError", "status": "True", "message": MISSING}]}


@pytest.fixture
def operator(api):
    return scenes.install_operator(api)


def test_a_failing_condition_is_the_headline(api, kdoctor, operator, with_role):
    widget = scenes.stuck_widget(api, status=FAILING)
    for cli in (kdoctor, with_role()):
        found = cli.json("check", *AT_ONCE)
        finding = found.finding(code="finalizer-controller-running")
        assert (found.code, found.report["complete"]) == (1, True)
        assert MISSING in finding["message"]
    logs = "kubectl logs deployment/acme-operator --all-containers --tail=100 -n ops"
    assert finding["advice"][0]["command"] == logs
    assert kdoctor("check", *AT_ONCE).out.endswith(f"Next: {logs}\n")
    assert kdoctor("why", "widget/a", "-n", "shop", *AT_ONCE).out.endswith(f"Next: {logs}\n")

    assert len(kdoctor.json("fix", "--yes", *HARMLESS, *AT_ONCE).steps("withheld")) == 1
    assert api.finalizers(widget) == [CLEANUP]


def test_a_quote_is_redacted_in_reports_and_in_snapshots(api, kdoctor, operator):
    said = "cannot reach postgres://admin:hunter2@db with correct-horse"
    scenes.stuck_widget(api, spec={"password": "correct-horse"}, status={"lastError": said})
    live = kdoctor.json("check", *AT_ONCE)
    assert kdoctor("snapshot", "saved.json").code == 0
    saved = kdoctor.json("check", "--snapshot", "saved.json", *AT_ONCE)
    for found in (live, saved):
        assert "cannot reach postgres://" in found.finding(severity="error")["message"]
    for text in (live.out, Path("saved.json").read_text()):
        assert "hunter2" not in text and "correct-horse" not in text


def test_a_healthy_cluster_is_not_asked_what_it_reports(api, operator, proxy, proxied):
    scenes.live_widget(api, status=FAILING)
    scenes.stuck_widget(api, "shop/young", status=FAILING)
    assert proxied.json("check").alarms == []
    whole = [each for each in proxy.log if "PartialObject" not in each.headers["accept"]]
    assert [each.path for each in whole if each.path.endswith(("widgets", "events", "pods"))] == []


def test_a_warning_event_shows_a_deliberate_hold(api, kdoctor):
    balancer = objects.service("default/web")
    balancer["metadata"]["finalizers"] = ["service.kubernetes.io/load-balancer-cleanup"]
    balancer = api.create(balancer)
    api.delete(balancer)
    scenes.warn(api, balancer, "Load balancer cannot be deleted: deletion protection is enabled")
    scenes.warn(api, api.create(objects.service("default/other")), "something else failed")

    finding = kdoctor.json("check", *AT_ONCE).finding(severity="error")
    assert "deletion protection is enabled" in finding["message"]
    assert "deliberate" in finding["fix"]["summary"]
    assert "something else" not in json.dumps(finding)


@pytest.mark.parametrize("where", ["annotation", "spec", "owner"])
def test_a_pause_is_named_and_the_printed_command_lifts_it(cluster, api, kdoctor, operator, where):
    mark = {"annotations": {"cluster.x-k8s.io/paused": ""}}
    paused = {"metadata": mark} if where == "annotation" else {"spec": {"paused": True}}
    if where == "owner":
        owner = scenes.live_widget(api, "shop/cluster", finalizers=(), **paused)
        paused = {"owners": [owner]}
    widget = scenes.stuck_widget(api, **paused)

    finding = kdoctor.json("check", *AT_ONCE).finding(severity="error")
    assert ("cluster.x-k8s.io/paused" if where == "annotation" else "spec.paused") in finding[
        "message"
    ]
    charts.type_in(cluster, finding["advice"][0]["command"])
    assert "paused" not in kdoctor.json("check", *AT_ONCE).finding(severity="warning")["message"]
    assert api.finalizers(widget) == [CLEANUP]


def test_a_controller_that_is_scaled_to_zero_is_started_first(cluster, api, kdoctor):
    operator = scenes.install_operator(api, ready=False)
    scenes.stuck_widget(api)
    charts.type_in(cluster, kdoctor("check", *AT_ONCE).out.rpartition("Next: ")[2])
    assert api.get(operator)["spec"]["replicas"] == 1


def test_next_strips_only_what_has_no_controller(api, kdoctor, operator):
    attended = scenes.stuck_widget(api, status=FAILING)
    abandoned = api.create(objects.config_map("shop/old", finalizers=["plain.io/x"]))
    api.delete(abandoned)
    command = kdoctor("check", *AT_ONCE).out.rpartition("Next: ")[2].split()
    plan = kdoctor.json(*command[1:], "--yes").report["steps"]
    assert [step["object"]["name"] for step in plan] == ["old"]
    assert (bool(api.get(attended)), api.get(abandoned)) == (True, None)


def crash(api, workload, message):
    """What the kubelet would report of the workload's pod."""
    meta, template = workload["metadata"], workload["spec"]["template"]
    path = f"{meta['namespace']}/{meta['name']}-5d8f7-x7k2p"
    pod = api.create(objects.pod(path, template["spec"], metadata=template["metadata"]))
    ended = {
        "exitCode": 1,
        "reason": "Error",
        "message": message,
        "finishedAt": f"{datetime.now(timezone.utc):%FT%TZ}",
    }
    container = {"name": "main", "image": "main", "imageID": "", "ready": False, "restartCount": 7}
    container |= {
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": ended},
    }
    api.set_status(pod, phase="Running", containerStatuses=[container])
    api.set_status(workload, replicas=1, readyReplicas=0)


def test_a_crash_is_quoted_without_the_pods_environment(api, kdoctor):
    operator = scenes.install_operator(api)
    crash(
        api,
        charts.with_env(operator, DSN="correct-horse"),
        "starting\nerror: bad login correct-horse\nbye",
    )
    scenes.stuck_widget(api)
    result = kdoctor.json("check", *AT_ONCE)
    finding = result.finding(code="finalizer-controller-down")
    assert '"error: bad login <redacted>"' in finding["message"]
    assert result.causes(finding)[0]["fix"]["command"].startswith(
        "kubectl logs pod/acme-operator-5d8f7-x7k2p -c main --previous"
    )


def test_a_controller_that_crashes_for_a_missing_version(api, kdoctor, operator):
    scenes.stuck_widget(api)
    crash(api, operator, 'unable to start: no matches for kind "Widget" in version "acme.io/v2"')
    found = kdoctor.json("check", *AT_ONCE)
    root = found.finding(code="controller-api-missing", severity="error", name="acme-operator")
    assert "Widget in acme.io/v2" in root["message"]
    assert found.causes(found.finding(code="finalizer-controller-down")) == [root]

    api.patch(
        objects.crd(),
        {"spec": {"versions": objects.crd(versions=("v2", "v1"))["spec"]["versions"]}},
    )
    # Its pod has not started again yet, but the version is no longer blamed.
    assert kdoctor.json("check").finding(check="controllers")["code"] == "controller-crashing"


def test_a_role_alone_is_only_a_warning(api, kdoctor, operator):
    scenes.install_crd(api)
    rule = objects.rule(["acme.io"], ["widgets", "gadgets"], ["list", "watch", "update"])
    api.patch(objects.cluster_role("acme-operator"), {"rules": [rule]})
    assert kdoctor.json("check").alarms == []
    crash(api, operator, "")
    found = kdoctor.json("check")
    assert found.finding(severity="warning")["details"]["apis"] == ["gadgets.acme.io"]
    assert found.code == 0


def test_core_crossplane_does_not_pass_for_a_provider(api, kdoctor):
    scenes.install_crd(api, "Bucket", "s3.aws.upbound.io")
    core = scenes.install_operator(api, "crossplane", ["s3.aws.upbound.io", "pkg.crossplane.io"])
    template = core["spec"]["template"]
    api.create(
        objects.pod("ops/crossplane-5d8f7-x7k2p", template["spec"], metadata=template["metadata"])
    )
    provider = scenes.install_operator(api, "provider-aws-s3-8691ce5b9d4b", ["s3.aws.upbound.io"])
    held = ["finalizer.managedresource.crossplane.io"]
    bucket = api.create(
        objects.widget("default/logs", "Bucket", "s3.aws.upbound.io/v1", finalizers=held)
    )
    api.delete(bucket)
    assert kdoctor.json("check").finding(controller="running")

    api.delete(provider)
    assert (
        kdoctor.json("fix", "--yes", *AT_ONCE).finding(controller="gone")["fix"]["safety"]
        == "risky"
    )
    assert api.finalizers(bucket) == held


def test_a_short_name_that_is_the_crds_own_singular(cluster, api, kdoctor):
    crd = scenes.install_crd(api)
    api.patch(crd, {"spec": {"names": {"shortNames": ["wg", "widget"]}}})
    scenes.await_condition(api, crd, "NamesAccepted", "False")
    fix = kdoctor.json("check").finding(code="crd-names-conflict")["fix"]
    assert fix["summary"] == "Drop the short name widget"
    charts.type_in(cluster, fix["command"])
    scenes.await_condition(api, crd, "NamesAccepted", "True")
    assert api.get(crd)["status"]["acceptedNames"]["shortNames"] == ["wg"]
