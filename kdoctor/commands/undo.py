"""Revert a run of `fix`, and list the runs."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from kdoctor.commands.fix import Outcome
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.plan import WENT_WRONG, RunChange, RunSummary
from kdoctor.model.report import CLEAN, FINDINGS, Report
from kdoctor.repair.applying import StepRunner
from kdoctor.repair.restoring import Restoration
from kdoctor.repair.runs import all_runs
from kdoctor.repair.session import User
from kdoctor.repair.undo import choose_runs, lasting_changes, plan_endings, plan_undo


def undo(source: LiveCluster, run_id: str | None, user: User) -> Outcome:
    """With no id, the last run on this cluster, and the stopgaps that earlier ones have left."""
    restoration = Restoration(source, StepRunner(source.client, "undo", user.progress))
    cluster = restoration.snapshot.cluster
    run, *earlier = choose_runs(source.client, run_id)
    steps = restoration.dry_run(plan_undo(run))
    stopgaps = restoration.dry_run([step for each in earlier for step in plan_endings(each)])
    steps += [step for step in stopgaps if step.status != "unneeded"]
    planned = [step for step in steps if step.status == "planned"]
    steps = [step for step in steps if step.status != "planned"]
    if user.dry_run or not planned:
        steps = planned + steps
    else:
        agreed = user.agree(cluster, planned)
        names = {step.finding for step in agreed}
        steps += [replace(e, status="declined") for e in planned if e.finding not in names]
        steps = restoration.apply(agreed, steps) if agreed else steps
    code = FINDINGS if any(step.status in WENT_WRONG for step in steps) else CLEAN
    return Outcome(Report(cluster=cluster), steps, run, code)


def run_summaries(warn: Callable[[str], None]) -> Iterator[RunSummary]:
    """A damaged run is left out, with a warning."""
    runs, damaged = all_runs()
    for problem in damaged:
        warn(problem)
    for run in runs:
        try:
            head, changes = run.header, len(run.changes())
            alike = grouped(lasting_changes(run), lambda each: each.summary).items()
            changed = [RunChange(what, [each.object for each in those]) for what, those in alike]
            yield RunSummary(run.id, head.started, head.command, head.context, changes, changed)
        except KdoctorError as error:
            warn(str(error))
