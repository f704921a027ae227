"""The garbage collector, when it does not finish."""

from contextlib import ExitStack

import pytest

from tests.conftest import AT_ONCE, Cli
from tests.lab import charts, objects, scenes
from tests.lab.control_plane import ControlPlane
from tests.lab.waiting import until

HELD = ["kubernetes.io/held-for-a-test"]


@pytest.fixture
def stopped_collector(cluster):
    cluster.stop_controllers()
    yield
    cluster.start_controllers()


def test_an_operator_that_recreates_the_children(cluster, api, kdoctor):
    owner = api.create(objects.config_map("default/app"))
    api.create(objects.config_map("default/first", owners=[owner], finalizers=HELD))
    api.delete(owner, propagationPolicy="Foreground")
    deleted = api.get(owner)["metadata"]["deletionTimestamp"]

    def recreate():
        child = objects.config_map("default/x", owners=[owner], finalizers=HELD)
        child["metadata"] |= {"name": "", "generateName": "again-"}
        return api.create(child, manager="acme-operator")["metadata"]["creationTimestamp"] > deleted

    until(recreate)
    found = kdoctor.json("check", *AT_ONCE)
    finding = found.finding(name="app", severity="error")
    assert "acme-operator has created ConfigMap default/again-" in finding["message"]
    charts.type_in(cluster, finding["fix"]["command"])
    api.wait_gone(owner)


def test_no_dependent_is_left(cluster, api, kdoctor, stopped_collector):
    owner = api.create(objects.config_map("default/app"))
    api.delete(owner, propagationPolicy="Foreground")
    hidden = kdoctor.json("check", *AT_ONCE, "--exclude", "pods").finding(name="app")
    assert "pods could not be read" in hidden["message"] and "patch" not in str(hidden["fix"])

    finding = kdoctor.json("fix", "--yes", *AT_ONCE).finding(name="app")
    assert "no dependent is left" in finding["message"] and api.get(owner)
    charts.type_in(cluster, finding["fix"]["command"])
    assert api.get(owner) is None


def test_ownerless_dependents_show_a_stalled_collector(cluster, api, kdoctor):
    owner = api.create(objects.config_map("default/app"))
    child = api.create(objects.config_map("default/child", owners=[owner]))
    with ExitStack() as restart:
        cluster.stop_controllers()
        restart.callback(cluster.start_controllers)
        assert kdoctor.json("check").alarms == []
        api.delete(owner)
        assert kdoctor.json("check").finding(
            code="dependent-ownerless", severity="warning", name="child"
        )
    api.wait_gone(child)
    assert kdoctor.json("check").alarms == []


@pytest.mark.cluster
def test_a_dead_converter_stalls_the_collector_of_1_29(offline, tmp_path):
    with ControlPlane(tmp_path, "1.29") as old:
        api, kdoctor = old.api, Cli(offline.environment | {"KUBECONFIG": str(old.kubeconfig)})
        crd = scenes.install_crd(api)
        scenes.live_widget(api, finalizers=())
        versions = objects.crd(versions=("v1", "v2"))["spec"]["versions"]
        dead = objects.conversion(objects.client_config("ops/gone"))
        api.patch(crd, {"spec": {"versions": versions, "conversion": dead}})
        owners = [api.create(objects.config_map(f"default/{name}")) for name in ("gone", "waiting")]
        children = [
            api.create(objects.config_map(f"default/c{n}", owners=[each]))
            for n, each in enumerate(owners)
        ]
        until(
            lambda: old.run("kubectl", "get", "widgets.v2.acme.io", "-A", check=False).stderr.count(
                "conversion"
            )
        )
        old.stop_controllers()
        old.start_controllers()
        api.delete(owners[0])
        api.delete(owners[1], propagationPolicy="Foreground")

        found = kdoctor.json("check", *AT_ONCE)
        root = found.finding(code="conversion-webhook-dead")
        assert found.causes(found.finding(code="dependent-ownerless")) == [root]
        assert found.causes(found.finding(code="dependent-not-deleted")) == [root]
        said = kdoctor("why", "cm/waiting", *AT_ONCE).text
        assert "conversion webhook" in said and "Ruled out" not in said
        assert all(map(api.get, children))

        api.patch(crd, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
        api.wait_gone(*children, owners[1])
