"""The report for someone on call."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from kdoctor.engine.link import symptoms_by_cause
from kdoctor.model.findings import RANK, Finding, LinkedFinding
from kdoctor.model.notes import step_number
from kdoctor.model.report import Report
from kdoctor.model.rules import InBaseline
from kdoctor.model.snapshot import Cluster
from kdoctor.model.version import VERSION
from kdoctor.model.words import count
from kdoctor.output.footnotes import footnotes
from kdoctor.output.lines import Line
from kdoctor.output.tree import Tree

_ALL_CLEAR = "No problems found."
_NO_ALL_CLEAR = "Nothing was found, but the run is incomplete, so there may be problems."


def where(cluster: Cluster, show: Callable[[str], str] = str) -> str:
    named = (
        f"Context {show(cluster.context)}, server {show(cluster.server)}, {show(cluster.version)}"
    )
    return named if cluster.server else "Offline, with no cluster"


def when(report: Report) -> str:
    seen_at = f" as of {report.seen_at:%Y-%m-%d %H:%M} UTC" if report.seen_at else ""
    return f"Checked by kdoctor {VERSION}{seen_at}"


def heading(cluster: Cluster, *more: str) -> Iterator[Line]:
    yield Line(where(cluster), style="bold")
    yield from (Line(each, style="dim") for each in more)
    yield Line()


def report_lines(report: Report, verbose: bool = False) -> Iterator[Line]:
    yield from heading(report.cluster, when(report))
    yield from findings_and_summary(report, with_coverage=True)


def findings_and_summary(report: Report, with_coverage: bool) -> Iterator[Line]:
    """Root causes, with their symptoms beneath."""
    symptoms = symptoms_by_cause(report.findings)
    # An error whose only cause is mere news must not hide beneath it.
    severity = {finding.id: finding.severity for finding in report.findings}
    roots = [
        finding
        for finding in report.findings
        if finding.severity not in (severity.get(cause) for cause in finding.caused_by)
    ]
    roots.sort(key=_place)
    tops = {finding.id for finding in roots}
    tree = Tree(
        lambda f: [each for each in symptoms.get(f.id, ()) if each.id not in tops], "Blocks: "
    )
    yield from tree.lines(roots)
    yield from _gaps(report, with_coverage)
    if not report.not_done or verdict(report) != _ALL_CLEAR:
        yield Line(verdict(report), style="bold")
    if report.not_done:
        yield Line(" ".join(report.not_done), label="Not done: ", style="bold yellow")
    yield from _next(report)


def _place(finding: Finding) -> tuple[bool, int, bool]:
    """Lost data, then the worst, and the steps to follow at the end."""
    has_steps = any(map(step_number, finding.fix.notes if finding.fix else ()))
    return not finding.comes_first, -RANK[finding.severity], has_steps


def page(
    report: Report, tree: Tree, tops: Sequence[LinkedFinding], verdict: str, with_coverage: bool
) -> Iterator[Line]:
    """The details from `tops` down, the gaps, and the summary with this verdict."""
    yield from heading(report.cluster, when(report))
    yield from tree.lines(sorted(tops, key=_place))
    yield from _gaps(report, with_coverage)
    yield Line(verdict, style="bold")
    yield from _next(report)


def verdict(report: Report) -> str:
    found, caveat = _found(report), report.caveat
    if caveat and found.startswith("No "):
        return f"{found.removesuffix('.')}, but {caveat}."
    return f"{found} {caveat[0].upper()}{caveat[1:]}." if caveat else found


def _found(report: Report) -> str:
    tally = Counter(finding.severity for finding in report.findings)
    counts = [count(tally[each], each) for each in ("error", "warning") if tally[each]]
    is_old = any(isinstance(r, InBaseline) and f.severity != "info" for f, r in report.ignored)
    if not counts and report.complete and is_old:
        return "No new problems found."
    if not counts:
        return _ALL_CLEAR if report.complete else _NO_ALL_CLEAR
    return f"Found {' and '.join(counts)}{'' if report.complete else '; the run is incomplete'}."


def _gaps(report: Report, with_coverage: bool) -> Iterator[Line]:
    for label, sentence in footnotes(report, with_coverage):
        yield Line(sentence, label=f"{label}: ", style="yellow" if label == "Not read" else "dim")


def _next(report: Report) -> Iterator[Line]:
    if report.next_command:
        yield Line(report.next_command, label="Next: ", style="bold", whole=True)
