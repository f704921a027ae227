import ast
import subprocess
import sys
from pathlib import Path

import pytest

import kdoctor as public
from tests.conftest import ROOT
from tests.lab import objects

EXAMPLE = ROOT / "examples" / "plugin"
SAVED = ("check", "--snapshot", ROOT / "examples" / "incidents.json")
# Leaves the saved cluster with no gap of its own.
COMPLETE = (*SAVED, "--exclude", "*.networking.antrea.io")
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


def test_the_example_uses_the_public_api_alone(example):
    tree = ast.parse((EXAMPLE / "kdoctor_locks.py").read_text())
    (ours,) = [node for node in ast.walk(tree) if "kdoctor" in (getattr(node, "module", "") or "")]
    assert ours.module == "kdoctor"
    assert {each.name for each in ours.names} <= set(public.__all__)
    (metadata,) = Path(example["PYTHONPATH"]).glob("*.dist-info/METADATA")
    assert "Requires-Dist" not in metadata.read_text()


def test_the_example_explains_itself(offline, example):
    assert "Locks whose holder is gone" in offline("explain", **example).out
    assert "lock-abandoned" in offline("explain", "locks", **example).out
    assert "Delete the ConfigMap" in offline("explain", "lock-abandoned", **example).out
    assert offline("explain", "locks").code == 2


FAULTS = {
    "import error": ("import no_such_module", "plugin-failed"),
    "exits on import": ("sys.exit(0)", "plugin-failed"),
    "not a check": ("CHECK = 42", "plugin-failed"),
    "taken name": ("CHECK = check(name='crds')", "plugin-failed"),
    "bad name": ("CHECK = check(name='\\x1b[2J')", "plugin-failed"),
    "bad codes": ("CHECK = check(codes={'a': 'b'})", "plugin-failed"),
    "bad upstream": ("CHECK = check(upstream=None)", "plugin-failed"),
    "bad input": ("CHECK = check(inputs=('pods',))", "plugin-failed"),
    "bad shape": ("CHECK = check(inputs=(Objects('pods', dict),))", "plugin-failed"),
    "crashes": ("CHECK = check(run=lambda _: 1 / 0)", "crashed"),
    "exits": ("CHECK = check(run=lambda _: sys.exit(0))", "crashed"),
    "crashes in examined": ("CHECK = check(examined=lambda _: 1 / 0)", "crashed"),
    "bad read": ("CHECK = check(run=lambda s: s.objects(Objects('a', Shape)))", "crashed"),
    "bad follow-up": ("CHECK = check(follow_up=lambda _: [42])", "crashed"),
    "endless follow-up": (
        "n = itertools.count()\n"
        "CHECK = check(follow_up=lambda _: [Objects('pods', KubeObject, name=str(next(n)))])",
        "crashed",
    ),
    "returns nothing": ("CHECK = check(run=lambda _: None)", "crashed"),
    "returns text": ("CHECK = returning('broken')", "crashed"),
    "bad severity": ("CHECK = returning(finding(severity='fatal'))", "crashed"),
    "bad message": ("CHECK = returning(finding(message=None))", "crashed"),
    "bad evidence": ("CHECK = returning(finding(evidence='one'))", "crashed"),
    "bad details": ("CHECK = returning(finding(details={'a': object()}))", "crashed"),
    "bad blocker": ("CHECK = returning(finding(blocked_by=(REF,)))", "crashed"),
    "bad safety": ("CHECK = returning(finding(fix=Fix(safety='sure', summary='')))", "crashed"),
    "bad gap": ("CHECK = returning(Unread(None, 'why'))", "crashed"),
}


@pytest.mark.parametrize(("source", "reason"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_plugin_is_named_and_the_others_run(offline, source, reason):
    found = offline.json(*COMPLETE, "--fail-on", "never", **plugin(source))
    gaps = [(each["resource"], each["reason"]) for each in found.report["unread"]]
    assert (found.code, gaps) == (3, [("check:odd", reason)])
    assert found.finding(code="crd-terminating")


def test_a_faulty_plugin_can_be_skipped(offline):
    broken = plugin("import no_such_module")
    assert "the plugin odd_plugin:CHECK failed to load" in offline(*COMPLETE, **broken).text
    assert offline.json(*COMPLETE, "--skip", "odd", **broken).report["complete"]


def test_what_a_plugin_prints_stays_out_of_the_report(offline):
    noisy = plugin("print('hello'); CHECK = check(run=lambda _: print('hello') or [finding()])")
    found = offline.json(*COMPLETE, **noisy)
    assert found.finding(check="odd")
    assert (found.report["complete"], found.err.split()) == (True, ["hello", "hello"])


def test_a_faulty_plugin_cannot_silence_a_namesake(offline):
    found = offline.json(*COMPLETE, **plugin("CHECK = check(name='crds')", name="crds"))
    assert found.finding(code="crd-terminating")
    assert not found.report["complete"]
