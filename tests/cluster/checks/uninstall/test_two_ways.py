"""Each way of an uninstall is followed, beside an operator that really cleans up."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.cluster.checks.uninstall.test_uninstall import UNINSTALL, install_operator
from tests.conftest import ROOT
from tests.lab import charts, objects, order, scenes
from tests.lab.api import MERGE
from tests.lab.waiting import until

DROPS = "database.k8s.mariadb.com/finalizer"
CONTROLLER = objects.deployment("ops/acme-operator")
SNAPSHOTS = "snapshot.storage.k8s.io"


@pytest.fixture
def start_operator(cluster, api):
    """Runs until its Deployment goes. Its pod goes after the process, as under a kubelet."""
    databases, over = Path("databases").absolute(), threading.Event()
    databases.mkdir()

    def kubelet(process, pod):
        while api.get(CONTROLLER) and not over.wait(0.5):
            pass
        process.kill()
        process.wait()
        if not over.is_set() and api.get(pod):
            api.delete(pod)

    def start(widgets, finalizer=DROPS):
        script = ROOT / "tests" / "lab" / "cleaning_operator.py"
        settings = {"DATABASES": databases, "FINALIZER": finalizer}
        labels = CONTROLLER["spec"]["template"]["metadata"]
        pod = api.create(objects.pod("ops/acme-operator-1", metadata=labels))
        process = subprocess.Popen(
            [sys.executable, "-m", "kopf", "run", "--standalone", "-A", "--quiet", script],
            env=cluster.environment | settings,
        )
        thread = threading.Thread(target=kubelet, args=(process, pod))
        thread.start()
        cluster.cleanup.callback(thread.join)
        cluster.cleanup.callback(over.set)
        handled = "kopf.zalando.org/last-handled-configuration"
        until(lambda: all(handled in json.dumps(api.get(each)) for each in widgets), "kopf")
        return lambda: {each.name for each in databases.iterdir()}

    return start


def stateful_set(path, when_deleted="Retain", **more):
    made = objects.deployment(path, kind="StatefulSet")
    made["spec"]["volumeClaimTemplates"] = [objects.claim("data")]
    made["spec"]["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": when_deleted}
    return objects.manifest("apps/v1", "StatefulSet", path, spec=made["spec"], **more)


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def is_live(api, obj):
    live = api.get(obj)
    return live is not None and "deletionTimestamp" not in live["metadata"]


def releases(cluster):
    return cluster.run("helm", "list", "-A", "-q").stdout.split()


@pytest.mark.parametrize("way", [order.keeping, order.removing])
def test_a_release_that_holds_everything(cluster, api, kdoctor, start_operator, way):
    """Its CRD, a namespace, a claim, a password, and a Widget that owns a StatefulSet."""
    held = [objects.crd(), objects.namespace("shop"), objects.claim("ops/state")]
    held.append(objects.secret("ops/password"))
    install_operator(cluster, *held)
    widgets = [objects.widget("ops/own", spec={})]
    install_operator(cluster, *held, *widgets)
    widgets += [api.create(objects.widget(f"shop/{name}", spec={})) for name in "abcdefg"]
    server = api.create(stateful_set("shop/db", owners=[widgets[1]]))
    scenes.await_collector(cluster, widgets[1])
    databases = start_operator(widgets)

    found = kdoctor.json(*UNINSTALL)
    said = order.line_before(found, "widget.acme.io/a ")
    assert "DROP DATABASE" in said and "StatefulSet shop/db" in said
    order.follow(cluster, way(found))

    assert (api.get(CONTROLLER), releases(cluster)) == (None, [])
    if way is order.keeping:
        assert databases() == {"own", *"abcdefg"}
        assert all(is_live(api, each) for each in (*held, *widgets, server))
        assert not any(map(api.finalizers, widgets))
    else:
        api.wait_gone(*held, server)
        assert databases() == set()
    assert kdoctor.json("check").alarms == []


@pytest.mark.parametrize("guarded", ["configmaps", "widgets"])
def test_a_controller_that_writes_its_own_webhook(cluster, api, kdoctor, start_operator, guarded):
    """Nothing answers the webhook, so it refuses any step that comes too early."""
    settings = objects.config_map("ops/settings")
    install_operator(cluster, objects.service("hook"), settings, crds=[objects.crd()])
    widget = scenes.live_widget(api, finalizers=(), spec={})
    hook = objects.webhook(
        "a.acme.io",
        objects.client_config("ops/hook"),
        ["", "acme.io"],
        [guarded],
        ["UPDATE", "DELETE"],
    )
    configuration = objects.webhook_configuration("acme", hook)
    databases = start_operator([widget], scenes.CLEANUP)
    Path("new.json").write_text(json.dumps(configuration))
    Path("new.json").rename("webhooks.json")
    until(lambda: scenes.refusal(api, widget) or scenes.refusal(api, settings), "the webhook")

    found = kdoctor.json(*UNINSTALL)
    assert "does not know" in order.line_before(found, "widget.acme.io/a ")
    order.follow(cluster, order.keeping(found))
    assert (databases(), api.finalizers(widget), releases(cluster)) == ({"a"}, [], [])
    assert not any(map(api.get, (configuration, settings, CONTROLLER)))


def test_a_namespace_that_holds_the_operator_and_its_objects(cluster, api, kdoctor, start_operator):
    scenes.install_operator(api)
    inside, outside = (scenes.live_widget(api, each, (), spec={}) for each in ("ops/a", "shop/b"))
    databases = start_operator([inside, outside])

    order.follow(cluster, order.keeping(kdoctor.json("why", "ns/ops")))
    assert not api.get(objects.namespace("ops"))
    assert (databases(), api.finalizers(outside)) == ({"a", "b"}, [])


def test_no_numbered_command_takes_a_claim_with_its_namespace(api, kdoctor):
    scenes.install_operator(api)
    scenes.live_widget(api)
    api.create(objects.claim("ops/data"))
    found = kdoctor.json("why", "ns/ops")
    assert order.keeping(found) == []
    assert "PersistentVolumeClaim ops/data" in order.line_before(found, "namespace/ops")


def test_an_application_whose_database_another_operator_drops(cluster, api, kdoctor):
    scenes.install_operator(api)
    scenes.install_crd(api)
    database, web = objects.widget("ops/db", finalizers=[DROPS]), objects.deployment("ops/web")
    charts.install(cluster, charts.chart(database, web))

    found = kdoctor.json(*UNINSTALL)
    assert "DROP DATABASE" in found.finding(severity="error")["message"]
    assert "DROP DATABASE" in order.line_before(found, "helm uninstall")
    order.follow(cluster, order.keeping(found))
    assert (is_live(api, database), api.finalizers(database), api.get(web)) == (True, [DROPS], None)


def test_other_finalizers_and_the_dependents_of_a_begun_deletion_stay(cluster, api, kdoctor):
    install_operator(cluster, crds=[objects.crd()])
    shared = scenes.live_widget(api, finalizers=["kubernetes.io/other", scenes.CLEANUP])
    ending = scenes.stuck_widget(api, "shop/ending")
    claim = api.create(objects.claim("shop/data", owners=[ending]))
    scenes.await_collector(cluster, ending)

    order.follow(cluster, order.keeping(kdoctor.json(*UNINSTALL)))
    api.wait_gone(ending)
    assert api.finalizers(shared) == ["kubernetes.io/other"]
    assert is_live(api, claim) and "ownerReferences" not in api.get(claim)["metadata"]


def test_a_host_is_wiped_only_if_it_is_resettable(cluster, api, kdoctor):
    install_operator(cluster, crds=[objects.crd()])
    host = scenes.live_widget(api, finalizers=["machineinventory.elemental.cattle.io"])
    found = kdoctor.json(*UNINSTALL)
    assert order.removing(found) == [] and "wipe" not in found.out

    api.patch(host, {"metadata": {"annotations": {"elemental.cattle.io/resettable": "true"}}})
    assert "wipe" in order.line_before(kdoctor.json(*UNINSTALL), "widget.acme.io/a ")


@pytest.mark.parametrize(
    "parts", [("brain", objects.crd()), ("acme-operator",)], ids=["crd", "name"]
)
def test_a_controller_that_no_role_points_at(cluster, api, kdoctor, parts):
    charts.install(cluster, charts.chart(objects.deployment(parts[0]), *parts[1:]))
    widget = scenes.live_widget(api, finalizers=())
    api.request(
        "PATCH",
        f"{api.path(widget)}?fieldManager=kopf",
        {"metadata": {"finalizers": [scenes.CLEANUP]}},
        MERGE,
    )
    order.follow(cluster, order.keeping(kdoctor.json(*UNINSTALL)))
    assert (is_live(api, widget), api.finalizers(widget), releases(cluster)) == (True, [], [])


def test_the_way_that_keeps_runs_no_hook(cluster, api, kdoctor):
    sign = objects.config_map("ops/hook-ran", metadata=charts.hook("post-delete"))
    charts.install(cluster, charts.chart(objects.deployment("web"), sign))
    found = kdoctor.json(*UNINSTALL)
    assert "hook-ran" in order.line_before(found, "helm uninstall")
    order.follow(cluster, order.keeping(found))
    assert (releases(cluster), api.get(sign)) == ([], None)


def test_objects_stay_readable_without_their_conversion_webhook(cluster, api, kdoctor):
    install_operator(cluster, objects.service("hook"))
    crd = scenes.install_crd(api, versions=("v2", "v1"))
    widget = scenes.live_widget(api, spec={"size": 1})
    api.patch(crd, {"spec": {"conversion": objects.conversion(objects.client_config("ops/hook"))}})

    order.follow(cluster, order.keeping(kdoctor.json(*UNINSTALL)))
    assert (api.get(widget)["spec"], api.finalizers(widget)) == ({"size": 1}, [])


def test_data_is_followed_through_owners_to_its_users(cluster, api, kdoctor):
    scenes.install_crd(api)
    for kind, scope in {"VolumeSnapshot": "Namespaced", "VolumeSnapshotContent": "Cluster"}.items():
        crd = objects.crd(kind, SNAPSHOTS, scope=scope)
        crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
        scenes.await_condition(api, api.create(crd), "Established", "True")
    own = objects.widget("ops/own")
    policies = {"nightly": "Delete", "weekly": "Retain"}
    taken = [objects.widget(f"ops/{n}", "VolumeSnapshot", f"{SNAPSHOTS}/v1") for n in policies]
    charts.install(cluster, charts.chart(own, *taken, stateful_set("ops/cache")))
    for name, policy in policies.items():
        spec = {"deletionPolicy": policy, "volumeSnapshotRef": {"namespace": "ops", "name": name}}
        api.create(
            objects.widget(f"of-{name}", "VolumeSnapshotContent", f"{SNAPSHOTS}/v1", spec=spec)
        )
    made = [
        api.create(stateful_set("ops/db", "Delete", owners=[api.get(own)])),
        api.create(objects.secret("ops/login", owners=[api.get(own)])),
        *(api.create(objects.claim(f"ops/data-{name}-0")) for name in ("db", "cache")),
    ]
    login = {"name": "login", "secret": {"secretName": "login"}}
    api.create(objects.deployment("ops/reports", volumes=[*mounting("data-db-0"), login]))

    found = kdoctor.json(*UNINSTALL)
    lost = {f["object"]["name"]: f for f in found.findings(code="uninstall-destroys-data")}
    assert {name: each["severity"] for name, each in lost.items()} == {
        **dict.fromkeys(("db", "data-db-0", "login"), "warning"),
        "nightly": "error",
        "weekly": "info",
    }
    for name in ("data-db-0", "login"):
        assert "Deployment ops/reports (which stays)" in lost[name]["message"]
    assert "ops/data-cache-0" in found.finding(code="uninstall-order")["evidence"][0]
    order.follow(cluster, order.keeping(found))
    assert all(is_live(api, each) for each in (own, *taken, *made))
    assert not api.get(stateful_set("ops/cache"))


def test_a_webhook_at_a_url_is_matched_to_its_writer(cluster, api, kdoctor):
    may_register = objects.rule(["admissionregistration.k8s.io"], verbs=["create"])
    rights = (
        objects.cluster_role("hooks", may_register),
        objects.binding("hooks", "ops/acme-operator"),
    )
    install_operator(cluster, *rights)
    hook = objects.webhook("a.acme.io", {"url": "https://127.0.0.1:1/"})
    ours, theirs = (
        api.create(objects.webhook_configuration(name, hook), manager=name)
        for name in ("acme-operator", "policy-engine")
    )
    found = kdoctor.json(*UNINSTALL)
    assert found.finding(code="uninstall-leaves-registration")["object"]["name"] == "acme-operator"
    order.follow(cluster, order.keeping(found))
    assert (api.get(ours), api.get(theirs)) == (None, theirs)
