"""`--report FORMAT=FILE`."""

import json
import shutil
from pathlib import Path
from typing import get_args

import pytest

from kdoctor.cli.reports import Format, Reporting
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.snapshot import Cluster
from tests.conftest import ROOT, exit_code

INCIDENTS = ROOT / "examples" / "incidents.json"
EVERY_FORMAT = [f"{each}=report.{each}" for each in get_args(Format)]


def test_one_run_writes_every_format_and_text_has_no_colour(offline):
    Path("report.json").touch(0o600)
    flags = [word for each in EVERY_FORMAT for word in ("--report", each)]
    terminal = offline.at_terminal("check", "--snapshot", INCIDENTS, *flags, FORCE_COLOR="1")
    assert exit_code(terminal) == 1
    assert "\x1b[" in terminal.before
    assert Path("report.text").read_text() == offline("check", "--snapshot", INCIDENTS).out
    assert json.loads(Path("report.json").read_text())["findings"]
    assert Path("report.json").stat().st_mode & 0o777 == 0o600
    assert all("apiservice" in each.read_text().lower() for each in Path().glob("report.*"))


def test_a_fleet_is_written_in_every_format():
    reporting = Reporting(report=EVERY_FORMAT)
    reporting.prepare({})
    fleet = Fleet((Report(cluster=Cluster("a", "https://a", "v1.34.0")),), {"far": "timeout"})
    reporting.print_fleet(fleet, Gate(), ())
    assert ["far" in each.read_text() for each in Path().glob("report.*")] == [True] * 8


@pytest.mark.parametrize("failure", [(), ("--request-timeout", "soon"), ("--report", "jsno=a")])
def test_a_failed_run_leaves_no_report(offline, failure):
    Path("old.json").write_text("{}")
    assert offline("check", *failure, "--report", "json=old.json").code == 2
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (["json"], "needs FORMAT=FILE"),
        (["json="], "needs FORMAT=FILE"),
        (["html=a"], "'html' is not a format"),
        (["json=-"], "standard output"),
        (["json=."], "Is a directory"),
        (["json=new/"], "is a folder"),
        (["json=missing/a"], "No such file or directory"),
        ([f"json={'n' * 300}"], "File name too long"),
        (["json=a", "junit=./a"], "names a twice"),
        (["json=link"], "which this run reads"),
    ],
)
def test_bad_reports_are_refused_before_anything_is_read(given, says):
    baseline = Path(shutil.copy(INCIDENTS, "baseline.json"))
    Path("link").symlink_to(baseline)
    with pytest.raises(KdoctorError, match=says):
        Reporting(report=given).prepare({"baseline": baseline})
    assert baseline.read_text() == INCIDENTS.read_text()


def test_a_full_disk_costs_only_its_own_report(offline):
    flags = ("--report", "junit=/dev/full", "--report", "json=a.json")
    done = offline("check", "--snapshot", INCIDENTS, *flags)
    assert (done.code, "Found 6 errors" in done.out) == (2, True)
    assert "Cannot write the report /dev/full: No space left on device." in done.err
    assert json.loads(Path("a.json").read_text())["findings"]
