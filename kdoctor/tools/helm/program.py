"""The user's own Helm, of which only subcommands that cannot write to a cluster are started."""

import base64
import json
import re
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal

from kdoctor.model.errors import KdoctorError
from kdoctor.model.redaction import redact
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.helm import flags
from kdoctor.tools.helm.overlay import overlay
from kdoctor.tools.proposal import Setting
from kdoctor.tools.running import Output, Program, Running

Reading = Literal["template", "pull", "verify", "show", "dependency", "history", "get"]


@dataclass(frozen=True)
class Helm:
    program: Program
    major: Literal[3, 4]
    minor: int
    version: str  # as it is printed
    scratch: Path
    settings: tuple[str, ...] = ()  # flags for every subcommand

    @classmethod
    def of(cls, program: Program, scratch: Path) -> "Helm | None":
        """None if it is neither Helm 3 nor Helm 4."""
        if found := re.match(r"v([34])\.(\d+)(\.\d+)?", program.run("version", "--short").out):
            return cls(program, 3 if found[1] == "3" else 4, int(found[2]), found[0], scratch)
        return None

    def started(self, subcommand: Reading, *words: str) -> AbstractContextManager[Running]:
        return self.program.started(subcommand, *self.settings, *words)

    def run(self, subcommand: Reading, *words: str) -> Output:
        return self.program.run(subcommand, *self.settings, *words)

    def template(
        self,
        release: str,
        chart: Path,
        *words: str,
        revision: int,
        instead: Mapping[str, bytes | None],
        kube_version: str = "",
        apis: Collection[str] = (),
    ) -> Output:
        """Renders that revision. A version and APIs replace those that Helm assumes."""
        stand_in = str(overlay(chart, revision, len(apis), instead, self.scratch))
        told = [f"--kube-version={kube_version}"] if kube_version else []
        told += (f"--api-versions={each}" for each in sorted(apis))
        output = self.run("template", *told, *words, "--", release, stand_in)
        return replace(output, err=output.err.replace(stand_in, chart.name))

    def assumed_apis(self) -> set[str]:
        return set(self.evaluate(".Capabilities.APIVersions"))

    def evaluate(self, expression: str, *words: str) -> Any:
        """In a chart of no more than that. Raises ValueError, which may quote values."""
        chart = Path(mkdtemp(dir=self.scratch))
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
        (chart / "templates").mkdir()
        (chart / "templates/echo.yaml").write_text(f"is: {{{{ toJson {expression} | b64enc }}}}")
        output = self.run("template", *words, str(chart))
        if not (found := re.search(r"(?m)^is: (\S+)", output.out)):
            raise ValueError(error_in(output))
        return json.loads(base64.b64decode(found[1]))


def find_helm(line: CommandLine, setting: Setting) -> Helm:
    """It must know the command's flags, or the real command would not even start."""
    program = replace(
        Program.find("helm", line.typed, setting.seconds),
        environment=flags.environment_for(setting.access, setting.namespace),
    )
    with program.started("help", line.subcommand) as helping:
        helm, help_text = Helm.of(program, setting.scratch), helping.output().out
    if not helm:
        raise KdoctorError(f"`{line.typed} version` names neither Helm 3 nor Helm 4.")
    known = {*re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", help_text), *flags.NOT_IN_THE_HELP}
    if unknown := [name for name, _ in line.given if name not in known]:
        raise KdoctorError(f"Helm {helm.version} has no flag {unknown[0]} for `{line.subcommand}`.")
    groups = (f"--kube-as-group={each}" for each in setting.access.as_groups)
    return replace(helm, settings=(*line.repeated(*flags.SETTINGS), *groups))


def error_in(output: Output) -> str:
    """Without Helm's warnings and logs. It may quote values."""
    found = re.search(r"(?ms)^Error: (.*)", output.err)
    error = (found[1] if found else output.err).replace(
        "Use --debug flag to render out invalid YAML", ""
    )
    return error.strip() or f"exit code {output.code}"


def as_data(output: Output) -> Any:
    """Raises ValueError with Helm's reason."""
    if output.code:
        raise ValueError(redact(error_in(output)))
    try:
        return json.loads(output.out)
    except json.JSONDecodeError:
        raise ValueError("Helm printed no JSON") from None
