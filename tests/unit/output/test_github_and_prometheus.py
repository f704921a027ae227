import json
import re
import time
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.lab import charts, objects
from tests.lab.formats import HOSTILE, annotations, metrics

INCIDENTS = ROOT / "examples" / "incidents.json"
SAVED = ("check", "--snapshot", INCIDENTS)
OLD_CRON_JOB = charts.as_yaml(objects.manifest("batch/v1beta1", "CronJob", "shop/old"))


def test_an_annotation_for_each_finding_and_gap(offline):
    report, found = offline.json(*SAVED).report, offline(*SAVED, "-o", "github")
    *findings, gap = annotations(found.out)
    assert [(level, p["title"], said.partition("\n")[0]) for level, p, said in findings] == [
        (each["severity"], each["code"], each["message"]) for each in report["findings"]
    ]
    assert (found.code, gap[0]) == (1, "error")
    assert gap[2].startswith("Not read: *.networking.antrea.io")
    assert "Found 6 errors" in found.err
    allowed = offline(*SAVED, "-o", "github", "--allow-incomplete")
    assert annotations(allowed.out)[-1][0] == "warning"


@pytest.mark.parametrize(
    ("file", "source", "place"),
    [
        ("a,b:c%.yaml", "", {"file": "a,b:c%.yaml", "line": "2"}),
        ("-", "", {}),
        ("-", "# Source: shop/templates/job.yaml", {"file": "shop/templates/job.yaml"}),
    ],
)
def test_an_annotation_points_at_the_manifest(offline, file, source, place):
    text = f"{source}\n{OLD_CRON_JOB}"
    Path("a,b:c%.yaml").write_text(text)
    flags = ("--offline", "--target-version", "1.30", "-o", "github")
    found = offline("check", "-f", file, *flags, stdin=text)
    (level, properties, _), *_ = annotations(found.out)
    del properties["title"]
    assert (found.code, level, properties) == (1, "error", place)


def test_metrics_count_the_findings(offline):
    before = int(time.time())
    found = offline(*SAVED, "-o", "prometheus")
    samples = metrics(found.out)
    assert found.code == 1
    assert before <= samples.pop(("kdoctor_last_run_timestamp_seconds", "lab")) <= time.time()
    assert samples.pop(("kdoctor_complete", "lab")) == 0
    assert (
        samples["kdoctor_findings", "lab", "finalizers", "finalizer-controller-gone", "error"] == 3
    )
    assert sum(samples.values()) == len(offline.json(*SAVED).report["findings"])


def test_text_from_a_cluster_stays_text(offline):
    hostile = f'{HOSTILE}\n::stop-commands::x %0A ##[error]y "}} 1\\'
    text = INCIDENTS.read_text()
    for harmless in ('"edge-1"', '"FailedDiscoveryCheck"', '"lab"'):
        text = text.replace(harmless, json.dumps(hostile))
    Path("hostile.json").write_text(text)
    github, prometheus = (
        offline("check", "--snapshot", "hostile.json", "-o", output).out
        for output in ("github", "prometheus")
    )
    assert [level for level, _, _ in annotations(github)] == ["error"] * 7
    assert any("x %0A #" in said for _, _, said in annotations(github))
    assert len(metrics(prometheus)) == len(metrics(offline(*SAVED, "-o", "prometheus").out))
    assert not re.search(r"##\[|[\x00-\x09\x0b-\x1f\x9b]", github + prometheus)
