from pathlib import Path

import pytest

from tests.lab import charts, scenes
from tests.lab.tools import tools_dir


@pytest.fixture
def preflight(kdoctor):
    def check(*manifests, flags=()):
        Path("new.yaml").write_text(charts.as_yaml(*manifests))
        return kdoctor.json("check", "manifests", "-f", "new.yaml", *flags)

    return check


class Helm:
    """One major version of Helm, at work on the release ops/acme."""

    def __init__(self, cluster, kdoctor, major):
        self.major, self._cluster, self._kdoctor = major, cluster, kdoctor
        self._program = tools_dir(helm=str(major)) / "helm"

    def run(self, *words, check=True):
        return self._cluster.run(self._program, *words, "-n", "ops", check=check)

    def upgrade(self, chart, *flags, check=True):
        scenes.ensure_namespace(self._cluster.api, "ops")
        return self.run("upgrade", "--install", "acme", chart, *flags, check=check)

    def preflight(self, chart, *flags):
        text = self.run("template", "acme", chart, "--include-crds").stdout
        return self._kdoctor.json("check", "manifests", "-f", "-", "-n", "ops", *flags, stdin=text)


@pytest.fixture
def helm(cluster, kdoctor):
    return Helm(cluster, kdoctor, 4)


@pytest.fixture(params=[3, 4], ids=["helm3", "helm4"])
def each_helm(request, cluster, kdoctor):
    return Helm(cluster, kdoctor, request.param)
