"""`check --offline`, on a machine with no kubeconfig."""

from pathlib import Path

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml

SIZED = objects.crd(schema=objects.schema(size={"type": "integer"}))
SETTINGS = objects.config_map("settings")
COMPARING = ("check", "--offline", "-f", "new/", "--replaces", "./old/")


def write(folder, *manifests, template=None):
    source = f"# Source: acme/{template}\n" if template else ""
    Path(folder).mkdir()
    Path(folder, "all.yaml").write_text(
        "".join(f"---\n{source}{as_yaml(each)}" for each in manifests)
    )


def test_a_harmless_change_passes_and_says_what_was_not_tested(offline):
    write("old", SIZED)
    write(
        "new", SIZED, SETTINGS, objects.widget("a", spec={"size": 1}), objects.widget("b", "Other")
    )
    found = offline.json(*COMPARING)
    assert (found.code, found.findings(), found.report["checks"]) == (0, [], ["manifests"])
    assert "Not tested: the server's validation" in offline(*COMPARING).text


@pytest.mark.parametrize(
    ("template", "flags", "severities"),
    [
        ("templates/all.yaml", (), ["error"]),
        ("crds/all.yaml", (), []),
        (None, (), ["error"]),
        (None, ("--applier", "flux"), ["error"]),
        (None, ("--applier", "kubectl"), []),
    ],
)
def test_a_crd_is_dropped(offline, template, flags, severities):
    write("old", SIZED, template=template)
    write("new", SETTINGS, template=template and "templates/all.yaml")
    assert [each["severity"] for each in offline.json(*COMPARING, *flags).alarms] == severities


def test_what_shows_without_a_server(offline):
    write("old", objects.crd(versions=("v1", "v2")))
    cron_job = objects.manifest("batch/v1beta1", "CronJob", "old")
    narrower = objects.crd(versions=("v2",), schema=objects.schema(size={"type": "integer"}))
    write(
        "new",
        narrower,
        cron_job,
        objects.widget("a", api_version="acme.io/v2", spec={"sise": 1}),
        template="templates/a.yaml",
    )
    found = offline.json(*COMPARING, "--target-version", "1.30")
    assert {(each["code"], each["severity"]) for each in found.alarms} == {
        ("manifest-crd-narrows", "warning"),
        ("manifest-version-unserved", "warning"),
        ("manifest-rejected", "error"),
        ("removed-api-in-manifest", "error"),
    }
    assert "At acme/templates/a.yaml (new/all.yaml:3)" in offline(*COMPARING).text
    assert '"uri": "acme/templates/a.yaml"' in offline(*COMPARING, "-o", "sarif").out


@pytest.mark.parametrize(
    "broken",
    [{"type": "text"}, {"type": "string", "pattern": "("}, {"properties": []}, {"minLength": -1}],
)
def test_a_broken_schema_gives_no_traceback(offline, broken):
    write("old", SIZED)
    write(
        "new",
        objects.crd(schema=objects.schema(size=broken)),
        objects.widget("a", spec={"size": "x"}),
    )
    assert offline(*COMPARING).code in (0, 1)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--offline", "give some with -f"),
        ("--applier helm", "give some with -f"),
        ("--offline -f new --replaces acme", "needs a path"),
        ("--offline -f new --uninstall acme", "need a cluster"),
        ("--offline -f new finalizers", "needs a cluster"),
        ("--offline -f new --wait 1m", "cannot be used with"),
        ("--offline -f new --replaces ./nowhere", "cannot read"),
        ("-f - --replaces -", "standard input"),
    ],
)
def test_bad_usage(offline, words, said):
    write("new", SETTINGS)
    refused = offline("check", *words.split())
    assert (refused.code, said in refused.text) == (2, True)
