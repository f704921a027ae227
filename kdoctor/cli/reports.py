"""The flags that say how and where a report is written, and writing it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from typer import Option

from kdoctor.cli.flags import Verbose
from kdoctor.cli.terminal import show, tell, write
from kdoctor.files.report_file import ReportFile, is_open_as, is_same_file
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.shell import Flags
from kdoctor.output.document import as_json, as_yaml, document, fleet_document
from kdoctor.output.fleet import fleet_lines, merged
from kdoctor.output.github import as_github
from kdoctor.output.junit import as_junit
from kdoctor.output.lines import Line, as_plain_text
from kdoctor.output.markdown import as_markdown, fleet_as_markdown
from kdoctor.output.prometheus import as_prometheus
from kdoctor.output.sarif import sarif_log
from kdoctor.output.text import report_lines, verdict

Format = Literal["text", "json", "yaml", "junit", "sarif", "markdown", "github", "prometheus"]
_FORMATS = f"{', '.join(get_args(Format)[:-1])} or {get_args(Format)[-1]}"


@dataclass(frozen=True)
class Reporting:
    output: Annotated[Format, Option("--output", "-o", metavar="FORMAT", help=f"{_FORMATS}.")] = (
        "text"
    )
    verbose: Verbose = False
    report: Annotated[
        list[str] | None,
        Option(metavar="FORMAT=FILE", help="Also write this run's report there. Repeatable."),
    ] = None
    _files: list[tuple[Format, ReportFile]] = field(default_factory=list, init=False)

    def prepare(self, other_flags: Mapping[str, Any]) -> None:
        """Clear every file that can be cleared, also if another one is refused."""
        inputs, taken, problems = list(_files_among(other_flags.values())), list[Path](), []
        for given in self.report or ():
            try:
                output, path = _parsed(given)
                _require_free(path, inputs, taken)
                taken.append(path)
                self._files.append((output, ReportFile(path)))
            except KdoctorError as error:
                problems.append(error)
        if problems:
            raise problems[0]

    @property
    def with_uid(self) -> bool:
        """Whether a report may become a baseline, which is told apart by the cluster's uid."""
        return not {"json", "yaml"}.isdisjoint([self.output, *(each for each, _ in self._files)])

    def print(self, report: Report, gate: Gate) -> None:
        self._deliver(lambda output: _rendered(output, report, gate, self.verbose))
        if self.output == "github":
            tell(verdict(report))

    def print_fleet(self, fleet: Fleet, gate: Gate, flags: Flags) -> None:
        self._deliver(lambda output: _fleet_rendered(output, fleet, gate, flags, self.verbose))
        if self.output == "github":
            tell(verdict(merged(fleet)))

    def _deliver(self, rendered: Callable[[Format], str | Iterable[Line]]) -> None:
        """One place that cannot be written does not cost the others their report."""
        problems = []
        for output, file in self._files:
            page = rendered(output)
            try:
                file.write(page if isinstance(page, str) else as_plain_text(page))
            except KdoctorError as error:
                problems.append(error)
        page = rendered(self.output)
        if isinstance(page, str):
            write(page)
        else:
            show(page)
        if problems:
            raise problems[0]


def _parsed(given: str) -> tuple[Format, Path]:
    output, _, name = given.partition("=")
    if not name:
        raise KdoctorError(f"--report needs FORMAT=FILE, such as json=report.json, not {given!r}.")
    if output not in get_args(Format):
        raise KdoctorError(f"--report: {output!r} is not a format. Use {_FORMATS}.")
    if name.endswith(os.sep):
        raise KdoctorError(f"--report needs a file, and {name} is a folder.")
    return cast(Format, output), Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)


def _require_free(path: Path, inputs: Iterable[Path], taken: Iterable[Path]) -> None:
    if is_same_file(path, Path(os.devnull)):
        return
    if str(path) == "-" or (is_open_as(path, 1) and not os.isatty(1)):
        raise KdoctorError(f"--report: {path} is the standard output, whose format -o sets.")
    if any(is_same_file(path, each) for each in taken):
        raise KdoctorError(f"--report names {path} twice. Give each report a file of its own.")
    is_stdin = is_open_as(path, 0) and not os.isatty(0)
    if is_stdin or any(is_same_file(path, each) for each in inputs):
        raise KdoctorError(f"--report would overwrite {path}, which this run reads.")


def _files_among(values: Iterable[object]) -> Iterator[Path]:
    """Whatever other flags may name as a file, also as KEY=FILE."""
    for value in values:
        if isinstance(value, list | tuple):
            yield from _files_among(value)
        elif isinstance(value, Path):
            yield value
        elif isinstance(value, str) and ("." in value or os.sep in value):
            yield from map(Path, {value, value.rpartition("=")[2]})


def _rendered(output: Format, report: Report, gate: Gate, verbose: bool) -> str | Iterable[Line]:
    formats: dict[Format, Callable[[], str | Iterable[Line]]] = {
        "text": lambda: report_lines(report, verbose),
        "json": lambda: as_json(document(report)),
        "yaml": lambda: as_yaml(document(report)),
        "junit": lambda: as_junit(report, gate),
        "sarif": lambda: as_json(sarif_log(report, gate)),
        "markdown": lambda: as_markdown(report, verbose, gate),
        "github": lambda: as_github(report, gate),
        "prometheus": lambda: as_prometheus(Fleet((report,), {})),
    }
    return formats[output]()


def _fleet_rendered(
    output: Format, fleet: Fleet, gate: Gate, flags: Flags, verbose: bool
) -> str | Iterable[Line]:
    formats: dict[Format, Callable[[], str | Iterable[Line]]] = {
        "text": lambda: fleet_lines(fleet, flags, verbose),
        "json": lambda: as_json(fleet_document(fleet)),
        "yaml": lambda: as_yaml(fleet_document(fleet)),
        "markdown": lambda: fleet_as_markdown(fleet, verbose, gate),
        "prometheus": lambda: as_prometheus(fleet),
    }
    if output in formats:
        return formats[output]()
    strict = replace(gate, allow_incomplete=False)
    return _rendered(output, merged(fleet), strict if fleet.unreachable else gate, verbose)
