"""`make e2e` touches no cluster but the one that it is given."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("kubeconfig", "says"),
    [("", "Set E2E_KUBECONFIG."), ("typo", "names no file"), (".kube/config", "is the default")],
)
def test_it_refuses(tmp_path, kubeconfig, says):
    Path(".kube").mkdir()
    Path(".kube/config").touch()
    variables = {"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / ".kube/config")}
    variables |= {
        "E2E_IMAGE": "kdoctor",
        "E2E_KUBECONFIG": kubeconfig and str(tmp_path / kubeconfig),
    }
    make = ["make", "-C", ROOT, "e2e", f"PYTHON={sys.executable}", f"VENV={tmp_path}/never"]
    done = subprocess.run(
        make, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True
    )
    assert (done.returncode, says in done.stderr, Path("never").exists()) == (2, True, False)
