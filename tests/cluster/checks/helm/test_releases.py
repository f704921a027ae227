import subprocess
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab.operator_pods import container
from tests.lab.waiting import until

SETTINGS = objects.config_map("settings")


def records(api, driver="secret"):
    listed = api.request("GET", f"/api/v1/namespaces/ops/{driver}s?labelSelector=owner%3Dhelm")
    return [item["metadata"]["labels"]["status"] for item in listed["items"]]


def interrupt(cluster, status, *words, driver="secret"):
    """Kill Helm while it waits for a hook, which no kubelet will ever run."""
    command = [cluster.bin / "helm", *words, "-n", "ops"]
    with subprocess.Popen(command, env=cluster.environment | {"HELM_DRIVER": driver}) as helm:
        try:
            until(lambda: status in records(cluster.api, driver), status)
        finally:
            helm.kill()


def hanging_chart(event):
    return charts.chart(SETTINGS, charts.job("hang", metadata=charts.hook(event)))


@pytest.mark.core
@pytest.mark.parametrize("driver", ["secret", "configmap"])
def test_the_suggested_rollback_unsticks_a_release(cluster, api, kdoctor, driver):
    scenes.ensure_namespace(api, "ops")
    upgrade = f"HELM_DRIVER={driver} helm upgrade --install acme {charts.chart(SETTINGS)} -n ops"
    charts.type_in(cluster, upgrade)
    hanging = hanging_chart("pre-upgrade")
    interrupt(cluster, "pending-upgrade", "upgrade", "acme", hanging, driver=driver)

    young = kdoctor.json("check", "helm")
    assert (young.code, young.finding(status="pending-upgrade")["severity"]) == (0, "info")
    stuck = kdoctor.json("check", "helm", *AT_ONCE).finding(severity="error", release="ops/acme")
    assert stuck["fix"]["command"].endswith("helm rollback acme 1 -n ops")
    assert kdoctor("fix", "helm", "--yes", *AT_ONCE).code == 1
    assert records(api, driver) == ["deployed", "pending-upgrade"]

    charts.type_in(cluster, stuck["fix"]["command"])
    assert kdoctor.json("check", "helm", *AT_ONCE).report["findings"] == []
    charts.type_in(cluster, upgrade)
    assert records(api, driver)[-1] == "deployed"


def test_an_interrupted_install_is_to_be_uninstalled(cluster, api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    interrupt(cluster, "pending-install", "install", "acme", hanging_chart("pre-install"))

    stuck = kdoctor.json("check", "helm", *AT_ONCE).finding(status="pending-install")
    charts.type_in(cluster, stuck["fix"]["command"])
    assert records(api) == []


def test_an_interrupted_uninstall_is_to_be_finished(cluster, api, kdoctor):
    held = objects.config_map("ops/held", finalizers=[scenes.CLEANUP])
    charts.install(cluster, charts.chart(held))
    interrupt(cluster, "uninstalling", "uninstall", "acme", "--wait")

    stuck = kdoctor.json("check", "helm", *AT_ONCE).finding(status="uninstalling")
    charts.type_in(cluster, stuck["fix"]["command"])
    assert records(api) == []


@pytest.mark.core
def test_missing_crds_are_known_from_the_release(cluster, api, kdoctor):
    templated, shipped, of_subchart = map(objects.crd, ["Widget", "Profile", "Gadget"])
    chart = charts.chart(templated, crds=[shipped])
    charts.chart(SETTINGS, crds=[of_subchart], name="sub", inside=chart)
    charts.install(cluster, chart)
    healthy = kdoctor("check")
    assert (healthy.code, "1 Helm release" in healthy.text) == (0, True)

    api.delete(templated, shipped, of_subchart)
    api.wait_gone(templated, shipped, of_subchart)
    found = kdoctor.json("check")
    cures = {
        each["object"]["name"]: each["fix"]["summary"]
        for each in found.findings(code="release-crd-missing", severity="error")
    }
    assert cures.keys() == {"widgets.acme.io", "profiles.acme.io"}, "Helm stores no subchart"
    assert "helm upgrade" in cures["widgets.acme.io"]
    assert "kubectl apply --server-side -f CHART/crds" in cures["profiles.acme.io"]
    assert kdoctor("check", "requirements", "--require-crd", "gadgets.acme.io").code == 1

    charts.install(cluster, chart)
    assert kdoctor.json("check", "helm").finding()["object"]["name"] == "profiles.acme.io"
    cluster.run("kubectl", "apply", "--server-side", "-f", chart / "crds")
    assert kdoctor("check", "helm").code == 0


def test_a_terminating_crd_comes_with_its_cause(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.crd()))
    widget = scenes.live_widget(api)
    api.delete(objects.crd())
    api.wait_terminating(widget)

    found = kdoctor.json("check", "helm")
    dying = found.finding(code="release-crd-terminating", severity="error")
    assert [cause["code"] for cause in found.causes(dying)] == ["crd-terminating"]


def test_a_release_that_holds_an_api_no_longer_served(cluster, api, kdoctor):
    crd = scenes.install_crd(api, versions=("v1beta1", "v1"))
    old = objects.widget("a", api_version="acme.io/v1beta1")
    api.collection(old)
    charts.install(cluster, charts.chart(old))
    crd["spec"]["versions"][0]["served"] = False
    api.patch(crd, {"spec": crd["spec"]})

    found = kdoctor.json("check", "helm").finding(code="release-api-not-served")
    assert found["details"] == {"release": "ops/acme", "apiVersion": "acme.io/v1beta1"}
    until(lambda: not api.find("/apis/acme.io/v1beta1"), "the version to go")
    upgrade = ("helm", "upgrade", "acme", charts.chart(objects.widget("a")), "-n", "ops")
    assert cluster.run(*upgrade, check=False).returncode != 0


def test_only_revisions_that_matter_are_decoded(cluster, api, kdoctor):
    for _ in range(2):
        charts.install(cluster, charts.chart(SETTINGS))
    damage = {"stringData": {"release": "nonsense"}}

    api.patch(objects.secret("ops/sh.helm.release.v1.acme.v1"), damage)
    assert kdoctor("check", "helm").code == 0
    api.patch(objects.secret("ops/sh.helm.release.v1.acme.v2"), damage)
    found = kdoctor.json("check", "helm")
    assert (found.code, found.report["unread"][0]["reason"]) == (3, "damaged")


def test_history_kept_after_an_uninstall_is_no_release(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.crd()))
    cluster.run("helm", "uninstall", "acme", "-n", "ops", "--keep-history")

    found = kdoctor("check", "helm", *AT_ONCE)
    assert (found.code, "0 Helm releases" in found.text) == (0, True)
    assert records(api) == ["uninstalled"]


def test_values_reach_neither_report_nor_snapshot(cluster, api, kdoctor, offline):
    value = "{{ .Values.password }}"
    chart = charts.chart(
        objects.crd(),
        objects.secret("login", value),
        objects.config_map("settings", data={"dsn": value}, metadata={"annotations": {"a": value}}),
        charts.with_env(objects.deployment("app"), PASSWORD=value),
    )
    charts.install(cluster, chart, "--set", "password=correct-horse")
    api.delete(objects.crd())
    api.wait_gone(objects.crd())

    assert kdoctor("snapshot", "saved.json").code == 0
    live = kdoctor.json("check", "--uninstall", "acme")
    saved = offline.json("check", "--snapshot", "saved.json")
    assert live.finding(code="release-crd-missing") == saved.finding(code="release-crd-missing")
    everything = live.text + saved.text + Path("saved.json").read_text()
    for spelling in ("correct-horse", "Y29ycmVjdC1ob3JzZQ", "H4sI", "SDRzSU"):  # last two: gzip
        assert spelling not in everything


def test_a_hook_is_found_in_its_namespace_and_quoted(cluster, api, kubelet, kdoctor):
    scenes.ensure_namespace(api, "ops")
    job = charts.job("default/hang", metadata=charts.hook("pre-install"))
    command = [cluster.bin / "helm", "install", "acme", charts.chart(SETTINGS, job), "-n", "ops"]
    subprocess.run([*command, "--timeout=1s"], env=cluster.environment, capture_output=True)
    assert api.get(job) and records(api) == ["failed"]

    said = kdoctor("check", "helm", *AT_ONCE).text
    assert "Job default/hang" in said and "Job ops/hang" not in said
    for flags, verb in (((), "describe"), (("--exclude", "pods"), "logs")):  # unread is not absent
        (failed,) = kdoctor.json("check", "helm", *AT_ONCE, *flags).alarms
        assert failed["advice"][0]["command"].startswith(f"kubectl {verb} job/hang")

    on_node = {"nodeName": kubelet.name, "restartPolicy": "Never"}
    pod = api.create(objects.pod("default/hang-1", on_node, owners=[api.get(job)]))
    ended = container(pod["spec"]["containers"][0]["name"]) | {"ready": False}
    waiting = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such tag"}}}
    api.set_status(pod, phase="Pending", containerStatuses=[ended | waiting])
    (stuck,) = kdoctor.json("check", "helm", *AT_ONCE).alarms
    assert "its hook Job default/hang" in stuck["message"] and "image" in stuck["message"]

    ended["state"] = {"terminated": {"exitCode": 1}}
    api.set_status(pod, phase="Failed", containerStatuses=[ended])
    kubelet.write(pod, "migrating\nERROR: the table orders is locked")
    assert "the table orders is locked" in kdoctor("check", "helm", *AT_ONCE).text
