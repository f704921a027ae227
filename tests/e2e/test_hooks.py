import base64
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.conftest import KDOCTOR, ROOT
from tests.e2e import target
from tests.e2e.cluster import PATIENCE
from tests.lab import objects
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

SCENE = Path(__file__).parent / "scene"
KOPF_IMAGE = os.environ.get("E2E_KOPF_IMAGE")
KOPF_DEFAULT = "kopf.zalando.org/KopfFinalizerMarker"
ANOTHERS = "vault.dev/backup"
OPERATOR = "--selector=app.kubernetes.io/name=acme-operator"


class Release:
    """The example chart, with an operator that runs."""

    def __init__(self, cluster):
        self.cluster, self.name = cluster, cluster.name
        shutil.copytree(ROOT / "examples/chart", "chart")
        shutil.copy(SCENE / "operator.yaml", "chart/templates")
        self._roles = [f"{self.name}-{self.name}-{hook}" for hook in ("gate", "cleanup")]
        cluster.delete_later("clusterroles,clusterrolebindings", *self._roles)
        cluster.delete_later("clusterroles,clusterrolebindings", f"{self.name}-operator")

    def install(self, program="slow_operator.py", **values):
        images = {"image": target.IMAGE, "kdoctor": {"image": target.IMAGE}}
        values = images | {"program": (SCENE / program).read_text()} | values
        Path("values.json").write_text(json.dumps(values))
        self.cluster.cleanup.callback(self._stop_pods)
        return self._helm("upgrade", "--install", self.name, "./chart", "-f", "values.json")

    def uninstall(self):
        return self._helm("uninstall", self.name)

    def _helm(self, *words):
        done = self.cluster.run("helm", *words, f"--timeout={PATIENCE}s", check=False)
        print(done.stdout)
        return done

    def _stop_pods(self):
        """Or the namespace would wait out the grace period, which no second deletion shortens."""
        self.cluster.kubectl("delete", "deployments,replicasets,jobs", "--all")
        interrupt = ("python", "-c", "import os, signal; os.kill(1, signal.SIGINT)")

        def have_stopped():
            pods = self.cluster.kubectl("get", "pods", OPERATOR, "-o=name").split()
            for pod in pods:
                self.cluster.kubectl("exec", pod, "--", *interrupt, check=False)
            return not pods

        until(have_stopped, "the operator's pod to go", PATIENCE)

    def start(self, *more, **values):
        """Installs it, and has it add its finalizer to the Widgets `live` and `stuck`."""
        cluster = self.cluster
        cluster.install_crd()
        assert self.install(*more, **values).returncode == 0
        cluster.widget("live", finalizers=[ANOTHERS])
        stuck = cluster.widget("stuck")
        until(
            lambda: cluster.finalizers("stuck") and cluster.finalizers("live") != [ANOTHERS],
            "the operator to add its finalizer",
            PATIENCE,
        )
        cluster.kubectl("delete", "widgets.acme.io/stuck", "--wait=false")
        return stuck

    def widgets(self):
        return self.cluster.finalizers("live"), self.cluster.finalizers("stuck")

    def hook_log(self):
        return self.cluster.kubectl("logs", f"job/{self.name}-cleanup", check=False)

    def hook_rights(self):
        """Helm deletes them after a failure too, since 3.19."""
        return self.cluster.items("clusterroles,clusterrolebindings", *self._roles)


@pytest.fixture
def release(cluster):
    return Release(cluster)


def test_the_gate_holds_until_the_crd_is_in_service(cluster, release):
    def is_stopped(because):
        assert release.install(gate={"wait": "0s"}).returncode == 1
        assert not cluster.items("deployments")
        code, message = cluster.ending_of(f"{release.name}-gate")
        assert (code, because in message) == (1, True), message

    is_stopped("widgets.acme.io is missing")
    is_stopped("widgets.acme.io is missing")  # Helm now upgrades the failed release

    cluster.install_crd()
    cluster.widget("held", finalizers=[CLEANUP])
    cluster.kubectl("delete", "crd/widgets.acme.io", "--wait=false")
    is_stopped("whose controller is gone")

    cluster.free_widgets()
    until(lambda: not cluster.get("crd/widgets.acme.io"), "the CRD to go")
    cluster.install_crd()
    assert release.install().returncode == 0
    cluster.kubectl("rollout", "status", f"deployment/{release.name}-operator", "--timeout=5m")
    assert not cluster.items("jobs")
    assert not release.hook_rights()


def test_the_cleanup_does_not_wait_out_a_long_grace_period_and_can_be_undone(cluster, release):
    stuck = release.start(grace=3600, manager="kopf")
    cluster.create(objects.secret(f"{cluster.name}/login", "never-in-a-log", owners=[stuck]))
    cluster.create(objects.service(f"{cluster.name}/db") | owned_by(stuck, "db"))

    done = release.uninstall()
    assert (done.returncode, release.widgets()) == (0, ([ANOTHERS], None))
    (pod,) = cluster.items("pods", OPERATOR)
    assert pod["metadata"]["deletionTimestamp"]
    assert not release.hook_rights()
    secret = base64.b64encode(b"never-in-a-log").decode()
    assert not re.search(f"never-in-a-log|{secret}|left over.*-cleanup", done.stdout)

    (run,) = {each["metadata"]["labels"]["kdoctor-run"] for each in backups(cluster)}
    manual = (ROOT / "docs/how-to/in-cluster.md").read_text()
    (script,) = re.findall(r"```sh\n([^`]*kdoctor undo[^`]*)```", manual)
    script = script.replace("RUN", run).replace("NAMESPACE", cluster.name)
    path = f"{Path(KDOCTOR).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-ec", script.replace("kdoctor undo", "kdoctor undo --yes")],
        env=target.environment() | {"PATH": path},
        check=True,
    )
    assert cluster.finalizers("live") == [ANOTHERS, CLEANUP]
    (saved,) = Path().glob("*/runs/*/*Secret*login.json")
    assert secret in saved.read_text()


def owned_by(owner, name):
    return {"metadata": {"name": name, "ownerReferences": [objects.owner_reference(owner)]}}


def backups(cluster):
    return cluster.items("secrets", "--selector=kdoctor-run")


def test_the_cleanup_waits_for_an_operator_that_keeps_its_rights(cluster, release):
    release.start(grace=3600, keepRights=True)
    with ThreadPoolExecutor() as background:
        uninstall = background.submit(release.uninstall)
        until(lambda: "Waiting for" in release.hook_log() or uninstall.done(), "the hook", PATIENCE)
        assert release.widgets() == ([ANOTHERS, CLEANUP], [CLEANUP])
        cluster.kubectl("label", "widgets.acme.io/live", "stop=now")
    assert (uninstall.result().returncode, release.widgets()) == (0, ([ANOTHERS], None))


def test_the_cleanup_fails_if_that_operator_does_not_stop(cluster, release):
    release.start(grace=3600, keepRights=True, cleanup={"wait": "3s"})
    assert release.uninstall().returncode == 1
    assert release.widgets() == ([ANOTHERS, CLEANUP], [CLEANUP])
    code, message = cluster.ending_of(f"{release.name}-cleanup")
    assert (code, backups(cluster)) == (1, [])
    assert re.search(f"{CLEANUP} stays on .*-operator-.* is shutting down", message), message


@pytest.mark.parametrize("vouched_for", [False, True], ids=["catalogued", "vouched for"])
def test_the_cleanup_after_kopf_with_its_default_finalizer(cluster, release, vouched_for):
    """Without E2E_KOPF_IMAGE, the operator only writes under kopf's name."""
    real = {"program": "kopf_operator.py", "image": KOPF_IMAGE}
    operator = real if KOPF_IMAGE else {"manager": "kopf"}
    entry = {"name": KOPF_DEFAULT, "kinds": ["*.acme.io"], "risk": "bookkeeping"}
    cleanup = {"finalizers": [KOPF_DEFAULT], "catalogue": [entry] if vouched_for else []}
    release.start(**operator, cleanup=cleanup)
    code = release.uninstall().returncode
    if vouched_for:
        assert (code, release.widgets()) == (0, ([ANOTHERS], None))
    else:
        assert (code, release.widgets()) == (1, ([ANOTHERS, KOPF_DEFAULT], [KOPF_DEFAULT]))
        _, message = cluster.ending_of(f"{release.name}-cleanup")
        assert "does not overrule the catalogue" in message
        assert not re.search("left over.*-cleanup", release.hook_log())
