"""The GitHub Action's script and the CI examples, against a real control plane."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import yaml

from tests.conformance.sources import write
from tests.conftest import ROOT
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, application

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "examples/github-actions.yaml").read_text())
JOBS = yaml.safe_load((ROOT / "examples/gitlab-ci.yaml").read_text())
JOB = JOBS["kdoctor"]


def run(cluster, script, **variables):
    environment = cluster.environment | variables
    environment["PATH"] += f":{Path(sys.executable).parent}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_action(cluster):
    steps = ACTION["runs"]["steps"]
    assert not any("${{" in each["run"] for each in steps)
    assert "pull_request" in WORKFLOW[True]  # YAML's `on`
    inputs = WORKFLOW["jobs"]["kdoctor"]["steps"][-1]["with"]
    Path("kdoctor").symlink_to(Path(sys.executable).parents[1])  # as if it were installed

    def action(command):
        given = {"KDOCTOR_COMMAND": command, "KDOCTOR_FLAGS": "--fail-on warning"}
        script = "\n".join(each["run"] for each in steps)
        return run(cluster, script, RUNNER_TEMP=".", GITHUB_STEP_SUMMARY="summary.md", **given)

    write(Path("manifests/a.yaml"), objects.config_map("a"))
    assert action(f"{inputs['command']} \\\n --field-manager '$(touch ran)'").returncode == 0
    assert not Path("ran").exists()
    write(Path("manifests/b.yaml"), objects.widget("b"))
    failed = action(inputs["command"])
    assert (failed.returncode, "::error " in failed.stdout) == (1, True)
    assert "file=manifests/b.yaml" in failed.stdout
    assert "Widget" in Path("summary.md").read_text()
    assert action("helm 'install").returncode == 2


def test_gitlab(cluster):
    assert "merge_request_event" in JOB["rules"][0]["if"]
    write(Path("manifests/b.yaml"), objects.widget("b"))
    assert run(cluster, "\n".join(JOB["script"])).returncode == 1
    report = ElementTree.parse(JOB["artifacts"]["reports"]["junit"]).getroot()
    assert report.get("failures") != "0"


def test_both_on_a_gitops_repository(cluster):
    files = {"app.yaml": as_yaml(application("shop", {"path": "shop"})), "shop/b.yaml": ""}
    repo = Repository(".", files | {"shop/a.yaml": as_yaml(objects.claim("data"))})
    repo.write({"shop/a.yaml": None})
    repo.commit()
    script = "\n".join(JOBS["kdoctor-gitops"]["script"])
    assert run(cluster, script, CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD^").returncode == 1
    inputs = WORKFLOW["jobs"]["gitops"]["steps"][-1]["with"]
    Path("kdoctor").symlink_to(Path(sys.executable).parents[1])
    given = {"KDOCTOR_COMMAND": inputs["command"], "KDOCTOR_FLAGS": inputs["flags"]}
    script = ACTION["runs"]["steps"][-1]["run"]
    failed = run(cluster, script, RUNNER_TEMP=".", GITHUB_STEP_SUMMARY="summary.md", **given)
    assert (failed.returncode, "manifest-destroys-data" in failed.stdout) == (1, True)
    assert "| application/argocd/shop |" in Path("summary.md").read_text()
