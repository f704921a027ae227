import json
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.lab import charts, objects
from tests.lab.formats import valid

SAVED = ("check", "--snapshot", ROOT / "examples" / "incidents.json", "--exclude", "*.antrea.io")
AGAINST = (*SAVED, "--baseline", "baseline.json")


def save(report, encoding="utf-8"):
    Path("baseline.json").write_text(json.dumps(report), encoding)


@pytest.fixture
def report(offline):
    return offline.json(*SAVED).report


def ids(findings):
    return [each["id"] for each in findings]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_its_findings_are_ignored(offline, report, encoding):
    save(report, encoding)
    found = offline.json(*AGAINST)
    assert (found.code, found.report["findings"]) == (0, [])
    assert ids(valid(found.report)["ignored"]) == ids(report["findings"])
    assert "No new problems found." in offline(*AGAINST).out


def test_a_new_finding_and_a_more_severe_one_fail(offline, report):
    new, grown = report["findings"].pop(1), report["findings"][1]
    grown["severity"] = "warning"
    save(report)
    found = offline.json(*AGAINST)
    assert (found.code, ids(found.report["findings"])) == (1, ids([new, grown]))
    assert found.report["notes"] == [
        "Worse than in the baseline, or a different problem: MachineInventory fleet-default/edge-2."
    ]


def test_another_problem_of_the_same_object_fails(offline, report):
    other = report["findings"][0]
    other["code"] = "apiservice-backend-down"
    save(report)
    assert ids(offline.json(*AGAINST).report["findings"]) == ids([other])


def test_a_manifest_that_is_wrong_in_a_new_way_fails(offline):
    crd = objects.crd(schema=objects.schema(a={"type": "integer"}, b={"type": "integer"}))

    def check(spec, *flags):
        text = charts.as_yaml(crd, objects.widget("shop/a", spec=spec))
        return offline.json("check", "--offline", "-f", "-", *flags, stdin=text)

    save(check({"a": "x"}).report)
    assert check({"a": "x"}, *AGAINST[-2:]).code == 0
    assert check({"b": "x"}, *AGAINST[-2:]).code == 1


def test_a_new_symptom_names_its_old_cause(offline, report):
    cause = report["findings"][0]
    save(report | {"findings": [f for f in report["findings"] if cause["id"] not in f["causedBy"]]})
    found = offline(*AGAINST)
    assert found.code == 1
    assert f"is in the baseline: {cause['message']}" in found.text


def test_a_namesake_context_at_another_address_is_pointed_out(offline, report):
    report["cluster"] |= {"server": "https://staging.example.com", "uid": None}
    save(report)
    assert "made at another address, https://staging.example.com" in offline(*AGAINST).out


def test_it_does_not_excuse_what_is_unread(offline, report):
    save(report)
    assert offline(*SAVED[:3], "--baseline", "baseline.json").code == 3


def test_a_report_against_a_baseline_can_be_the_next_one(offline, report):
    save(report)
    save(offline.json(*AGAINST).report)
    assert offline(*AGAINST).code == 0


def test_it_does_not_outlast_an_ignore_rule(offline):
    Path(".kdoctor.yaml").write_text("ignore: [{check: apiservices, reason: for now}]")
    save(offline.json(*SAVED).report)
    Path(".kdoctor.yaml").unlink()
    assert offline.json(*AGAINST).finding(severity="error")["check"] == "apiservices"


def test_another_clusters_findings_excuse_only_the_very_same_objects(offline, report):
    report["cluster"] |= {"context": "staging", "server": "https://staging.example.com"}
    namesake = report["findings"][0]
    namesake["object"]["uid"] = "another"
    save(report)
    found = offline.json(*AGAINST)
    assert ids(found.report["findings"]) == ids([namesake])
    assert "has no report of this context. It has: staging." in found.report["notes"][0]


def test_each_context_has_its_own(offline, report):
    staging = report | {"cluster": report["cluster"] | {"context": "staging"}}
    save({"schemaVersion": 1, "reports": [staging, report | {"findings": []}], "unreachable": []})
    assert offline.json(*AGAINST).report["ignored"] == []


def test_a_report_of_the_first_release(offline, report):
    for key in ("generatedAt", "kdoctorVersion", "passed"):
        del report[key]
    save(report)
    assert offline(*AGAINST).code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read baseline.json"),
        ("", "is empty"),
        ("findings: []", "is not a report"),
        ("[]", "is not a report"),
        ('{"kdoctorSnapshot": 1}', "is not a report"),
        ('{"reports": 1}', "is not a report"),
        ('{"schemaVersion": 2}', "upgrade kdoctor"),
    ],
)
def test_a_file_that_is_no_report(offline, text, cause):
    if text is not None:
        Path("baseline.json").write_text(text)
    refused = offline(*AGAINST)
    assert (refused.code, refused.out) == (2, "")
    assert cause in refused.err
