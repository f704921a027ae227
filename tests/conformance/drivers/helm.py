"""Helm 3 or 4.

A scene's settings are about the old release: `installed_by` which major version, with which
`install` flags, and whether it has been `uninstalled` since.
"""

from functools import cache

from tests.conformance.play import side_by_side
from tests.conformance.prediction import Question
from tests.conformance.scene import REMOVED
from tests.conformance.sources import write_chart
from tests.lab.tools import tools_dir


@cache
def helm_program(major):
    return tools_dir(helm=str(major)) / "helm"


def render(stage, scene, helm, name=None, release=None, home=None):
    """The new chart, as the manual says to render it."""
    chart = write_chart(stage.folder / "rendered" / scene.id, scene, "after", name)
    flags = ("-n", home or scene.id, "--include-crds")
    return stage.run(helm, "template", release or scene.id, chart, *flags).stdout


class Helm:
    def __init__(self, stage, version):
        self.stage, self._major = stage, int(version)

    def install(self, scenes):
        def install(scene):
            helm = helm_program(scene.settings.get("installed_by", self._major))
            flags = scene.settings.get("install", ())
            self.stage.run(helm, "install", *self._release(scene, "before"), *flags)
            if scene.settings.get("uninstalled"):
                self.stage.run(helm, "uninstall", scene.id, "-n", scene.id)

        side_by_side(install, [each for each in scenes if each.before is not None])

    def question(self, scene):
        if scene.after == REMOVED:
            return Question(["uninstall", "--uninstall", scene.id, "-n", scene.id], {})
        arguments = ["manifests", "-f", "new.yaml", "-n", scene.id]
        is_new = scene.before is None or scene.settings.get("uninstalled")
        if is_new:  # nothing else tells which Helm it will be
            arguments += ["--applier", f"helm{self._major}"]
        new = render(self.stage, scene, helm_program(self._major))
        return Question(arguments, {"new.yaml": new})

    def change(self, scenes):
        def change(scene):
            words = ["uninstall", scene.id, "-n", scene.id]
            if scene.after != REMOVED:
                words = ["upgrade", "--install", *self._release(scene, "after")]
            done = self.stage.run(helm_program(self._major), *words, check=False)
            return scene.id, {"refused": done.stderr if done.returncode else ""}

        return dict(side_by_side(change, scenes))

    def _release(self, scene, stage):
        chart = write_chart(self.stage.folder / "charts" / scene.id / stage, scene, stage)
        return scene.id, chart, "-n", scene.id
