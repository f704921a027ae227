"""Revert a run of `fix`, and list the runs."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from kdoctor.commands.fix import Outcome
from kdoctor.engine.gather import fetch
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Options
from kdoctor.model.plan import WENT_WRONG, RunSummary
from kdoctor.model.report import CLEAN, FINDINGS, Report
from kdoctor.repair.applying import Applier
from kdoctor.repair.runs import all_runs
from kdoctor.repair.session import User
from kdoctor.repair.undo import choose_run, plan_undo
from kdoctor.resources.crds import CRDS


def undo(source: LiveCluster, run_id: str | None, user: User) -> Outcome:
    """With no id, the last run on this cluster."""
    snapshot = fetch(source, source.open(Options()), [CRDS])
    run, applier = choose_run(source.client, run_id), Applier(source.client, "undo", user.progress)
    steps = applier.rehearse(snapshot.discovery, plan_undo(run))
    planned = [step for step in steps if step.status == "planned"]
    steps = [step for step in steps if step.status != "planned"]
    if user.dry_run or not planned:
        steps = planned + steps
    else:
        agreed = user.agree(snapshot.cluster, planned)
        for last in (False, True):
            wave = [s for s in agreed if s.fix.operation and s.fix.operation.goes_last == last]
            steps += applier.apply(snapshot.discovery, wave)
        steps = applier.confirm(snapshot.discovery, steps)
        steps += [] if agreed else [replace(step, status="declined") for step in planned]
    code = FINDINGS if any(step.status in WENT_WRONG for step in steps) else CLEAN
    return Outcome(Report(cluster=snapshot.cluster), steps, run, code)


def run_summaries(warn: Callable[[str], None]) -> Iterator[RunSummary]:
    """A damaged run is left out, with a warning."""
    for run in all_runs():
        try:
            if isinstance(run, KdoctorError):
                raise run
            head = run.header
            yield RunSummary(run.id, head.started, head.command, head.context, len(run.changes()))
        except KdoctorError as error:
            warn(str(error))
