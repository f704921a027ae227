"""Workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterator
from pathlib import Path

from kdoctor.model.findings import RANK, LinkedFinding
from kdoctor.model.report import Gate, Report
from kdoctor.output.findings import checkout_path, detail_lines
from kdoctor.output.footnotes import footnotes
from kdoctor.output.lines import printable, without_ci_commands

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_MESSAGES = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def as_github(report: Report, gate: Gate) -> str:
    """Root causes first, since GitHub shows only the first ten of each level."""
    findings = sorted(report.findings, key=lambda each: -RANK[each.severity])
    return "".join([*map(_annotation, findings), *_gaps(report, gate)])


def _annotation(finding: LinkedFinding) -> str:
    properties = {}
    if (where := finding.location) and (where.unlocated_template or Path(where.file).is_file()):
        properties["file"] = checkout_path(where).as_posix()
        properties |= {} if where.unlocated_template else {"line": str(where.line)}
    lines = [finding.message, *detail_lines(finding)]
    return _command(_LEVELS[finding.severity], lines, **properties, title=finding.code)


def _gaps(report: Report, gate: Gate) -> Iterator[str]:
    levels = {"Not read": "warning" if gate.allow_incomplete else "error", "Not tested": "notice"}
    for label, sentence in footnotes(report):
        if label in levels:
            yield _command(levels[label], [f"{label}: {sentence}"], title="kdoctor")


def _command(level: str, lines: list[str], **properties: str) -> str:
    def text(line: str) -> str:
        return without_ci_commands(printable(line))

    written = (f"{key}={text(each).translate(_IN_PROPERTIES)}" for key, each in properties.items())
    message = "\n".join(map(text, lines)).translate(_IN_MESSAGES)
    return f"::{level} {','.join(written)}::{message}\n"
