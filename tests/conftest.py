import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pexpect
import pytest

from kdoctor.checks import BUILT_IN
from tests.lab import launcher, objects
from tests.lab.control_plane import ControlPlane
from tests.lab.fault_proxy import FaultProxy
from tests.lab.kubelet import Kubelet
from tests.lab.reset import Baseline, reset
from tests.lab.scenes import CLEANUP, may
from tests.lab.scheduling import lengthy_first, run_as_batch
from tests.lab.waiting import until
from tests.lab.workloads import Workloads

KDOCTOR = launcher.KDOCTOR
# Makes every deletion overdue, and spares `fix` its 15 s between two looks.
AT_ONCE = ("--stuck-after", "0s")
# Makes it routine to strip the scenes' finalizer, which the catalogue does not know.
HARMLESS = ("--harmless", CLEANUP)
ROOT = Path(__file__).parent.parent
collect_ignore = ["e2e"]  # `make e2e` names it


def pytest_configure():
    run_as_batch()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "control_plane" in item.fixturenames:
            item.add_marker("cluster")
    yield  # to -k and -m
    items[:] = lengthy_first(items, getattr(config, "workerinput", {}).get("workercount", 1))


@pytest.fixture(autouse=True)
def _away_from_the_users_setup(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("KUBERC", "off")
    monkeypatch.setenv("KDOCTOR_ENVTEST_INDEX", "off")
    monkeypatch.setenv("KDOCTOR_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        plane.baseline = Baseline(plane)
        yield plane


@pytest.fixture
def cluster(control_plane):
    """The control plane, emptied again after the test."""
    with ExitStack() as control_plane.cleanup:
        yield control_plane
    reset(control_plane)


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def workloads(cluster):
    """The real scheduler and workload controllers, until the test ends."""
    return cluster.cleanup.enter_context(Workloads(cluster))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Both streams on one line, so that wrapping does not matter."""
        return " ".join(f"{self.out} {self.err}".replace("│", " ").split())

    def findings(self, **wanted):
        """Findings whose own keys, object or details have the given values."""
        return [
            finding
            for finding in self.report["findings"]
            if wanted.items() <= {**finding["details"], **finding["object"], **finding}.items()
        ]

    def finding(self, **wanted):
        found = self.findings(**wanted)
        assert len(found) == 1, f"{len(found)} findings match {wanted} in {self.out}"
        return found[0]

    def causes(self, finding):
        return [each for each in self.report["findings"] if each["id"] in finding["causedBy"]]

    def steps(self, status):
        return [step for step in self.report["steps"] if step["status"] == status]

    @property
    def alarms(self):
        return self.findings(severity="error") + self.findings(severity="warning")


class Cli:
    """Runs the installed command in a process of its own."""

    def __init__(self, environment, command=(KDOCTOR,)):
        # No test may download the official binaries.
        self.environment, self._command = {"KDOCTOR_ENVTEST_INDEX": "off", **environment}, command

    def __call__(self, *arguments, stdin="", **environment):
        words = [*map(str, (*self._command, *arguments))]
        done = launcher.run(words, {**self.environment, **environment}, stdin)
        assert not re.search("Traceback|Internal error", done.stderr), done.stderr
        crashed = re.findall(r"the check (\w+) crashed", done.stdout + done.stderr)
        assert not {check.name for check in BUILT_IN} & set(crashed), done.stdout
        return Result(done.returncode, done.stdout, done.stderr)

    def json(self, *arguments, **more):
        result = self(*arguments, "-o", "json", **more)
        assert result.code != 2, result.err
        return result

    def at_terminal(self, *arguments, columns=80, **environment):
        variables = {**self.environment, "TERM": "xterm", "LANG": "C.UTF-8", **environment}
        words = list(map(str, arguments))
        return pexpect.spawn(
            KDOCTOR,
            words,
            env=variables,
            encoding="utf-8",
            dimensions=(50, columns),
            timeout=120,
            # A background job inherits SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


def exit_code(terminal):
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus


@pytest.fixture
def offline(tmp_path):
    """kdoctor on a machine with no kubeconfig."""
    state = str(tmp_path / "state")
    return Cli({"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KDOCTOR_STATE_DIR": state})


@pytest.fixture
def kdoctor(cluster, offline):
    """kdoctor as the cluster's administrator."""
    return Cli({**offline.environment, "KUBECONFIG": str(cluster.kubeconfig)})


@pytest.fixture
def kubelet(cluster):
    """It serves the logs of the pods on its node."""
    return cluster.cleanup.enter_context(Kubelet(cluster))


@pytest.fixture
def proxy(cluster):
    return cluster.cleanup.enter_context(FaultProxy(cluster))


@pytest.fixture
def proxied(proxy, offline):
    """kdoctor as the administrator, through the proxy."""
    return Cli({**offline.environment, "KUBECONFIG": str(proxy.kubeconfig)})


@pytest.fixture(scope="session")
def example_plugin(tmp_path_factory):
    """The environment in which the example is installed. With no index, it can need nothing."""
    target = tmp_path_factory.mktemp("plugin")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, ROOT / "examples/plugin"], check=True)
    return {"PYTHONPATH": str(target)}


@pytest.fixture
def with_role(cluster, api, kdoctor):
    """Gives kdoctor as a user who has just the role that `kdoctor rbac FLAGS` prints."""

    def bind(*flags):
        until(lambda: not may(api, "list", "pods"), "the last test's role to be forgotten")
        cluster.run("kubectl", "create", "-f", "-", stdin=kdoctor("rbac", *flags).out)
        api.create(objects.binding("kdoctor", "limited"))
        until(lambda: may(api, "list", "pods"), "the role")
        kubeconfig = cluster.write_kubeconfig("limited", cluster.tokens["limited"])
        return Cli(kdoctor.environment | {"KUBECONFIG": str(kubeconfig)})

    return bind
