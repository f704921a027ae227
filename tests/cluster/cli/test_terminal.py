import json
from pathlib import Path

import pexpect

from tests.conftest import KDOCTOR
from tests.lab import scenes
from tests.unit.cli.test_terminal import ASCII_LOCALE, ESCAPE, screen


def test_progress_shows_on_a_terminal_only(kdoctor):
    shown = screen(kdoctor, "check")
    assert "Reading the cluster" in shown
    assert shown.rindex(f"{ESCAPE}[?25h") > shown.rindex(f"{ESCAPE}[?25l"), "the cursor is back"
    assert shown.rindex("Reading the cluster") < shown.index("Context lab")
    assert kdoctor("check", TERM="xterm", FORCE_COLOR="1").err == ""


def test_progress_stays_out_of_a_redirected_report(kdoctor):
    variables = kdoctor.environment | {"TERM": "xterm", **ASCII_LOCALE}
    shown = pexpect.run(
        f"sh -c '{KDOCTOR} check -o json > report.json'", env=variables, timeout=120
    )
    assert b"Reading the cluster" in shown
    assert shown.isascii()
    assert json.loads(Path("report.json").read_text())["complete"]


def test_kubectl_doctor(cluster, api):
    scenes.stuck_widget(api)
    path = f"PATH={Path(KDOCTOR).parent}:{cluster.environment['PATH']}"

    def kubectl(*arguments):
        return cluster.run("env", path, "kubectl", "doctor", *arguments, check=False)

    found = kubectl("check", "finalizers", "--context", "lab", "-n", "shop")
    assert found.returncode == 1
    assert "Widget shop/a" in found.stdout
    assert kubectl("check", "helm").returncode == 0
    assert kubectl("check", "nonsense").returncode == 2
    assert "Usage: kubectl doctor check" in kubectl("check", "--help").stdout
