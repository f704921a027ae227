"""What `fix` and `undo` print when they end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from kdoctor.model.plan import RunSummary, Step
from kdoctor.model.report import Report
from kdoctor.model.shell import Flags, command_line
from kdoctor.model.words import count, some
from kdoctor.output.lines import Line
from kdoctor.output.steps import Transcript
from kdoctor.output.text import findings_and_summary
from kdoctor.repair.runs import Run, runs_folder

_MOST_CHANGES = 5


def run_lines(
    report: Report, steps: Sequence[Step], run: Run | None, transcript: Transcript
) -> Iterator[Line]:
    """What is planned, what became of the other steps, and where the backups are."""
    if planned := [step for step in steps if step.status == "planned"]:
        yield from transcript.plan_lines(report.cluster.context, planned)
    if ended := [step for step in steps if step.status != "planned"]:
        yield from (*transcript.outcome_lines(ended), Line())
    if run:
        yield Line(str(run.folder), label="Backups: ", whole=True)


def fix_lines(
    report: Report,
    steps: Sequence[Step],
    run: Run | None,
    connection: Flags,
    transcript: Transcript,
) -> Iterator[Line]:
    yield from run_lines(report, steps, run, transcript)
    if not steps:
        yield from (Line("There is nothing for fix to do."), Line())
    if run:
        lasting = (step.fix for step in steps if step.status == "applied" and step.leaves_a_trace)
        if any(fix.reversible or fix.undoable_in_part for fix in lasting):
            undo = command_line(connection, "kdoctor", ("undo", run.id), None)
            yield Line(undo, label="To undo: ", whole=True)
        yield Line()
    # The steps above have said how to repair what is left.
    left = tuple(structs.replace(finding, fix=None) for finding in report.findings)
    rest = replace(report, findings=left, next_command=None)
    yield from findings_and_summary(rest, with_coverage=not steps)


def closing_lines(steps: Sequence[Step], connection: Flags, saved: Path | None) -> Iterator[Line]:
    """For a run that was not to change anything."""
    if saved is None:
        yield Line("This was a dry run: nothing was changed.", style="bold")
        return
    changes = count(sum(step.status == "planned" for step in steps), "change")
    yield Line(f"Saved a plan of {changes} as {saved}. Nothing was changed.", style="bold")
    apply = command_line(connection, "kdoctor", ("fix", "--plan", str(saved)), None)
    yield Line(apply, label="To apply it: ", whole=True)


def run_table(runs: Sequence[RunSummary]) -> Iterator[Line]:
    for run in runs:
        yield Line(f"{run.command} in {run.context}", label=f"{run.id}  ", style="bold")
        points = [f"{each.summary}: {some(each.objects)}" for each in run.changed[:_MOST_CHANGES]]
        if rest := len(run.changed[_MOST_CHANGES:]):
            points.append(f"And {count(rest, 'other kind')} of change. -o json shows them all.")
        yield from (Line(each, 2, "- ") for each in points or ["It made no lasting change."])
    if not runs:
        yield Line(f"There are no runs under {runs_folder()}.")
