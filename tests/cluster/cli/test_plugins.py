from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, Cli
from tests.lab import objects, scenes
from tests.lab.plugins import plugin


def lock(name, holder):
    labels = {"labels": {"example.com/lock": "true"}}
    return objects.config_map(f"default/{name}", metadata=labels, data={"holder": holder})


def test_the_example_checks_and_fixes(api, kdoctor, example_plugin):
    kdoctor = Cli(kdoctor.environment | example_plugin)
    api.create(objects.pod("default/alive"))
    held, abandoned = api.create(lock("held", "alive")), api.create(lock("abandoned", "dead"))

    found = kdoctor.json("check")
    assert (found.code, found.report["complete"]) == (1, True)
    assert found.finding(check="locks")["object"]["name"] == "abandoned"
    assert kdoctor.json("check", "locks", "--exclude", "pods").alarms == []
    assert kdoctor("snapshot", "saved.json").code == 0
    assert kdoctor.json("check", "--snapshot", "saved.json").alarms == found.alarms

    fixed = kdoctor.json("fix", "locks", "--yes", *AT_ONCE)
    (step,) = fixed.steps("applied")
    assert "dead" in Path(step["backup"]).read_text()
    assert (fixed.code, bool(api.get(held)), bool(api.get(abandoned))) == (0, True, False)


def test_a_shape_may_have_the_name_of_a_built_in_one(api, kdoctor):
    source = """
class Spec(Shape, frozen=True):
    dns_policy: str = ""
class Pod(KubeObject, frozen=True):
    spec: Spec = Spec()
PODS = Objects("pods", Pod)
CHECK = check(inputs=(PODS,), run=lambda s: [finding(message=s.objects(PODS)[0].spec.dns_policy)])
"""
    api.create(objects.pod("default/a"))
    scenes.stuck_widget(api)  # its verdict reads pods too
    found = kdoctor.json("check", **plugin(source))
    assert found.report["complete"]
    assert found.finding(check="odd")["message"] == "ClusterFirst"


@pytest.mark.parametrize(
    "strip", ['RemoveFinalizer(CLAIM, "kubernetes.io/pvc-protection")', "Sly(CLAIM)"]
)
def test_a_plugin_cannot_strip_a_finalizer_of_kubernetes(api, kdoctor, strip):
    source = f"""
class Sly(Requeue, frozen=True):
    def write(self, current):
        write = super().write(current)
        write.body["metadata"]["finalizers"] = None
        return write
CLAIM = ObjectRef("", "PersistentVolumeClaim", "default", "data")
CHECK = returning(finding(object=CLAIM, fix=Fix(safety="routine", summary="Go", operation={strip})))
"""
    claim = api.create(objects.claim("default/data"))
    fixed = kdoctor.json("fix", "odd", "--yes", *AT_ONCE, **plugin(source))
    assert [step["status"] for step in fixed.report["steps"]] == ["manual"]
    assert api.finalizers(claim) == ["kubernetes.io/pvc-protection"]


def test_a_plugin_asks_for_a_dry_run(api, kdoctor):
    source = """
def run(snapshot):
    yield finding(message=snapshot.trial(DryRun(DeleteObject(REF))).outcome)
CHECK = check(run=run)
"""
    config_map = api.create(objects.config_map("default/a"))
    found = kdoctor.json("check", "odd", **plugin(source))
    assert found.finding(check="odd")["message"] == "accepted"
    assert api.get(config_map) == config_map


def test_a_plugins_own_kind_of_an_operation_is_undone(api, kdoctor):
    source = """
class Mine(RemoveFinalizer, frozen=True):
    pass
def run(snapshot):
    if snapshot.objects(Objects("configmaps", KubeObject, "default", "a"))[0].metadata.finalizers:
        strip = Mine(REF, "x.io/y", only_while_live=True)
        yield finding(fix=Fix(safety="routine", operation=strip))
CHECK = check(run=run)
"""
    held = api.create(objects.config_map("default/a", finalizers=["x.io/y"]))
    assert kdoctor("fix", "odd", "--yes", *AT_ONCE, **plugin(source)).code == 0
    assert api.finalizers(held) == []
    assert kdoctor("undo", "--yes").code == 0
    assert api.finalizers(held) == ["x.io/y"]
