"""Puts together the change that `helm install` or `helm upgrade` would make."""

import re
import time
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from kdoctor.files.chart_archive import read_chart_files
from kdoctor.files.charts import with_chart
from kdoctor.model.chart import HelmCommand, keys_of
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Blocker, Unread, Untested
from kdoctor.model.given_values import from_a_program, leaves
from kdoctor.model.manifest import Manifest, PrintedRelease
from kdoctor.model.options import Change
from kdoctor.model.preflight import CommandRefusal, Preflight
from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.helm import history
from kdoctor.tools.helm.fetching import chart_words, credentials_in, fetch_chart, with_dependencies
from kdoctor.tools.helm.history import Course, Obstacle
from kdoctor.tools.helm.locations import located
from kdoctor.tools.helm.program import Helm, as_data
from kdoctor.tools.helm.rendering import NO_SUCH_KIND, Renderer, Rendering
from kdoctor.tools.helm.values import Values, read_values, with_old
from kdoctor.tools.proposal import Proposal, Setting

RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9]([a-z0-9.-]*[a-z0-9])?")

# By how Helm's error starts: what is wrong, and the cure.
_FAULTS = {
    "chart requires kubeVersion": (
        "the chart does not support this version of Kubernetes",
        "Choose another version of the chart",
    ),
    "values don't meet": ("the values do not fit the chart's schema", "Correct the values"),
    "an error occurred while checking for chart dependencies": (
        "a dependency of the chart is missing",
        "Run `helm dependency build`, or add --dependency-update",
    ),
    "invalid argument": ("one of its flags is not valid", "Correct the flag"),
    "unable to build": ("it cannot use all of the manifests", "Correct the chart or the values"),
    "": ("the chart fails to render", "Correct the chart or the values"),
}
_WHATEVER_THE_VALUES = ("parse error", "chart requires", "an error occurred", "invalid argument")


class Deployment:
    def __init__(self, helm: Helm, line: CommandLine, setting: Setting) -> None:
        self._helm, self._line, self._setting = helm, line, setting
        self._name = _release_name(helm, line)
        self._ref = ObjectRef("helm.sh", "Release", setting.namespace, self._name)
        self._gaps: list[Unread | Untested] = []
        self._refusals: list[CommandRefusal] = []
        self._is_blind = setting.cluster is None  # nothing is known of the release
        self._lacks_old_values = self._lacks_new_defaults = False

    def proposal(self) -> Proposal:
        helm, line, setting = self._helm, self._line, self._setting
        chart = with_dependencies(helm, line, fetch_chart(helm, line))
        course, values = self._course_and_values()
        command = self._command(course, values)
        renderer = Renderer(
            helm=helm,
            line=line,
            setting=setting,
            chart=chart,
            release=self._name,
            course=course,
            values=values,
        )
        rendering = renderer.render()
        if rendering.error and values.defaults is not None:
            with_new_defaults = replace(renderer, values=replace(values, defaults=None))
            self._lacks_new_defaults = not with_new_defaults.render().error
        secrets = {*leaves([values.given, values.reused]), *credentials_in(line)}
        secrets -= {self._name, setting.namespace}
        manifests = self._manifests(rendering, chart, secrets)
        self._refuse_impossible_forcing(command)
        change = Change(
            files=command.chart_words[:1],
            manifests=manifests or (),
            offline=setting.cluster is None,
            home=setting.namespace,
            preflight=Preflight(refusals=tuple(self._refusals), gaps=tuple(self._gaps)),
        )
        if manifests is not None:
            change = with_chart(change, command, chart, lambda: renderer.render().manifests)
        if self._is_blind and setting.cluster:
            change = structs.replace(change, replaces=())
        return Proposal(change, frozenset(secrets))

    def _course_and_values(self) -> tuple[Course, Values]:
        helm, line, scratch = self._helm, self._line, self._setting.scratch
        if self._is_blind:
            course, values = history.blind_course(line), read_values(helm, line, scratch)
            if course.action == "upgrade" and _reuses_values(line, values):
                self._lacks_old_values = not line.is_on("--install")  # which must do without
                old = "the release's old values, which this command would reuse (--offline)."
                self._gaps.append(Untested(None, "offline", old))
            return course, values
        with helm.started("history", "--output=json", "--max=1000", self._name) as reading:
            values, answer = read_values(helm, line, scratch), reading.output()
        try:
            course = history.course_of(line, history.statuses(answer))
            if course.base and _reuses_values(line, values):
                get = "values", "--output=json", f"--revision={course.base}", self._name
                old_values = as_data(helm.run("get", *get)) or {}
                keeps_defaults = line.is_on("--reuse-values")
                defaults = as_data(helm.run("get", *get, "--all")) or {} if keeps_defaults else None
                values = with_old(values, old_values, defaults, scratch)
        except ValueError as error:
            self._is_blind = True
            self._lacks_old_values = line.subcommand == "upgrade" and _reuses_values(line, values)
            release = f"the release {self._ref.namespace}/{self._name}"
            why = f"Helm cannot read the history and the values of {release}: {error}"
            self._gaps.append(Unread(f"release/{self._name}", "unknown", why))
            return history.blind_course(line), values
        if course.obstacle:
            pending = Blocker(self._ref, "release-pending")
            self._refusals.append(course.obstacle.refusal(line, self._ref, pending))
        return course, values

    def _command(self, course: Course, values: Values) -> HelmCommand:
        line = self._line
        server_side = None
        if line.value("--server-side", "auto") != "auto":
            server_side = line.is_on("--server-side")
        return HelmCommand(
            action=course.action,
            release=self._name,
            namespace=self._setting.namespace,
            major=self._helm.major,
            chart_words=chart_words(line),
            set_keys=keys_of(values.given),
            reused_keys=keys_of(values.reused),
            keeps_old_defaults=values.defaults is not None,
            server_side=server_side,
            skip_crds=line.is_on("--skip-crds"),
            no_hooks=line.is_on("--no-hooks"),
            create_namespace=line.is_on("--create-namespace"),
            take_ownership=line.is_on("--take-ownership"),
            force_replace=line.is_on("--force-replace", "--force"),
            force_conflicts=line.is_on("--force-conflicts"),
            undoes_a_failure=line.is_on("--rollback-on-failure", "--atomic"),
        )

    def _manifests(
        self, rendering: Rendering, chart: Path, hidden: set[str]
    ) -> tuple[Manifest, ...] | None:
        """None if they are not known, which is not the same as none."""
        manifests, is_known = [], bool(rendering.text or not rendering.error)
        try:
            manifests = rendering.manifests
        except KdoctorError as error:
            is_known = False
            why = f"the chart renders something that is no Kubernetes object ({error})"
            self._refuse(from_a_program(why, hidden), "", "Correct the chart or the values")
        if rendering.error:
            self._explain(rendering, manifests, from_a_program(rendering.error, hidden))
        elif rendering.without_lookup and read_chart_files(chart).uses_lookup:
            what = f"what the chart's `lookup` finds: {rendering.without_lookup}."
            self._gaps.append(Untested(None, "lookup", what))
        printed = PrintedRelease(self._name, self._setting.namespace)
        found = located(manifests, printed, Path(self._line.arguments[-1]))
        return tuple(found) if is_known else None

    def _explain(self, rendering: Rendering, manifests: list[Manifest], says: str) -> None:
        error = rendering.error.replace("An error", "an error")
        if error.startswith("chart requires kubeVersion") and self._setting.is_minor_assumed:
            raise KdoctorError(f"Give --target-version, since Helm says {quoted(says)}.")
        is_a_guess = rendering.is_a_guess or self._lacks_old_values
        if is_a_guess and not error.startswith(_WHATEVER_THE_VALUES):
            why = f"the chart cannot be rendered as Helm would, and so fails with {quoted(says)}"
            self._gaps.append(Unread(f"release/{self._name}", "unrendered", why))
            return
        kinds = {*NO_SUCH_KIND.findall(error)}
        causes = tuple(
            Blocker(ObjectRef(each.group, each.kind, home, each.name))
            for each in manifests
            if (each.kind, each.api_version) in kinds
            for home in {each.namespace, each.namespace or self._setting.namespace}
        )
        why, cure = next(each for start, each in _FAULTS.items() if error.startswith(start))
        if self._lacks_new_defaults:
            why += ", since --reuse-values leaves out the new chart's defaults"
            cure = "Use --reset-then-reuse-values instead, with which it renders"
        self._refuse(why, says, cure, causes)

    def _refuse_impossible_forcing(self, command: HelmCommand) -> None:
        """Helm 4 notices these only once it applies."""
        if command.major == 3 or not (command.force_replace or command.force_conflicts):
            return
        if command.force_replace and command.force_conflicts:
            raise KdoctorError("Helm's --force-replace cannot be used with --force-conflicts.")
        server_side = command.server_side
        if command.action == "install" or (server_side is None and self._is_blind):
            return
        if server_side is None:
            server_side = "server-side apply" in self._helm.run("get", "metadata", self._name).out
        if server_side and command.force_replace:
            self._refuse(
                "--force-replace does not work with server-side apply, which it would use",
                "cannot use server-side apply and force replace together",
                "Add --server-side=false, or use --force-conflicts instead",
            )
        if command.force_conflicts and not server_side:
            self._refuse(
                "--force-conflicts needs server-side apply, which it would not use",
                "forceConflicts enabled when serverSideApply disabled",
                "Add --server-side=true, or drop --force-conflicts",
            )

    def _refuse(self, why: str, quote: str, cure: str, causes: tuple[Blocker, ...] = ()) -> None:
        self._refusals.append(Obstacle(why, quote, cure).refusal(self._line, self._ref, *causes))


def _reuses_values(line: CommandLine, values: Values) -> bool:
    is_told_to = line.is_on("--reuse-values") or line.is_on("--reset-then-reuse-values")
    return not line.is_on("--reset-values") and (is_told_to or not values.given)


def _release_name(helm: Helm, line: CommandLine) -> str:
    template = line.value("--name-template")
    is_generated = bool(template) or line.is_on("--generate-name")
    if len(line.arguments) != (1 if is_generated else 2):
        wanted = "only a chart, since it makes the name" if is_generated else "a name and a chart"
        number = len(line.arguments)
        raise KdoctorError(
            f"`helm {line.subcommand}` needs {wanted}, but was given {number} words."
        )
    name = line.arguments[0]
    if template:
        try:
            name = helm.evaluate(".Release.Name", f"--name-template={template}")
        except ValueError:
            raise KdoctorError("Helm cannot make a release's name of --name-template.") from None
    elif is_generated:
        name = f"{Path(name).name.partition('.')[0] or 'chart'}-{int(time.time())}"
    if not RELEASE_NAME.fullmatch(name):
        raise KdoctorError(
            "A release's name must be at most 53 lower-case letters, digits, dashes and dots."
        )
    return name
