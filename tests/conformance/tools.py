"""The tools that are held against kdoctor, and a run of scenes with one of them."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tests.conformance.drivers.argocd import ArgoCd
from tests.conformance.drivers.flux import HelmController, KustomizeController
from tests.conformance.drivers.helm import Helm
from tests.conformance.play import play
from tests.conformance.scenes import argocd, helm, helm_release, kustomization
from tests.conformance.sources import serving
from tests.conformance.stage import Stage

_KINDS = {
    "helm": (Helm, helm),
    "argocd": (ArgoCd, argocd),
    "kustomize-controller": (KustomizeController, kustomization),
    "helm-controller": (HelmController, helm_release),
}


class Tool(NamedTuple):
    name: str
    version: str

    def __str__(self):
        return f"{self.name}-{self.version}"

    @property
    def driver(self):
        return _KINDS[self.name][0]

    def table(self):
        return _KINDS[self.name][1].scenes(self._numbers)

    def choices(self):
        return _KINDS[self.name][1].choices(self._numbers)

    @property
    def _numbers(self):
        return tuple(map(int, self.version.split(".")))


HELMS = [Tool("helm", "3"), Tool("helm", "4")]


def tools_in(names):
    """`names` are such as `argocd-3.5.1`."""
    found = (Tool(*each.rsplit("-", 1)) for each in sorted(names))
    return [each for each in found if each.name in _KINDS]


@contextmanager
def running(tool, folder, programs=None, config=None):
    with Stage(Path(mkdtemp(dir=folder))) as stage, serving(stage.folder / "served") as url:
        driver = tool.driver(stage, tool.version)
        if programs:
            driver.announce()
            driver.configure(config or {})
            driver.start(programs, url)
        yield driver


def play_all(tool, scenes, folder, kdoctor_for, programs=None):
    """Scenes that configure the tool alike share a control plane."""
    played = []
    for config in dict.fromkeys(json.dumps(each.config) for each in scenes):
        with running(tool, folder, programs, json.loads(config)) as driver:
            alike = [each for each in scenes if json.dumps(each.config) == config]
            played += play(driver, alike, kdoctor_for(driver.stage))
    return played
