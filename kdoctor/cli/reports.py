"""Print the result of `check` in the format that was asked for."""

from dataclasses import replace
from typing import Literal

from kdoctor.cli.terminal import emit, tell, write
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.shell import Flags
from kdoctor.output.document import as_json, document, fleet_document
from kdoctor.output.fleet import fleet_lines, merged
from kdoctor.output.github import as_github
from kdoctor.output.junit import as_junit
from kdoctor.output.markdown import as_markdown, fleet_as_markdown
from kdoctor.output.prometheus import as_prometheus
from kdoctor.output.sarif import sarif_log
from kdoctor.output.text import report_lines, verdict

Format = Literal["text", "json", "yaml", "junit", "sarif", "markdown", "github", "prometheus"]


def print_report(output: Format, report: Report, gate: Gate) -> None:
    if output == "junit":
        write(as_junit(report, gate))
    elif output == "sarif":
        write(as_json(sarif_log(report, gate)))
    elif output == "markdown":
        write(as_markdown(report))
    elif output == "github":
        write(as_github(report, gate))
        tell(verdict(report))
    elif output == "prometheus":
        write(as_prometheus(Fleet((report,), {})))
    else:
        emit(output, report_lines(report), lambda: document(report))


def print_fleet(output: Format, fleet: Fleet, gate: Gate, flags: Flags) -> None:
    if output in ("junit", "sarif", "github"):
        strict = replace(gate, allow_incomplete=False)
        print_report(output, merged(fleet), strict if fleet.unreachable else gate)
    elif output == "markdown":
        write(fleet_as_markdown(fleet))
    elif output == "prometheus":
        write(as_prometheus(fleet))
    else:
        emit(output, fleet_lines(fleet, flags), lambda: fleet_document(fleet))
