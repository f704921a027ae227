import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, ROOT, Cli
from tests.lab import objects, scenes

EXAMPLE = ROOT / "examples" / "plugin"
PRELUDE = """\
import itertools, sys
from kdoctor import *
REF = ObjectRef("", "ConfigMap", "default", "a")
def check(**given):
    return Check(**{"name": "odd", "summary": "Odd.", "codes": {}, "run": lambda _: [], **given})
def finding(**given):
    return Finding(**{"code": "odd", "severity": "info", "object": REF, "message": "Odd.", **given})
def returning(result):
    return check(run=lambda _: [result])
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The environment in which the example is installed. With no index, it can need nothing."""
    target = tmp_path_factory.mktemp("plugin")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, EXAMPLE], check=True)
    return {"PYTHONPATH": str(target)}


def plugin(source, name="odd"):
    """The environment in which a plugin with this source is installed."""
    record = Path("site/odd-1.dist-info")
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: odd\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[kdoctor.checks]\n{name} = odd_plugin:CHECK\n")
    Path("site/odd_plugin.py").write_text(PRELUDE + source)
    return {"PYTHONPATH": str(Path("site").absolute())}


def lock(name, holder):
    labels = {"labels": {"example.com/lock": "true"}}
    return objects.config_map(f"default/{name}", metadata=labels, data={"holder": holder})


def test_the_example_checks_and_fixes(api, kdoctor, example):
    kdoctor = Cli(kdoctor.environment | example)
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


def test_a_plugin_cannot_strip_a_finalizer_of_kubernetes(api, kdoctor):
    source = """
CLAIM = ObjectRef("", "PersistentVolumeClaim", "default", "data")
STRIP = RemoveFinalizer(CLAIM, "kubernetes.io/pvc-protection")
CHECK = returning(finding(object=CLAIM, fix=Fix(safety="routine", summary="Go", operation=STRIP)))
"""
    api.create(objects.claim("default/data"))
    fixed = kdoctor.json("fix", "odd", "--yes", *AT_ONCE, **plugin(source))
    assert [step["status"] for step in fixed.report["steps"]] == ["manual"]
