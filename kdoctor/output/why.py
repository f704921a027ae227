"""The answer of `why`, as text."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.model.check import says_what_is_wrong
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.words import some
from kdoctor.output.lines import Line
from kdoctor.output.text import page
from kdoctor.output.tree import Tree

_STATES = {"error": "does not work", "warning": "has a problem", "info": "has a finding"}


def why_lines(subject: ObjectRef, report: Report, verbose: bool = False) -> Iterator[Line]:
    """The subject, with what holds it beneath."""
    report = report if verbose else _without_ways_to_delete(subject, report)
    by_id = {finding.id: finding for finding in report.findings}
    causes = {cause for finding in report.findings for cause in finding.caused_by}
    tree = Tree(lambda f: [by_id[c] for c in f.caused_by if c in by_id], "Because: ", verbose)
    tops = [finding for finding in report.findings if finding.id not in causes]
    return page(report, tree, tops, _verdict(subject, report), with_coverage=not report.findings)


def _without_ways_to_delete(subject: ObjectRef, report: Report) -> Report:
    """Whoever asks about a broken operator must not take its removal for the cure."""
    own = (each for each in report.findings if says_what_is_wrong(report.checks, subject, each))
    if all(each.severity == "info" for each in own):
        return report
    findings = (
        structs.replace(each, fix=None) if _is_a_consequence(report, each) else each
        for each in report.findings
    )
    return replace(report, findings=tuple(findings))


def _is_a_consequence(report: Report, finding: LinkedFinding) -> bool:
    """Whether it says what deleting the subject would do."""
    return any(each.follows_subject and each.name == finding.check for each in report.checks)


def _verdict(subject: ObjectRef, report: Report) -> str:
    """Whether it works, if it does not, and then its deletion."""
    own = [each for each in report.findings if says_what_is_wrong(report.checks, subject, each)]
    told = {name for each in own for name in (each.id, *each.caused_by)}
    rest = tuple(each for each in report.findings if each.id not in told)
    deletion = replace(report, findings=rest)
    states = [e.details.get("state", _STATES[e.severity]) for e in own]
    if not states:
        return _of_deletion(f"the deletion of {subject}", deletion)
    return f"{subject} {states[0]}. {_of_deletion('its deletion', deletion)}"


def _of_deletion(deletion: str, report: Report) -> str:
    if any(finding.severity != "info" for finding in report.findings):
        return f"{deletion[0].upper()}{deletion[1:]} is blocked."
    if report.waits_for:
        waits = f"waits for {some(report.waits_for)}"
        return f"{deletion[0].upper()}{deletion[1:]} {waits}; it is too early to call it stuck."
    if report.ignored:
        return f"Apart from what is ignored, nothing is known to block {deletion}."
    if not report.complete:
        return f"Nothing that could be read blocks {deletion}."
    if any(_is_a_consequence(report, finding) for finding in report.findings):
        return (
            f"Nothing is known to block {deletion}, but read above what it would delete or break."
        )
    if needed := [f.details["finalizer"] for f in report.findings if "finalizer" in f.details]:
        waits = f"would wait for the removal of {some(dict.fromkeys(needed))}"
        return f"Nothing is known to block {deletion}, which {waits}."
    known = "is known to block" if report.findings else "blocks"
    return f"Nothing {known} {deletion}."
