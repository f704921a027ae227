"""The keys of every format that a program reads."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.compat.frozen import RELEASED, SAVED, key_types, lost, make_routine, released
from tests.conftest import AT_ONCE, ROOT
from tests.lab import objects, scenes

KEYS = released("report-keys")
# Between them, these fill every list of a report.
FULL = (*SAVED, "--config", RELEASED / "configuration.yaml", "--fail-on", "error")
FULL += ("-f", "manifests.yaml", "--target-version", "1.999")


@pytest.fixture(autouse=True)
def _manifests(tmp_path):
    shutil.copy(RELEASED / "manifests.yaml", tmp_path)


@pytest.fixture
def run_of_format_1(tmp_path):
    return shutil.copytree(ROOT / "tests/samples/run-format-1", tmp_path / "state/runs/sample")


def test_json_and_yaml(offline):
    report = offline.json(*FULL).report
    assert report["schemaVersion"] == 1
    assert lost(KEYS["check"], key_types(report)) == []
    assert lost(KEYS["check"], key_types(yaml.safe_load(offline(*FULL, "-o", "yaml").out))) == []


def test_keys_are_there_even_when_empty(offline):
    report = offline.json(*SAVED).report
    assert lost(KEYS["always"]["report"], list(report)) == []
    for finding in report["findings"]:
        assert lost(KEYS["always"]["finding"], list(finding)) == []
        assert lost(KEYS["always"]["object"], list(finding["object"])) == []
        assert not finding["fix"] or lost(KEYS["always"]["fix"], list(finding["fix"])) == []


def test_the_published_schema_keeps_its_values():
    types = json.loads((ROOT / "docs/reference/report.schema.json").read_text())["$defs"]
    fields = types["Finding"]["properties"] | types["Step"]["properties"]
    assert lost(KEYS["values"], {name: field.get("enum") for name, field in fields.items()}) == []


def test_junit(offline):
    report = offline.json(*FULL).report
    root = ElementTree.fromstring(offline(*FULL, "-o", "junit").out)
    assert (root.tag, root.get("name")) == ("testsuites", "kdoctor")
    assert lost(["tests", "failures", "errors", "skipped"], list(root.attrib)) == []
    assert lost(report["checks"], [suite.get("name") for suite in root]) == []
    cases = {case.get("name"): case for case in root.iter("testcase")}
    for finding in report["findings"]:
        case = cases[finding["id"]]
        assert case.get("classname") == f"kdoctor.{finding['check']}"
        assert case.get("file") == (finding["location"] or {}).get("file")
        failures = [each.get("type") for each in case.iter("failure")]
        assert failures == ([finding["code"]] if finding["severity"] == "error" else [])
    assert cases[report["ignored"][0]["id"]].find("skipped") is not None
    assert cases[report["unread"][0]["resource"]].find("error") is not None


def test_sarif(offline):
    log = json.loads(offline(*FULL, "-o", "sarif").out)
    assert log["version"] == "2.1.0"
    assert lost(KEYS["sarif"], key_types(log)) == []
    levels = {"error": "error", "warning": "warning", "info": "note"}
    findings = offline.json(*FULL).report["findings"]
    alerts = {
        each["partialFingerprints"]["kdoctorId/v1"]: (each["ruleId"], each["level"])
        for each in log["runs"][0]["results"]
    }
    assert lost({f["id"]: (f["code"], levels[f["severity"]]) for f in findings}, alerts) == []


def test_prometheus(offline):
    families = text_string_to_metric_families(offline(*FULL, "-o", "prometheus").out)
    labels = {each.name: list(each.labels) for family in families for each in family.samples}
    assert lost(KEYS["prometheus"], labels) == []


def test_several_contexts(cluster, kdoctor):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"].append({"name": "expired", "user": {"token": "expired"}})
    (lab,) = config["contexts"]
    config["contexts"].append({"name": "old", "context": lab["context"] | {"user": "expired"}})
    Path("both").write_text(json.dumps(config))
    fleet = kdoctor.json("check", "crds", "--contexts", "*", "--kubeconfig", "both").report
    keys = {"schemaVersion": "int", "unreachable[].context": "str", "unreachable[].message": "str"}
    assert lost(keys, key_types(fleet)) == []
    assert lost(KEYS["always"]["report"], list(*fleet["reports"])) == []


def test_the_list_of_runs(offline, run_of_format_1):
    (run,) = offline.json("undo", "--list").report
    assert lost(KEYS["undo --list"], run) == []
    assert lost(KEYS["changes of a run"], key_types(run)) == []


def test_why_fix_and_undo(api, kdoctor):
    make_routine(scenes.CLEANUP)
    widget = scenes.live_widget(api)
    why = kdoctor.json("why", "widget/a", "-n", "shop")
    assert why.code == 1
    assert lost(KEYS["why"], key_types(why.report)) == []

    def status(result):
        (step,) = result.report["steps"]
        assert "run" in result.report
        assert lost(KEYS["always"]["fix"] + KEYS["always"]["step"], list(step)) == []
        return step["status"]

    assert kdoctor("fix").code == 2
    assert status(kdoctor.json("fix", "--dry-run", "--include-live")) == "planned"
    fixed = kdoctor.json("fix", "--yes", "--include-live", *AT_ONCE)
    assert (fixed.code, status(fixed), api.finalizers(widget)) == (0, "applied", [])
    assert (
        fixed.steps("applied")[0]["finding"] == f"finalizers:Widget.acme.io:shop:a:{scenes.CLEANUP}"
    )
    undone = kdoctor.json("undo", fixed.report["run"], "--yes")
    assert (undone.code, status(undone)) == (0, "applied")
    assert api.finalizers(widget) == [scenes.CLEANUP]
    assert lost(KEYS["fix"], key_types(fixed.report)) == []
    assert lost(KEYS["undo"], key_types(undone.report)) == []

    scenes.install_operator(api, ready=False)
    api.delete(widget)
    withheld = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert (withheld.code, status(withheld)) == (1, "withheld")
    forced = kdoctor.json("fix", "--yes", "--force", "--only", "widget/a", *AT_ONCE)
    assert (forced.code, status(forced), api.get(widget)) == (0, "applied", None)


def test_a_run_of_format_1_is_undone(api, kdoctor, run_of_format_1):
    header = Path(run_of_format_1, "run.json")
    uid = api.get(objects.namespace("kube-system"))["metadata"]["uid"]
    header.write_text(json.dumps(json.loads(header.read_text()) | {"clusterUid": uid}))

    undone = kdoctor.json("undo", "sample", "--yes")
    assert undone.code == 0
    assert {step["finding"]: step["status"] for step in undone.report["steps"]} == {
        "00001_ValidatingWebhookConfiguration_acme.json": "applied",
        "00002_APIService_v1.stats.acme.io.json": "applied",
        "00003_Widget_shop_a.json": "unneeded",
        "00004_Widget_shop_b.json": "irreversible",
    }
    assert api.get(objects.api_service("stats.acme.io", {}))["spec"]["service"]["name"] == "stats"
    assert api.get(objects.webhook_configuration("acme"))["webhooks"][0]["name"] == "a.acme.io"
