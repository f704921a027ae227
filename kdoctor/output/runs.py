"""What `fix` and `undo` print when they end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.plan import WENT_WRONG, RunSummary, Step
from kdoctor.model.report import Report
from kdoctor.model.shell import Flags, command_line
from kdoctor.model.words import count, some
from kdoctor.output.lines import Line, rows_of
from kdoctor.output.steps import Transcript, step_entries
from kdoctor.output.summary import ROWS, entries_of, summary, within
from kdoctor.output.text import ALL_CLEAR, details, fits, next_lines, title, verdict, verdict_line
from kdoctor.repair.outcome import steps_left
from kdoctor.repair.runs import Run, runs_folder

_MOST_CHANGES = 5
_ELSEWHERE = "`kdoctor check`"


def undo_lines(
    report: Report,
    steps: Sequence[Step],
    run: Run | None,
    transcript: Transcript,
    closing: Sequence[Line],
) -> Iterator[Line]:
    body = list(_step_lines(report, steps, transcript))
    ending = [*_backups(run), *_result(steps, tuple(steps_left(steps)), closing)]
    yield from body
    if fits([*body, *ending]):
        yield from ending
    else:
        yield from summary(title("Summary", report.cluster), step_entries(steps), ending)


def fix_lines(
    report: Report,
    steps: Sequence[Step],
    run: Run | None,
    connection: Flags,
    transcript: Transcript,
    closing: Sequence[Line],
) -> Iterator[Line]:
    """What became of the steps, what is left, and last the result."""
    yield from _step_lines(report, steps, transcript)
    if not steps:
        asked = " in what it was asked to repair" if report.elsewhere else ""
        yield from (Line(f"There is nothing for fix to do{asked}."), Line())
    # The steps above have said how to repair what is left.
    told = {step.finding for step in steps}
    untold = (each for each in report.findings if each.severity != "info" or each.id not in told)
    left = tuple(structs.replace(finding, fix=None) for finding in untold)
    body = list(details(replace(report, findings=left), with_coverage=not steps))
    yield from body
    ending = [
        *_backups(run),
        *_way_back(steps, run, connection),
        *_verdict(report),
        *_result(steps, report.not_done, closing),
        *next_lines(report.later_command, "To repair the rest, at a prompt: "),
        *next_lines(report.next_command),
    ]
    also = entries_of(report.elsewhere, with_info=True)
    gap = [Line()] if body and body[-1].text else []
    heading = [*gap, Line("Also found, outside this run:", style="bold")] if also else []
    short = [*heading, *within(ROWS - rows_of([*heading, *ending]), also, _ELSEWHERE), *ending]
    is_alone = not (steps or entries_of(report.findings))
    if is_alone or fits([*_step_lines(report, steps, Transcript()), *body, *short]):
        yield from short
        return
    went_wrong = step_entries([step for step in steps if step.status in WENT_WRONG])
    rest = step_entries([step for step in steps if step.status not in WENT_WRONG])
    alarms = [each for each in report.findings if each.severity != "info"]
    found = entries_of([*report.elsewhere, *alarms], with_info=True)
    news = [each for each in found if each.noun == "info finding"]
    entries = [*went_wrong, *(each for each in found if each not in news), *rest, *news]
    where = f"above, and {_ELSEWHERE}" if also else "above"
    yield from (*gap, *summary(title("Summary", report.cluster), entries, ending, where))


def _step_lines(report: Report, steps: Sequence[Step], transcript: Transcript) -> Iterator[Line]:
    """What is planned, and what became of the other steps."""
    if planned := [step for step in steps if step.status == "planned"]:
        yield from transcript.plan_lines(report.cluster.context, planned)
    if ended := [step for step in steps if step.status != "planned"]:
        yield from (*transcript.outcome_lines(ended), Line())


def _backups(run: Run | None) -> Iterator[Line]:
    if run:
        yield Line(str(run.folder), label="Backups: ", whole=True)
    if run and run.copies:
        yield Line(some(run.copies), label="Copied to: ")


def _way_back(steps: Sequence[Step], run: Run | None, connection: Flags) -> Iterator[Line]:
    lasting = (step.fix for step in steps if step.status == "applied" and step.leaves_a_trace)
    if run and any(fix.reversible or fix.undoable_in_part for fix in lasting):
        undo = command_line(connection, "kdoctor", ("undo", run.id), None)
        label = "To undo, once the copy is unpacked: " if run.copies else "To undo: "
        yield Line(undo, label=label, whole=True)


def _verdict(report: Report) -> Iterator[Line]:
    """Never an all-clear while something is left."""
    own = verdict(report)
    if not report.elsewhere:
        yield from [verdict_line(own)] if own != ALL_CLEAR or not report.not_done else []
        return
    outside = f"Outside this run: {_tally(report.elsewhere)}."
    has_alarms = any(each.severity != "info" for each in report.findings)
    gap = "" if report.complete else " The run is incomplete."
    yield verdict_line(f"{own} {outside}" if has_alarms else f"{outside}{gap}")


def _tally(findings: Sequence[LinkedFinding]) -> str:
    def noun(finding: LinkedFinding) -> str:
        if finding.severity != "info":
            return finding.severity
        return "leftover" if finding.details.get("product") else "info finding"

    tally = Counter(map(noun, findings))
    in_order = "error", "warning", "leftover", "info finding"
    return ", ".join(count(tally[each], each) for each in in_order if tally[each])


def _result(
    steps: Sequence[Step], not_done: Sequence[str], closing: Sequence[Line]
) -> Iterator[Line]:
    """`closing` is that of a run which was not to change anything."""
    applied = sum(step.status == "applied" for step in steps)
    has_written = any(step.status in ("applied", "failed", "reverted") for step in steps)
    if steps and not closing:
        done = f"{count(applied, 'change')} made." if has_written else "Nothing was changed."
        yield Line(done, label="Result: ", style="bold")
    if not_done:
        yield replace(verdict_line(" ".join(not_done)), label="Not done: ", style="bold yellow")
    yield from closing


def closing_lines(steps: Sequence[Step], connection: Flags, saved: Path | None) -> list[Line]:
    """For a run that was not to change anything."""
    if saved is None:
        return [Line("This was a dry run: nothing was changed.", style="bold")]
    changes = count(sum(step.status == "planned" for step in steps), "change")
    apply = command_line(connection, "kdoctor", ("fix", "--plan", str(saved)), None)
    return [
        Line(f"Saved a plan of {changes} as {saved}. Nothing was changed.", style="bold"),
        Line(apply, label="To apply it: ", whole=True),
    ]


def run_table(runs: Sequence[RunSummary]) -> Iterator[Line]:
    for run in runs:
        yield Line(f"{run.command} in {run.context}", label=f"{run.id}  ", style="bold")
        points = [
            f"{each.summary}: {some(dict.fromkeys(each.objects))}"
            for each in run.changed[:_MOST_CHANGES]
        ]
        if rest := len(run.changed[_MOST_CHANGES:]):
            points.append(f"And {count(rest, 'other kind')} of change. -o json shows them all.")
        yield from (Line(each, 2, "- ") for each in points or ["It made no lasting change."])
    if not runs:
        yield Line(f"There are no runs under {runs_folder()}.")
