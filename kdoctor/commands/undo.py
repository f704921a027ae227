"""Revert a run of `fix`, and list the runs."""

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec.structs import replace

from kdoctor.commands.fix import Outcome
from kdoctor.engine.gather import fetch
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.options import Options
from kdoctor.model.plan import WENT_WRONG, RunChange, RunSummary, Step
from kdoctor.model.report import CLEAN, FINDINGS, Report
from kdoctor.repair.applying import StepRunner
from kdoctor.repair.runs import all_runs
from kdoctor.repair.session import User
from kdoctor.repair.undo import choose_run, lasting_changes, plan_undo
from kdoctor.resources.crds import CRDS


def undo(source: LiveCluster, run_id: str | None, user: User) -> Outcome:
    """With no id, the last run on this cluster."""
    snapshot = fetch(source, source.open(Options()), [CRDS])
    run, runner = (
        choose_run(source.client, run_id),
        StepRunner(source.client, "undo", user.progress),
    )
    steps = runner.dry_run(snapshot.discovery, sorted(plan_undo(run), key=_goes_last))
    planned = [step for step in steps if step.status == "planned"]
    steps = [step for step in steps if step.status != "planned"]
    if user.dry_run or not planned:
        steps = planned + steps
    else:
        agreed = user.agree(snapshot.cluster, planned)
        for _, wave in groupby(agreed, _goes_last):
            steps += runner.apply(snapshot.discovery, list(wave))
        steps = runner.confirm(snapshot.discovery, steps)
        steps += [] if agreed else [replace(step, status="declined") for step in planned]
    code = FINDINGS if any(step.status in WENT_WRONG for step in steps) else CLEAN
    return Outcome(Report(cluster=snapshot.cluster), steps, run, code)


def _goes_last(step: Step) -> bool:
    return bool(step.fix.operation and step.fix.operation.goes_last)


def run_summaries(warn: Callable[[str], None]) -> Iterator[RunSummary]:
    """A damaged run is left out, with a warning."""
    for run in all_runs():
        try:
            if isinstance(run, KdoctorError):
                raise run
            head, changes = run.header, run.changes()
            alike = grouped(lasting_changes(run), lambda each: each.summary).items()
            changed = [RunChange(what, [each.object for each in those]) for what, those in alike]
            yield RunSummary(
                run.id, head.started, head.command, head.context, len(changes), changed
            )
        except KdoctorError as error:
            warn(str(error))
