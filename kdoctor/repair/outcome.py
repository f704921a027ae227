"""The report and exit code with which `fix` ends."""

from collections.abc import Sequence

from kdoctor.engine.examination import Examination
from kdoctor.engine.reporting import report_on
from kdoctor.model.operations import Requeue
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.report import FINDINGS, Gate, Report
from kdoctor.repair.planning import Request, in_scope
from kdoctor.repair.watching import Watch


def final_report(
    exam: Examination, request: Request, steps: Sequence[Step], watch: Watch
) -> tuple[Report, int]:
    """The report shows symptoms that other faults keep alive; the exit code leaves them out."""
    scope = in_scope(exam, request) + watch.lingering(exam)
    symptoms = [finding for name, finding in exam.findings.items() if name in watch.symptoms]
    went_wrong = any(
        s.status in WENT_WRONG and not isinstance(s.fix.operation, Requeue) for s in steps
    )
    code = FINDINGS if went_wrong else Gate().exit_code(report_on(exam, scope))
    return report_on(exam, scope + symptoms), code
