"""Every key and value of the configuration file."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.compat.frozen import RELEASED, SAVED, SNAPSHOT, released

EVERY_KEY = ("--config", RELEASED / "configuration.yaml")


def test_every_key_has_its_effect(offline):
    found = offline.json(*SAVED, *EVERY_KEY)
    report = found.report
    assert (found.code, report["skipped"], report["excluded"]) == (0, ["helm"], ["limitranges"])
    assert found.finding(code="required-crd-missing", name="profiles.openfaas.com")
    assert found.finding(code="required-api-not-served", name="v1beta1.metrics.k8s.io")
    assert found.finding(code="finalizer-controller-down")["severity"] == "error"
    assert [
        (each["object"]["name"], each["reason"], each["until"]) for each in report["ignored"]
    ] == [("live", "being replaced", "2099-01-31")]
    assert report["ignored"][0]["fix"]["safety"] == "risky"


def test_catalogue_entries_are_explained(offline):
    entry = released("configuration")["finalizers"][0]
    explained = offline("explain", "bolts.io/cleanup", *EVERY_KEY).text
    assert [
        key for key in ("owner", "risk", "cleanup", "ifStripped") if entry[key] not in explained
    ] == []


@pytest.mark.parametrize(("level", "code"), [("error", 0), ("warning", 1), ("never", 0)])
def test_fail_on_in_the_default_file(offline, level, code):
    Path(".kdoctor.yaml").write_text(f"failOn: {level}")
    assert offline(*SAVED, "orphans").code == code


@pytest.mark.parametrize(
    ("setting", "seconds"),
    [("", 300), ("90", 90), ("90s", 90), ("10m", 600), ("1h30m", 5400), ("2d", 172800)],
)
def test_stuck_after_and_its_default(offline, setting, seconds):
    Path(".kdoctor.yaml").write_text(f"stuckAfter: {setting}")
    saved = json.loads(SNAPSHOT.read_text())
    (nut,) = saved["answers"]["nuts.nuts.io|KubeObject"]["value"]
    deleted = datetime.strptime(nut["metadata"]["deletionTimestamp"], "%Y-%m-%dT%H:%M:%S%z")

    def severity_after(age):
        taken = (deleted + timedelta(seconds=age)).isoformat()
        Path("saved.json").write_text(json.dumps(saved | {"taken": taken}))
        found = offline.json("check", "finalizers", "--snapshot", "saved.json")
        return found.finding(kind="Nut")["severity"]

    assert [severity_after(seconds - 5), severity_after(seconds + 5)] == ["info", "error"]
