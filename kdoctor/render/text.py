"""The report for someone on call."""

from collections import Counter
from collections.abc import Callable, Iterator

from kdoctor.engine.link import symptoms_by_cause
from kdoctor.model.findings import RANK, Finding
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.snapshot import Cluster
from kdoctor.model.words import count, some
from kdoctor.render.lines import Line
from kdoctor.render.tree import Tree

_MOST_UNREAD = 8
_ALL_CLEAR = "No problems found."
_NO_ALL_CLEAR = "Nothing found, but this is no all-clear: the run is incomplete."


def where(cluster: Cluster, show: Callable[[str], str] = str) -> str:
    named = (
        f"Context {show(cluster.context)}, server {show(cluster.server)}, {show(cluster.version)}"
    )
    return named if cluster.server else "Offline, with no cluster"


def heading(cluster: Cluster) -> Iterator[Line]:
    yield Line(where(cluster), style="bold")
    yield Line()


def report_lines(report: Report) -> Iterator[Line]:
    yield from heading(report.cluster)
    yield from findings_and_summary(report)


def findings_and_summary(report: Report) -> Iterator[Line]:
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
    yield from _gaps(report)
    if not report.not_done or verdict(report) != _ALL_CLEAR:
        yield Line(verdict(report), style="bold")
    if report.not_done:
        yield Line(" ".join(report.not_done), label="Not done: ", style="bold yellow")
    yield from _next(report)


def _place(finding: Finding) -> tuple[bool, int, bool]:
    """Lost data, then the worst, and the steps to follow at the end."""
    return not finding.comes_first, -RANK[finding.severity], finding.code == "uninstall-order"


def why_lines(subject: ObjectRef, report: Report) -> Iterator[Line]:
    """The subject, with what holds it beneath."""
    yield from heading(report.cluster)
    by_id = {finding.id: finding for finding in report.findings}
    causes = {cause for finding in report.findings for cause in finding.caused_by}
    tree = Tree(lambda f: [by_id[cause] for cause in f.caused_by if cause in by_id], "Because: ")
    yield from tree.lines(sorted((f for f in report.findings if f.id not in causes), key=_place))
    yield from _gaps(report)
    yield Line(_why_verdict(subject, report), style="bold")
    yield from _next(report)


def _why_verdict(subject: ObjectRef, report: Report) -> str:
    if any(finding.severity != "info" for finding in report.findings):
        return f"The deletion of {subject} is blocked."
    if report.waits_for:
        waits = f"waits for {some(report.waits_for)}"
        return f"The deletion of {subject} {waits}; it is too early to call it stuck."
    if report.ignored:
        return f"Apart from what is ignored, nothing is known to block the deletion of {subject}."
    if not report.complete:
        return f"Nothing that could be read blocks the deletion of {subject}."
    if any(finding.check == "uninstall" for finding in report.findings):
        return f"Nothing is known to block the deletion of {subject}, but mind what it does."
    if needed := [f.details["finalizer"] for f in report.findings if "finalizer" in f.details]:
        waits = f"would wait for the removal of {some(dict.fromkeys(needed))}"
        return f"Nothing is known to block the deletion of {subject}, which {waits}."
    known = "is known to block" if report.findings else "blocks"
    return f"Nothing {known} the deletion of {subject}."


def verdict(report: Report) -> str:
    tally = Counter(finding.severity for finding in report.findings)
    counts = [count(tally[each], each) for each in ("error", "warning") if tally[each]]
    if not counts:
        return _ALL_CLEAR if report.complete else _NO_ALL_CLEAR
    return f"Found {' and '.join(counts)}{'' if report.complete else '; the run is incomplete'}."


def gap_sentences(report: Report) -> Iterator[tuple[str, str]]:
    """What the report leaves out, and what it covers, as (label, sentence)."""
    for reason, entries in grouped(report.unread, lambda each: each.reason).items():
        named = [f"{each.resource} ({each.message or reason})" for each in entries]
        if len(entries) > _MOST_UNREAD or reason == "forbidden":
            named = [f"{some((each.resource for each in entries), _MOST_UNREAD)} ({reason})"]
        yield from (("Not read", each) for each in named)
    for reason, trials in grouped(report.untested, lambda each: each.reason).items():
        why = trials[0].message if reason == "untested" else reason
        yield "No dry run", f"{some(dict.fromkeys(each.object for each in trials))} ({why})"
    for reason, ignored in grouped(report.ignored, lambda each: each[1].reason).items():
        yield "Ignored", f"{some(dict.fromkeys(each.object for each, _ in ignored))} ({reason})"
    yield from (("Passed", each) for each in report.passed)
    lists = {"Skipped": report.skipped, "Excluded": report.excluded, "Examined": report.examined}
    yield from ((label, ", ".join(names)) for label, names in lists.items() if names)
    yield from (("Note", note) for note in report.notes if note not in report.not_done)


def _gaps(report: Report) -> Iterator[Line]:
    for label, sentence in gap_sentences(report):
        yield Line(sentence, label=f"{label}: ", style="yellow" if label == "Not read" else "dim")


def _next(report: Report) -> Iterator[Line]:
    if report.next_command:
        yield Line(report.next_command, label="Next: ", style="bold", whole=True)
