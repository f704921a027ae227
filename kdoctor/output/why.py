"""The answer of `why`, as text."""

from collections.abc import Iterator

from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.words import some
from kdoctor.output.lines import Line
from kdoctor.output.text import page
from kdoctor.output.tree import Tree


def why_lines(subject: ObjectRef, report: Report, verbose: bool = False) -> Iterator[Line]:
    """The subject, with what holds it beneath."""
    by_id = {finding.id: finding for finding in report.findings}
    causes = {cause for finding in report.findings for cause in finding.caused_by}
    tree = Tree(lambda f: [by_id[c] for c in f.caused_by if c in by_id], "Because: ", verbose)
    tops = [finding for finding in report.findings if finding.id not in causes]
    return page(report, tree, tops, _verdict(subject, report), with_coverage=not report.findings)


def _verdict(subject: ObjectRef, report: Report) -> str:
    if any(finding.severity != "info" for finding in report.findings):
        return f"The deletion of {subject} is blocked."
    if report.waits_for:
        waits = f"waits for {some(report.waits_for)}"
        return f"The deletion of {subject} {waits}; it is too early to call it stuck."
    if report.ignored:
        return f"Apart from what is ignored, nothing is known to block the deletion of {subject}."
    if not report.complete:
        return f"Nothing that could be read blocks the deletion of {subject}."
    of_consequences = {check.name for check in report.checks if check.follows_subject}
    if any(finding.check in of_consequences for finding in report.findings):
        return (
            f"Nothing is known to block the deletion of {subject}, but read above what it would "
            "delete or break."
        )
    if needed := [f.details["finalizer"] for f in report.findings if "finalizer" in f.details]:
        waits = f"would wait for the removal of {some(dict.fromkeys(needed))}"
        return f"Nothing is known to block the deletion of {subject}, which {waits}."
    known = "is known to block" if report.findings else "blocks"
    return f"Nothing {known} the deletion of {subject}."
