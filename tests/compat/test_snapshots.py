"""Snapshots of format 1, and the ids, links and details of the findings in them."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.compat.frozen import RELEASED, SAVED, SNAPSHOT, VERSIONS, key_types, lost, lost_details
from tests.conftest import AT_ONCE, ROOT
from tests.lab import scenes

FINDINGS = {
    (version, flags): findings
    for version, folder in VERSIONS.items()
    for flags, findings in yaml.safe_load((folder / "snapshot-findings.yaml").read_text()).items()
}


def by_id(report):
    return {
        each["id"]: {"code": each["code"], "causedBy": each["causedBy"]}
        for each in report["findings"]
    }


@pytest.mark.parametrize(("version", "flags"), FINDINGS)
def test_a_released_snapshot_is_complete_and_gives_its_findings(offline, version, flags):
    shutil.copy(RELEASED / "manifests.yaml", ".")
    saved = ("check", "--snapshot", VERSIONS[version] / "snapshot.json")
    report = offline.json(*saved, *AT_ONCE, *shlex.split(flags)).report
    assert (report["complete"], report["unread"]) == (True, [])
    assert lost(FINDINGS[version, flags], by_id(report)) == []
    assert lost_details(report["findings"]) == []


@pytest.mark.parametrize("folder", VERSIONS.values(), ids=VERSIONS)
def test_a_released_snapshot_raises_no_alarm_about_what_is_healthy(offline, folder):
    """A stored field that is no longer read would make these look broken."""
    alarms = offline.json("check", "--snapshot", folder / "snapshot.json", *AT_ONCE).alarms
    assert [each["id"] for each in alarms if "healthy" in each["id"]] == []


def test_a_released_snapshot_keeps_what_it_knows_of_helm_releases(offline):
    """These fields have names of kdoctor's own, which Kubernetes does not hold still."""
    found = offline.json(*SAVED, "--uninstall", "acme", "--stuck-after", "10s")
    assert found.finding(code="release-pending", status="pending-install")["severity"] == "error"
    lost_crd = json.dumps(found.finding(code="release-crd-missing"))
    assert "acme-1.0.0" in lost_crd and "crds/" in lost_crd
    assert "drain" in json.dumps(found.findings(check="uninstall"))  # a pre-delete hook
    assert found.findings(code="uninstall-destroys-data", name="widgets.acme.io") == []  # kept


def test_a_released_snapshot_keeps_its_failing_api(offline):
    found = offline.json("check", "--snapshot", ROOT / "tests/samples/snapshot-format-1.json")
    assert [each["resource"] for each in found.report["unread"]] == ["*.networking.antrea.io"]
    assert found.causes(found.finding(code="namespace-terminating")) == [
        found.finding(code="apiservice-version-dropped")
    ]
    assert lost_details(found.report["findings"]) == []


def test_a_new_snapshot_has_the_released_keys(api, kdoctor):
    scenes.install_crd(api)
    assert kdoctor("snapshot", "saved.json").code == 0
    then, now = (json.loads(file.read_text()) for file in (SNAPSHOT, Path("saved.json")))
    assert now["kdoctorSnapshot"] == 1
    assert "status.storedVersions" in now["fields"]["Crd"]
    assert now["answers"]["namespaces|Namespace"]["value"]
    del then["answers"]
    assert lost(key_types(then), key_types(now)) == []
