"""What `fix` and `undo` print when they end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from kdoctor.model.plan import RunSummary, Step
from kdoctor.model.report import Report
from kdoctor.model.shell import Flags, command_line
from kdoctor.model.words import count
from kdoctor.render.lines import Line
from kdoctor.render.steps import outcome_lines, plan_lines
from kdoctor.render.text import findings_and_summary
from kdoctor.repair.runs import Run, runs_folder


def run_lines(report: Report, steps: Sequence[Step], run: Run | None) -> Iterator[Line]:
    """What is planned, what became of the other steps, and where the backups are."""
    if planned := [step for step in steps if step.status == "planned"]:
        yield from plan_lines(report.cluster.context, planned)
    yield from outcome_lines([step for step in steps if step.status != "planned"])
    if run:
        yield Line(str(run.folder), label="Backups: ", whole=True)


def fix_lines(
    report: Report, steps: Sequence[Step], run: Run | None, connection: Flags, dry_run: bool
) -> Iterator[Line]:
    yield from run_lines(report, steps, run)
    if not steps:
        yield from (Line("There is nothing for fix to do."), Line())
    if run:
        if any(s.status == "applied" and s.fix.reversible and s.leaves_a_trace for s in steps):
            undo = command_line(connection, "kdoctor", ("undo", run.id), None)
            yield Line(undo, label="To undo: ", whole=True)
        yield Line()
    # The steps above have said how to repair what is left.
    left = tuple(structs.replace(finding, fix=None) for finding in report.findings)
    yield from findings_and_summary(replace(report, findings=left, next_command=None))
    if dry_run:
        yield Line("This was a dry run: nothing was changed.", style="bold")


def run_table(runs: Sequence[RunSummary]) -> Iterator[Line]:
    for run in runs:
        yield Line(f"{run.id}  {run.command:4}  {count(run.changes, 'change'):14}{run.context}")
    if not runs:
        yield Line(f"There are no runs under {runs_folder()}.")
