"""Deploys a repository with real controllers, and tells what each merge does to the cluster."""

from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from tests.conformance.merges.argocd import Argo
from tests.conformance.merges.checkout import checked_out
from tests.conformance.merges.cluster import Cluster
from tests.conformance.merges.flux import Flux
from tests.conformance.repositories.parts import HARMLESS, LOSS, REFUSAL
from tests.conformance.stage import is_terminating


@dataclass(frozen=True)
class Outcome:
    applied: dict  # the manifests of each installation; empty after a refusal
    deleted: set  # this and the rest are titles
    lost: dict  # and for a custom resource, its CRD
    refused: dict  # the controller's words, by installation

    @property
    def harm(self):
        return REFUSAL if self.refused else LOSS if self.lost else HARMLESS


class Deployed:
    def __init__(self, repository, cluster, checkout, controller):
        self.cluster, self.checkout = cluster, checkout
        self._repository, self._controller = repository, controller
        self._live = {}

    def install(self):
        self.checkout.commit("The first commit", self._repository.files)
        self.checkout.merge()
        root = (self.checkout.path / self._repository.root).read_text()
        for each in (*self._repository.settings, *yaml.safe_load_all(root)):
            self.cluster.put(each)
        self._controller.follow()
        assert not self._controller.refusals()
        for each in self._repository.others:
            self.cluster.put(yaml.safe_load(self.checkout.placed(yaml.safe_dump(each))))
        self.cluster.discover_types()
        return self.merge()

    def merge(self):
        self.checkout.merge()
        self._controller.follow()
        self.cluster.settle()
        before, self._live = self._live, self.cluster.objects()
        deleted = {name for name, old in before.items() if _is_gone(old, self._live.get(name))}
        lost = {
            name: f"CRD widgets.{old['apiVersion'].partition('/')[0]}"
            for name, old in before.items()
            if old["kind"] in ("PersistentVolumeClaim", "Widget")
            if name in deleted or old["spec"].keys() - self._live[name]["spec"].keys()
        }
        refused = self._controller.refusals()
        applied = {} if refused else self._controller.applied(self._live)
        return Outcome(applied, deleted, lost, refused)


def _is_gone(old, new):
    return not new or is_terminating(new) or new["metadata"]["uid"] != old["metadata"]["uid"]


@contextmanager
def deployed(repository, tools, folder, programs):
    with (
        Cluster(folder) as cluster,
        checked_out(folder) as checkout,
    ):
        drivers = [tool.driver(cluster, tool.version) for tool in tools]
        for driver in drivers:
            driver.announce()
            driver.configure({})
            driver.start(programs, checkout.url)
        names = repository.controllers
        controller = (
            Argo(cluster) if "argocd" in names else Flux(cluster, "helm-controller" in names)
        )
        yield Deployed(repository, cluster, checkout, controller)
