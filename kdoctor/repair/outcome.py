"""The report and exit code with which `fix` ends."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.engine.examination import Examination
from kdoctor.engine.reporting import report_on
from kdoctor.facts.objects.catalogue import is_kubernetes_own
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.plan import WENT_WRONG, Status, Step
from kdoctor.model.report import FINDINGS, Gate, Report
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.repair.planning import in_scope
from kdoctor.repair.progress import RepairProgress
from kdoctor.repair.request import Request
from kdoctor.resources.namespaces import CONTENT_FINALIZER

_LEFT: dict[Status, str] = {
    "refused": "refused",
    "failed": "failed",
    "reverted": "reverted by something else",
    "declined": "declined",
    "withheld": "left alone",
    "blocked": "blocked",
    "manual": "left to do by hand",
    "irreversible": "that cannot be undone",
}


def final_report(
    exam: Examination, request: Request, steps: Sequence[Step], recovery: RepairProgress
) -> tuple[Report, int]:
    """The report shows symptoms that other faults keep alive; the exit code leaves them out."""
    scope = in_scope(exam, request) + recovery.lingering(exam)
    symptoms = [finding for name, finding in exam.findings.items() if name in recovery.symptoms]
    went_wrong = any(s.status in WENT_WRONG and s.leaves_a_trace for s in steps)
    code = FINDINGS if went_wrong else Gate().exit_code(report_on(exam, scope))
    report = report_on(exam, scope + symptoms)
    never = [name for name in request.finalizers if is_kubernetes_own(name)]
    uncleared = list(_uncleared(request, steps, report))
    if uncleared or any(_holds_a_deletion(exam.snapshot, name) for name in never):
        code = FINDINGS
    not_done = (
        *steps_left(steps),
        *uncleared,
        *(f"Kubernetes owns the finalizer {name}, and kdoctor never removes it." for name in never),
        *(_selector_notes(exam, request, steps, report) if request.has_selector else ()),
    )
    return replace(report, not_done=not_done), code


def steps_left(steps: Sequence[Step]) -> Iterator[str]:
    """Counted as changes, since one numbered step of a plan may be on many objects."""
    tally = Counter(step.status for step in steps)
    if left := [f"{count(tally[s], 'change')} {words}" for s, words in _LEFT.items() if tally[s]]:
        yield f"{', '.join(left)}."


def _uncleared(request: Request, steps: Sequence[Step], report: Report) -> Iterator[str]:
    """Whoever asks for a finalizer to come off every object must hear that it has not."""
    step_for = {step.finding: step for step in steps}
    planned = {step.finding for step in steps if step.status == "planned"}  # in a dry run
    left = [each for each in report.findings if request.selects(each) and each.id not in planned]
    for name in (each for each in request.clearing if not is_kubernetes_own(each)):
        if holders := [each for each in left if each.details.get("finalizer") == name]:
            why = _why_left(holders[0], step_for.get(holders[0].id)).removesuffix(".")
            yield f"The finalizer {name} stays on {some(each.object for each in holders)}: {why}."


def _why_left(finding: LinkedFinding, step: Step | None) -> str:
    if step and step.reason != finding.message:
        return step.reason
    if step and finding.details.get("controller") == "gone":
        risky = " ".join(("its removal is risky.", *step.fix.all_notes(3)))
        return risky if step.fix.safety == "risky" else "it was not removed"
    return finding.evidence[-1] if finding.evidence else finding.message


def _holds_a_deletion(snapshot: Snapshot, finalizer: str) -> bool:
    deleted = (
        e for e in (snapshot.entries if snapshot.swept else ()) if e.metadata.deletion_timestamp
    )
    if finalizer == CONTENT_FINALIZER:
        return any(
            e.ref.is_namespace and snapshot.options.namespace in (None, e.ref.name) for e in deleted
        )
    return any(finalizer in entry.metadata.finalizers for entry in deleted)


def _selector_notes(
    exam: Examination, request: Request, steps: Sequence[Step], report: Report
) -> Iterator[str]:
    """A selector that led nowhere must not look like a healthy cluster."""
    if not steps and not report.findings and not report.ignored:
        yield "No finding matches the selectors."
    tried = {step.finding for step in steps}
    untried = (f for f in report.findings if request.selects(f) and f.id not in tried)
    if young := [f for f in untried if f.severity == "info" and not request.clearing]:
        yield f"Not stuck yet, and so left alone: {some(dict.fromkeys(f.object for f in young))}."
    shown = {finding.id for finding in report.findings} | exam.ignored.keys()
    errors = (finding for finding in exam.own(request.names) if finding.severity == "error")
    if others := [finding for finding in errors if finding.id not in shown]:
        yield f"Left out by the selectors: {count(len(others), 'error')}."
