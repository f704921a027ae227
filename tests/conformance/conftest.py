import os

import pytest

from tests.conformance.prediction import disagreements, is_false_alarm, missed_losses
from tests.conftest import Cli
from tests.lab.tools import gitops_tools_dir, tools_dir

# Only `make conformance` names the controllers that these need.
collect_ignore = [] if os.environ.get("KDOCTOR_CONTROLLERS") else ["with_controllers"]


@pytest.fixture
def kdoctor_for(offline):
    return lambda stage: Cli({**offline.environment, "KUBECONFIG": str(stage.kubeconfig)})


@pytest.fixture
def renderers(monkeypatch, tmp_path):
    """Puts Helm, Flux and Kustomize in PATH. Name it before `kdoctor_for`."""
    monkeypatch.setenv("PATH", f"{tools_dir()}:{gitops_tools_dir()}:{os.environ['PATH']}")
    monkeypatch.setenv("KDOCTOR_LAB_TOOLS", str(tools_dir().parent.parent))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


@pytest.fixture
def agrees():
    """Prints a row of counts, and asserts that kdoctor was right in every scene."""

    def check(tool, played):
        played = list(played)
        counts = {
            "scenes": len(played),
            "with a loss": sum(bool(each.outcome.lost) for each in played),
            "refused": sum(bool(each.outcome.refused) for each in played),
            "missed losses": sum(bool(missed_losses(e.prediction, e.outcome)) for e in played),
            "false alarms": sum(is_false_alarm(e.prediction, e.outcome) for e in played),
        }
        print(f"{tool}:", ", ".join(f"{number} {what}" for what, number in counts.items()))
        wrong = [
            "\n  ".join([each.scene.name, *found, *each.prediction.said])
            for each in played
            if (found := disagreements(each.scene, each.prediction, each.outcome))
        ]
        assert played and not wrong, "\n".join(wrong)

    return check
