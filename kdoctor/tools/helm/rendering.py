"""Renders a chart with `helm template`, as the real install or upgrade would."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec import ValidationError

from kdoctor.files.chart_archive import read_chart_files
from kdoctor.files.manifests import read_rendered
from kdoctor.files.quick_yaml import load_outlines
from kdoctor.files.yaml_text import as_yaml
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest, is_in_crds_folder
from kdoctor.model.refs import Resource, join_api_version
from kdoctor.model.shapes import to_shape
from kdoctor.resources.crds import Crd, resource_of
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.helm import flags
from kdoctor.tools.helm.history import Course
from kdoctor.tools.helm.program import Helm, error_in
from kdoctor.tools.helm.values import Values
from kdoctor.tools.proposal import Setting

FILE = "<helm template>"
NO_SUCH_KIND = re.compile(r'no matches for kind "([^"]+)" in version "([^"]+)"')

_LOOKS_UP_SINCE = 3, 13  # --dry-run=server
_MAY_NOT_LOOK_UP = re.compile(r"(?s)error calling lookup: .*(forbidden|Unauthorized)")
_NO_ANSWER = re.compile(r"(?i)cluster unreachable|reachability check failed|could not get server")
_OUTLINE = re.compile(r"(?m)^(?:# Source|apiVersion|kind): .*")


@dataclass(frozen=True)
class Rendering:
    """An error may quote values."""

    text: str = field(default="", repr=False)
    crds: str = field(default="", repr=False)  # those of crds/, if `text` lacks them
    error: str = field(default="", repr=False)  # the real command would stop with it
    without_lookup: str = ""  # why `lookup` found nothing, as a clause
    is_a_guess: bool = False  # the error may only come from that

    @cached_property
    def manifests(self) -> list[Manifest]:
        return [*read_rendered(self.crds, FILE), *read_rendered(self.text, FILE)]


@dataclass(frozen=True, kw_only=True)
class Renderer:
    helm: Helm
    line: CommandLine
    setting: Setting
    chart: Path
    release: str
    course: Course
    values: Values

    def render(self) -> Rendering:
        if self.setting.cluster is None:
            return self._offline()
        validate = ["--validate"] if self.helm.major == 3 else []
        first = self._template(*validate, *self._lookups)
        if _NO_ANSWER.search(first.error):
            raise KdoctorError("Helm cannot reach the cluster, although kdoctor can.")
        if not self._lookups:
            first = replace(first, without_lookup="`helm template` needs Helm 3.13 for it")
        if first.error:
            return self._despite(first)
        # An install creates crds/ first, so its templates see APIs that are not served yet.
        if not (brought := self._brought_by(first)):
            return first
        second = self._for_the_cluster(brought)
        is_alike = _OUTLINE.findall(first.text) == _OUTLINE.findall(second.text)
        return first if is_alike or (second.error and second.without_lookup) else second

    def _offline(self) -> Rendering:
        version = f"v1.{self.setting.offline_minor}.0"
        apis = self.setting.offline_apis(self.helm.assumed_apis())
        rendering = self._told(version, apis, looks_up=False)
        is_upgrade = self.course.action == "upgrade"
        if rendering.error and is_upgrade and read_chart_files(self.chart).uses_lookup:
            # Many charts refuse an upgrade in which `lookup` finds no password.
            rendering = replace(self, course=Course("install"))._told(version, apis, looks_up=False)
        return replace(rendering, without_lookup="it needs a cluster (--offline)")

    def _despite(self, first: Rendering) -> Rendering:
        """Helm's refusal must not hide the manifests, and may not be one in the real command."""
        may_look_up = not _MAY_NOT_LOOK_UP.search(first.error)
        brought = self._brought_by(None)
        second = self._for_the_cluster(brought, may_look_up)
        if not second.error and (really := self._brought_by(second)) != brought:
            brought, second = really, self._for_the_cluster(really, may_look_up)
        unserved = {f"{api}/{kind}" for kind, api in NO_SUCH_KIND.findall(first.error)}
        if not may_look_up or (unserved and unserved <= brought):
            return replace(second, is_a_guess=bool(second.without_lookup))
        if brought and not (unserved or second.error) and self._for_the_cluster(set()).error:
            return second  # a template insists on the chart's own CRDs
        return replace(second, error=first.error)

    def _for_the_cluster(self, brought: set[str], may_look_up: bool = True) -> Rendering:
        """Helm does not ask the server for the kinds here. Only Helm 3 can then look things up."""
        assert self.setting.cluster
        snapshot = self.setting.cluster()
        apis = apis_of(snapshot.discovery.resources) | snapshot.discovery.failed.keys() | brought
        looks_up = may_look_up and self.helm.major == 3 and bool(self._lookups)
        rendering = self._told(snapshot.cluster.version, apis, looks_up)
        if looks_up:
            return rendering
        why = "Helm cannot do that before all the chart's kinds are served"
        return replace(rendering, without_lookup=why if may_look_up else "you lack a right for it")

    def _told(self, version: str, apis: set[str], looks_up: bool) -> Rendering:
        return self._template(*(self._lookups if looks_up else ()), version=version, apis=apis)

    @property
    def _lookups(self) -> list[str]:
        return ["--dry-run=server"] if (self.helm.major, self.helm.minor) >= _LOOKS_UP_SINCE else []

    def _template(self, *how: str, version: str = "", apis: Collection[str] = ()) -> Rendering:
        defaults = None if self.values.defaults is None else as_yaml(self.values.defaults)
        # With --is-upgrade Helm leaves ownership to the checks. The revision tells the truth.
        own = *self.line.repeated(*flags.RENDERING), *self.values.words, "--is-upgrade", *how
        template = partial(
            self.helm.template,
            self.release,
            self.chart,
            *own,
            revision=self.course.revision,
            instead={"values.yaml": defaults},
            kube_version=version,
            apis=apis,
        )
        output, crds = template("--include-crds"), ""
        if not output.code and (post := self.line.repeated(*flags.POST_RENDERING)):
            crds = _only_crds_folder(output.out)  # the real command never shows it those
            output = template(*post)
        if output.code:
            return Rendering(error=error_in(output))
        return Rendering(output.out, crds)

    def _brought_by(self, rendering: Rendering | None) -> set[str]:
        """The APIs that crds/ adds. Without a rendering, disabled subcharts count too."""
        if self.course.action != "install" or self.line.is_on("--skip-crds"):
            return set()
        bodies: list[Any] = []
        with suppress(KdoctorError):  # what cannot be read becomes a finding later
            if rendering:
                bodies = [each.body for each in rendering.manifests if each.from_crds_folder]
            else:
                bodies = load_outlines(self.helm.run("show", "crds", str(self.chart)).out, FILE)
        defined = []
        for body in bodies:
            with suppress(ValidationError):
                defined.append(resource_of(to_shape(body, Crd)))
        if not (defined and self.setting.cluster):
            return set()
        return apis_of(defined) - apis_of(self.setting.cluster().discovery.resources)


def apis_of(resources: Iterable[Resource]) -> set[str]:
    """As `.Capabilities.APIVersions` has them."""
    served = [(join_api_version(r.group, each), r.kind) for r in resources for each in r.versions]
    return {each for api, kind in served for each in (api, f"{api}/{kind}")}


def _only_crds_folder(text: str) -> str:
    files = re.split(r"(?m)^(?=---\n# Source: )", text)
    return "".join(e for e in files if is_in_crds_folder(e.removeprefix("---\n# Source: ")))
