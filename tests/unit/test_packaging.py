import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--help"], 0),
        (["explain"], 0),
        (["check", "--snapshot", ROOT / "examples/incidents.json"], 1),
    ],
    ids=["help", "explain", "snapshot"],
)
def test_a_run_without_a_cluster_imports_no_kubernetes_client(offline, arguments, code):
    shown = offline(*arguments, PYTHONPROFILEIMPORTTIME="1")
    modules = {line.rpartition("|")[2].strip() for line in shown.err.splitlines()}
    assert (shown.code, "kdoctor.cli" in modules) == (code, True)
    assert not [name for name in modules if name.partition(".")[0] == "kubernetes"]


def test_the_image_runs_as_a_numbered_user_that_is_not_root():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("FROM ")[2]
    (user,) = [line.split()[1] for line in last_stage.splitlines() if line.startswith("USER ")]
    assert int(user.partition(":")[0]) > 0
