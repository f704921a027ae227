import ast
from pathlib import Path

import pytest

import kdoctor as public
from tests.conftest import ROOT
from tests.lab.plugins import plugin

EXAMPLE = ROOT / "examples" / "plugin"
SAVED = ("check", "--snapshot", ROOT / "examples" / "incidents.json")
# Leaves the saved cluster with no gap of its own.
COMPLETE = (*SAVED, "--exclude", "*.networking.antrea.io")


def test_the_example_uses_the_public_api_alone(example_plugin):
    tree = ast.parse((EXAMPLE / "kdoctor_locks.py").read_text())
    (ours,) = [node for node in ast.walk(tree) if "kdoctor" in (getattr(node, "module", "") or "")]
    assert ours.module == "kdoctor"
    assert {each.name for each in ours.names} <= set(public.__all__)
    (metadata,) = Path(example_plugin["PYTHONPATH"]).glob("*.dist-info/METADATA")
    assert "Requires-Dist" not in metadata.read_text()


def test_the_example_explains_itself(offline, example_plugin):
    assert "Locks whose holder is gone" in offline("explain", **example_plugin).out
    assert "lock-abandoned" in offline("explain", "locks", **example_plugin).out
    assert "Delete the ConfigMap" in offline("explain", "lock-abandoned", **example_plugin).out
    assert offline("explain", "locks").code == 2


FAULTS = {
    "import error": ("import no_such_module", "plugin-failed"),
    "exits on import": ("sys.exit(0)", "plugin-failed"),
    "not a check": ("CHECK = 42", "plugin-failed"),
    "taken name": ("CHECK = check(name='crds')", "plugin-failed"),
    "bad name": ("CHECK = check(name='\\x1b[2J')", "plugin-failed"),
    "bad codes": ("CHECK = check(codes={'a': 'b'})", "plugin-failed"),
    "bad upstream": ("CHECK = check(upstream=None)", "plugin-failed"),
    "mistyped code": ("CHECK = check(shown_by_why=['nope'])", "plugin-failed"),
    "bad input": ("CHECK = check(inputs=('pods',))", "plugin-failed"),
    "bad shape": ("CHECK = check(inputs=(Objects('pods', dict),))", "plugin-failed"),
    "crashes": ("CHECK = check(run=lambda _: 1 / 0)", "crashed"),
    "exits": ("CHECK = check(run=lambda _: sys.exit(0))", "crashed"),
    "crashes in examined": ("CHECK = check(examined=lambda _: 1 / 0)", "crashed"),
    "bad read": ("CHECK = check(run=lambda s: s.objects(Objects('a', Shape)))", "crashed"),
    "bad need": ("CHECK = check(run=lambda s: s.need(42))", "crashed"),
    "endless reads": (
        "n = itertools.count()\n"
        "CHECK = check(run=lambda s: s.need(Objects('pods', KubeObject, name=str(next(n)))))",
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
    "bad nudge": ("CHECK = returning(finding(nudge='hurry'))", "crashed"),
    "bad dry run": ("CHECK = check(run=lambda s: [s.trial(DryRun(Requeue(4)))])", "crashed"),
    "bad probe": ("CHECK = check(inputs=(Probe(4),))", "plugin-failed"),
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


def test_a_plugin_cannot_take_an_unanswered_read_for_an_empty_one(offline):
    source = """
def run(snapshot):
    try:
        names = [each.name for each in snapshot.objects(Objects("namespaces", KubeObject))]
    except Exception:
        names = []
    yield finding(details={"names": names})
    yield Untested(REF, "closed", "It was not tried.")
CHECK = check(run=run)
"""
    found = offline.json(*COMPLETE, "odd", **plugin(source))
    assert "staging" in found.finding(check="odd")["details"]["names"]
    assert [each["reason"] for each in found.report["untested"]] == ["closed"]


def test_a_plugin_reads_the_change(offline):
    source = "CHECK = check(run=lambda s: [finding(details={'to': s.options.change.target_minor})])"
    found = offline.json(*COMPLETE, "odd", "--target-version", "1.35", **plugin(source))
    assert found.finding(check="odd")["details"] == {"to": 35}


OUTDATED = {
    "follow_up": "CHECK = check(follow_up=lambda _: ())",
    "manifests": "CHECK = check(run=lambda s: s.options.manifests)",
    "caused_by": "CHECK = check(run=lambda _: [finding(caused_by=())])",
}


@pytest.mark.parametrize(("name", "source"), OUTDATED.items(), ids=OUTDATED)
def test_an_outdated_plugin_fails_alone_and_is_told_what_to_change(offline, name, source):
    found = offline.json(*COMPLETE, "--fail-on", "never", **plugin(source))
    (gap,) = found.report["unread"]
    assert (found.code, gap["resource"]) == (3, "check:odd")
    assert all(part in gap["message"] for part in (name, "odd_plugin.py, line", "upgrade steps"))
    assert found.finding(code="crd-terminating")
