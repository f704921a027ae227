"""The report and exit code with which `fix` ends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.engine.examination import Examination
from kdoctor.engine.reporting import report_on
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.report import FINDINGS, Gate, Report
from kdoctor.model.words import count
from kdoctor.repair.planning import Request, in_scope
from kdoctor.repair.watching import Watch


def final_report(
    exam: Examination, request: Request, steps: Sequence[Step], watch: Watch
) -> tuple[Report, int]:
    """The report shows symptoms that other faults keep alive; the exit code leaves them out."""
    scope = in_scope(exam, request) + watch.lingering(exam)
    symptoms = [finding for name, finding in exam.findings.items() if name in watch.symptoms]
    went_wrong = any(s.status in WENT_WRONG and s.leaves_a_trace for s in steps)
    code = FINDINGS if went_wrong else Gate().exit_code(report_on(exam, scope))
    report = report_on(exam, scope + symptoms)
    return replace(
        report, notes=(*report.notes, *_selector_notes(exam, request, steps, report))
    ), code


def _selector_notes(
    exam: Examination, request: Request, steps: Sequence[Step], report: Report
) -> Iterator[str]:
    """A mistyped selector must not look like a healthy cluster."""
    if not request.has_selector:
        return
    if not steps and not report.findings and not report.ignored:
        yield "No finding matches the selectors."
    shown = {finding.id for finding in report.findings} | exam.ignored.keys()
    if others := [
        f for f in exam.own(request.names) if f.id not in shown and f.severity == "error"
    ]:
        yield f"Left out by the selectors: {count(len(others), 'error')}."
