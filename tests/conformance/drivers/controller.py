"""What the drivers of GitOps controllers have in common."""

import socket
import time

import yaml

from tests.conformance.prediction import Question
from tests.conformance.scene import REMOVED, merged
from tests.conformance.stage import is_held
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.waiting import until

# Nothing tells that a tool will never finish. With an object that cannot go, this long will do.
_PATIENCE_SECONDS = 25


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Controller:
    """A subclass says what stands for a scene's installation, and when the tool has finished."""

    kind: str
    api_version: str
    home: str  # the tool's namespace
    workload: str  # the name of its Deployment
    image: str

    url = "http://127.0.0.1:1"  # of the repositories, once it has started

    def __init__(self, stage, version):
        self.stage, self.api, self.version = stage, stage.api, version

    def parent(self, scene, stage):
        settings = scene.settings
        if stage == "after":
            settings = merged(settings, scene.new_settings)
        return merged(self.usual_parent(scene, stage), scene.own(settings))

    def announce(self):
        """What tells the version in a real cluster. It never gets a pod."""
        containers = [{"name": "main", "image": f"{self.image}:v{self.version}"}]
        self.stage.put(objects.namespace(self.home))
        self.api.create(objects.deployment(f"{self.home}/{self.workload}", containers=containers))

    def configure(self, config):
        assert not config

    def create_crds(self, folder):
        for file in sorted(folder.glob("*.yaml")):
            for crd in filter(None, yaml.load_all(file.read_text(), yaml.CSafeLoader)):
                self.api.create(crd)
                until(lambda crd=crd: self.api.condition(crd, "Established").get("status"))

    def install(self, scenes):
        self.publish(scenes)
        installed = [each for each in scenes if each.before is not None]
        for scene in installed:
            self.api.create(self.parent(scene, "before"))
        endings = self._endings(installed, "before")
        failed = {e.name: endings[e.id] for e in installed if endings[e.id].get("refused")}
        assert not failed, failed

    def question(self, scene):
        parent = self.usual_parent(scene, "before")
        written = f"{self.kind}/{parent['metadata']['namespace']}/{scene.id}"
        if scene.after == REMOVED:
            return Question(["uninstall", "--uninstall", written], {})
        files = {"new.yaml": self.rendered(scene)}
        if not (scene.new_settings or scene.before is None or self.kind == "HelmRelease"):
            return Question(["manifests", "-f", "new.yaml", "--replaces", written], files)
        files["parent.yaml"] = as_yaml(self.parent(scene, "after"))
        arguments = ["manifests", "-f", "parent.yaml", "--rendered", f"{written}=./new.yaml"]
        return Question(arguments, files)

    def change(self, scenes):
        for scene in scenes:
            self.begin(scene)
        return self._endings(scenes, "after")

    def begin(self, scene):
        if scene.after == REMOVED:
            self.api.delete(self.usual_parent(scene, "before"))
        elif scene.before is None:
            self.api.create(self.parent(scene, "after"))
        else:
            new = self.parent(scene, "after")
            replacement = [{"op": "replace", "path": "/spec", "value": new["spec"]}]
            path = f"{self.api.path(new)}?fieldManager=kubectl"
            self.api.request("PATCH", path, replacement, "application/json-patch+json")

    def removal_ending(self, scene, live):
        return None if live else {}

    def _endings(self, scenes, stage):
        endings, since = {}, time.monotonic()

        def have_all_ended():
            nonlocal since
            for scene in (each for each in scenes if each.id not in endings):
                live = self.api.get(self.usual_parent(scene, "before"))
                if stage == "after" and scene.after == REMOVED:
                    ending = self.removal_ending(scene, live)
                else:
                    ending = self.ending(scene, live, stage)
                if ending is not None:
                    endings[scene.id], since = ending, time.monotonic()
            if time.monotonic() - since > _PATIENCE_SECONDS:
                for key, those in self.stage.look().items():
                    if key and any(map(is_held, those)):
                        endings.setdefault(key, {"hung": True})
            return all(each.id in endings for each in scenes)

        try:
            until(have_all_ended, timeout=200)
        except TimeoutError:
            open_ = {
                each.name: self.api.get(self.usual_parent(each, "before")).get("status")
                for each in scenes
                if each.id not in endings
            }
            raise TimeoutError(f"These have not ended: {open_}") from None
        return endings
