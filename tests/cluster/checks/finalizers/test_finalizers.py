import json
import stat
from datetime import datetime, timezone
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

pytestmark = pytest.mark.core


def test_half_removed_operator(api, kdoctor):
    scene = scenes.half_remove_an_operator(api)

    found = kdoctor.json("check", "crds")
    crd = found.finding(code="crd-terminating", severity="error")
    assert "reinstalling now is unsafe" in crd["message"]
    assert [cause["details"]["controller"] for cause in found.causes(crd)] == ["gone"] * 3

    fixed = kdoctor.json("fix", "finalizers", "--yes")
    assert (fixed.code, fixed.report["findings"]) == (0, [])
    assert not api.get(scene.crd)
    for step in fixed.steps("applied"):
        backup = Path(step["backup"])
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600
        assert json.loads(backup.read_text())["metadata"]["finalizers"]
    assert len(fixed.steps("applied")) == 3


def test_one_run_clears_eight_crds(api, kdoctor):
    crds = [scenes.install_crd(api, f"Kind{letter}") for letter in "abcdefgh"]
    for crd in crds:
        api.create(objects.widget("default/a", crd["spec"]["names"]["kind"], finalizers=[CLEANUP]))
    api.delete(*crds)

    assert len(kdoctor.json("check").findings(code="crd-terminating", severity="error")) == 8
    assert kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert not any(map(api.get, crds))


def test_live_objects_of_a_removed_operator(api, kdoctor):
    widget = scenes.live_widget(api)
    api.delete(scenes.install_operator(api))

    found = kdoctor.json("check")
    assert found.code == 0
    assert (
        "RBAC for it is left over"
        in found.finding(severity="warning", controller="gone")["evidence"][1]
    )
    assert kdoctor("check", "--fail-on", "warning").code == 1

    assert kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert api.finalizers(widget) == [CLEANUP]
    assert kdoctor("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE).code == 0
    assert api.finalizers(widget) == []


@pytest.mark.parametrize(
    ("ready", "verdict", "severity"), [(True, "running", "warning"), (False, "down", "error")]
)
def test_slow_controller(api, kdoctor, ready, verdict, severity):
    scenes.install_operator(api, ready=ready)
    widget = scenes.stuck_widget(api)

    young = kdoctor.json("check")
    assert (young.code, young.finding(controller=verdict)["severity"]) == (0, "info")
    kdoctor("fix", "--yes", "--force", "--finalizer", CLEANUP)
    assert api.get(widget), "a deletion that is not yet stuck is never touched"

    overdue = kdoctor.json("check", *AT_ONCE).finding(controller=verdict, severity=severity)
    assert "Deployment ops/acme-operator" in overdue["evidence"][0]
    assert kdoctor.json("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).steps("withheld")
    assert api.get(widget)


@pytest.mark.parametrize("kind", ["custom", "built-in"])
def test_two_finalizers_lose_only_the_abandoned_one(api, kdoctor, kind):
    both = [CLEANUP, "vault.dev/backup"]
    if kind == "custom":
        scenes.install_operator(api, "vault-operator", ["vault.dev", "acme.io"])
        held = scenes.live_widget(api, finalizers=both)
    else:
        scenes.install_operator(api, "keeper", ["vault.dev", ""])
        held = api.create(objects.config_map("default/a", finalizers=both))
    api.delete(held)

    kdoctor("fix", "--yes", "--harmless", ",".join(both), *AT_ONCE)
    assert api.finalizers(held) == ["vault.dev/backup"]


@pytest.mark.parametrize(
    ("finalizer", "verdict"),
    [
        ("finalizer.managedresource.crossplane.io", "gone"),
        ("finalizers.dynamodb.services.k8s.aws/Table", "unknown"),
    ],
)
def test_cloud_resource_needs_force_and_a_selector(api, kdoctor, finalizer, verdict):
    widget = scenes.stuck_widget(api, finalizers=[finalizer])

    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    fix = fixed.finding(controller=verdict)["fix"]
    assert (fixed.code, fix["safety"]) == (1, "risky")
    assert "Without that" in " ".join(fix["notes"])
    assert kdoctor("fix", "--yes", "--force", *AT_ONCE).code == 2
    assert kdoctor("fix", "--yes", "--finalizer", finalizer, *AT_ONCE).code == 1
    assert kdoctor("fix", "--yes", "--force", "--only", "ns/shop", *AT_ONCE).code == 0
    assert api.get(widget)

    assert kdoctor("fix", "--yes", "--force", "--finalizer", finalizer, *AT_ONCE).code == 0
    assert not api.get(widget)


def test_only_resettable_elemental_hosts_are_risky(api, kdoctor):
    finalizers = ["machineinventory.elemental.cattle.io"]
    plain = scenes.stuck_widget(api, "shop/plain", finalizers)
    annotated = {"annotations": {"elemental.cattle.io/resettable": "true"}}
    resettable = scenes.stuck_widget(api, "shop/resettable", finalizers, metadata=annotated)
    assert kdoctor("fix", "--yes", *AT_ONCE).code == 1
    assert (bool(api.get(plain)), bool(api.get(resettable))) == (False, True)


def test_managed_control_plane_is_clean(api, kdoctor):
    api.create(objects.manifest("v1", "Node", "a", finalizers=["karpenter.sh/termination"]))
    service = objects.service("default/web")
    service["metadata"]["finalizers"] = [
        "gke.networking.io/l4-ilb-v2",
        "networking.gke.io/neg-finalizer",
    ]
    api.create(service)
    found = kdoctor.json("check", "--fail-on", "warning")
    assert (found.code, found.report["findings"]) == (0, [])


def test_reinstall_in_progress(api, kdoctor):
    widget = scenes.stuck_widget(api)
    terminal = kdoctor.at_terminal("fix", "--yes", *HARMLESS)
    terminal.expect("Looking again")
    scenes.install_operator(api)
    assert exit_code(terminal) == 0
    assert "Not needed" in terminal.before
    assert api.finalizers(widget) == [CLEANUP]


def test_fix_straight_after_an_uninstall_waits_for_the_lease(api, kdoctor):
    widget = scenes.stuck_widget(api)
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "pod-1", "leaseDurationSeconds": 10, "renewTime": now}
    api.create(
        objects.manifest("coordination.k8s.io/v1", "Lease", "default/1a2b.acme.io", spec=spec)
    )
    fixed = kdoctor("fix", "finalizers", "--yes", "--stuck-after", "1s", *HARMLESS)
    assert fixed.code == 0
    assert not api.get(widget)


def test_volume_in_use_names_the_pod_and_is_never_stripped(api, kdoctor):
    claim = api.create(objects.claim("default/data"))
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    api.create(objects.pod("default/db", {"volumes": volumes, "nodeName": "a"}))
    api.delete(claim)

    protection = "kubernetes.io/pvc-protection"
    fixed = kdoctor.json("fix", "--yes", "--force", "--finalizer", protection, *AT_ONCE)
    finding = fixed.finding(finalizer=protection)
    assert "Pod default/db" in finding["message"]
    assert (fixed.code, finding["fix"]["safety"]) == (1, "manual")
    assert api.finalizers(claim) == [protection]


def test_object_replaced_at_the_prompt_is_untouched(api, kdoctor):
    old = scenes.stuck_widget(api)
    terminal = kdoctor.at_terminal("fix", *HARMLESS, *AT_ONCE)
    terminal.expect_exact("[y/N]")
    api.patch(old, {"metadata": {"finalizers": None}})
    new = scenes.stuck_widget(api)
    terminal.sendline("y")
    assert exit_code(terminal) == 1
    assert api.get(new)["metadata"]["uid"] == new["metadata"]["uid"]
    assert api.finalizers(new) == [CLEANUP]


def test_healthy_cluster_with_a_namespace_just_deleted(api, kdoctor):
    scenes.install_operator(api)
    scenes.live_widget(api, "default/a")
    doomed = scenes.live_widget(api, "shop/b")
    api.delete(objects.namespace("shop"))
    for _ in ("before", "and after the controller gets to it"):
        found = kdoctor.json("check", "--fail-on", "warning")
        assert (found.code, found.alarms) == (0, [])
        assert found.finding(kind="Namespace", severity="info")
        api.wait_terminating(doomed)


def test_thin_rbac_reports_what_it_sees_and_is_never_clean(cluster, api, kdoctor):
    widget = scenes.stuck_widget(api)
    api.create(objects.cluster_role("thin", objects.rule(["acme.io"], ["widgets"])))
    api.create(objects.binding("thin", "limited"))
    limited = ("--kubeconfig", cluster.write_kubeconfig("limited", cluster.tokens["limited"]))
    until(lambda: kdoctor.json("check", *limited).findings(kind="Widget"), "the role")

    found = kdoctor.json("check", *limited, *AT_ONCE)
    assert (found.code, found.report["complete"]) == (1, False)
    assert found.finding(kind="Widget")["details"]["controller"] == "unknown"
    unread = [(each["resource"], each["reason"]) for each in found.report["unread"]]
    assert ("secrets", "forbidden") in unread
    assert len(unread) == len(dict(unread))
    assert kdoctor("fix", "--yes", *limited, *HARMLESS, *AT_ONCE).code == 1
    assert api.get(widget)

    assert kdoctor("check", *limited).code == 3
    assert kdoctor("check", *limited, "--fail-on", "never").code == 3
    assert kdoctor("check", *limited, "--allow-incomplete").code == 0
