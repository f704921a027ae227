"""Gets the chart that a command names onto disk."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from kdoctor.model.errors import KdoctorError
from kdoctor.model.given_values import from_a_program
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import CommandLine, without_login
from kdoctor.tools.helm import flags
from kdoctor.tools.helm.overlay import writable_copy
from kdoctor.tools.helm.program import Helm, error_in
from kdoctor.tools.running import Output

_FOR_REGISTRIES = (
    "--plain-http",
    "--insecure-skip-tls-verify",
    "--ca-file",
    "--cert-file",
    "--key-file",
)


def fetch_chart(helm: Helm, line: CommandLine) -> Path:
    """A folder or an archive."""
    chart = line.arguments[-1].strip()
    may_be_local = helm.major == 3 or not line.value("--repo")
    if may_be_local and os.path.exists(chart):  # noqa: PTH110 (Path.exists can raise)
        if line.is_on("--verify"):
            words = *line.repeated("--keyring"), "--", chart
            _require(helm.run("verify", *words), line, "cannot be verified")
        return Path(chart).absolute()
    if "=" in chart and "://" not in chart:
        raise KdoctorError("Helm would take a KEY=VALUE for the chart. Each needs its own --set.")
    if may_be_local and chart.startswith((".", os.sep)):
        raise KdoctorError(f"The chart {chart} does not exist.")
    folder = helm.scratch / "pulled"
    folder.mkdir()
    words = *line.repeated(*flags.FETCHING), f"--destination={folder}", "--", chart
    _require(helm.run("pull", *words), line, "cannot be fetched")
    pulled = [each for each in folder.iterdir() if each.suffix != ".prov"]
    if len(pulled) != 1:
        raise KdoctorError(f"`helm pull` did not leave one archive of {without_login(chart)}.")
    return pulled[0]


def with_dependencies(helm: Helm, line: CommandLine, chart: Path) -> Path:
    """--dependency-update fetches them only if one is missing. Here they go into a copy."""
    if not (line.is_on("--dependency-update") and chart.is_dir()):
        return chart
    if not re.search(r"(?m)\tmissing\s*$", helm.run("dependency", "list", str(chart)).out):
        return chart
    copy = writable_copy(chart, helm.scratch)
    for_registries = line.repeated(*_FOR_REGISTRIES) if (helm.major, helm.minor) >= (3, 17) else []
    output = helm.run("dependency", "update", *for_registries, str(copy))
    _require(output, line, "has dependencies that cannot be fetched")
    return copy


def chart_words(line: CommandLine) -> tuple[str, ...]:
    """What names the same chart in advice."""
    words = [without_login(line.arguments[-1])]
    for name in ("--version", "--repo"):
        if value := line.value(name):
            words += name, without_login(value)
    switches = ("--devel", "--plain-http", "--insecure-skip-tls-verify")
    return *words, *filter(line.is_on, switches)


def credentials_in(line: CommandLine) -> set[str]:
    urls = (line.arguments[-1], line.value("--repo"), *line.items("--values"))
    parts = (part for each in urls for part in re.findall(r"://[^/:]*:([^/]*)@|\?(.*)", each))
    found = {each for pair in parts for each in pair} | {line.value("--password")}
    return {*found, *map(unquote, found)} - {""}


def _require(output: Output, line: CommandLine, otherwise: str) -> None:
    if output.code:
        says = quoted(from_a_program(error_in(output), credentials_in(line)))
        chart = without_login(line.arguments[-1])
        raise KdoctorError(f"The chart {chart} {otherwise}. Helm says {says}.")
