"""`kdoctor undo`."""

from itertools import chain
from typing import Annotated

import msgspec
from msgspec.structs import replace
from typer import Argument, Exit, Option

from kdoctor.cli import flags
from kdoctor.cli.consent import Consent
from kdoctor.cli.output import emit
from kdoctor.cli.settings import Connection
from kdoctor.cli.terminal import complain, progress
from kdoctor.engine.gather import fetch
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Options
from kdoctor.model.plan import WENT_WRONG, RunSummary
from kdoctor.model.report import CLEAN, FINDINGS, Report
from kdoctor.model.words import count
from kdoctor.render.document import document
from kdoctor.render.lines import Line
from kdoctor.render.steps import outcome_lines, plan_lines
from kdoctor.repair.applying import Applier
from kdoctor.repair.runs import all_runs, runs_folder
from kdoctor.repair.undo import choose_run, plan_undo
from kdoctor.resources.crds import CRDS


def undo(
    run_id: Annotated[
        str | None, Argument(metavar="RUN", help="Default: the last on this cluster.")
    ] = None,
    list_runs: Annotated[bool, Option("--list", help="List the runs. Needs no cluster.")] = False,
    output: flags.Output = flags.Format.text,
    dry_run: flags.DryRun = False,
    yes: flags.Yes = False,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Revert what can be reverted of a `fix`."""
    if list_runs:
        _list(output)
        return
    consent = Consent(yes, dry_run, output is flags.Format.text)
    source = Connection(kubeconfig, context, as_user, as_groups, request_timeout).open()
    snapshot = fetch(source, source.open(Options()), [CRDS])
    cluster, run = snapshot.cluster, choose_run(source.client, run_id)
    applier = Applier(source.client, "undo", progress)
    steps = applier.rehearse(snapshot.discovery, plan_undo(run))
    planned = [step for step in steps if step.status == "planned"]
    steps = [step for step in steps if step.status != "planned"]
    if planned and not dry_run:
        agreed = consent.agree(cluster, planned)
        # Webhooks go last and by themselves: once back, a dead one refuses the other steps.
        for is_webhook in (False, True):
            wave = [
                step
                for step in agreed
                if step.object.kind.endswith("WebhookConfiguration") == is_webhook
            ]
            steps += applier.apply(snapshot.discovery, wave)
        steps = applier.confirm(snapshot.discovery, steps)
        steps += [] if agreed else [replace(step, status="declined") for step in planned]
        planned = []
    lines = chain(
        consent.heading_once(cluster),
        plan_lines(cluster.context, planned) if planned else (),
        outcome_lines(steps),
        [Line(str(run.folder), label="Backups: ", whole=True)],
    )
    emit(output.value, lines, lambda: document(Report(cluster=cluster), planned + steps, run.id))
    raise Exit(FINDINGS if any(step.status in WENT_WRONG for step in steps) else CLEAN)


def _list(output: flags.Format) -> None:
    summaries = []
    for run in all_runs():
        try:
            if isinstance(run, KdoctorError):
                raise run
            header = run.header
            summaries.append(
                RunSummary(
                    run.id, header.started, header.command, header.context, len(run.changes())
                )
            )
        except KdoctorError as error:
            complain(str(error))
    lines = [
        Line(f"{each.id}  {each.command:4}  {count(each.changes, 'change'):14}{each.context}")
        for each in summaries
    ]
    emit(
        output.value,
        lines or [Line(f"There are no runs under {runs_folder()}.")],
        lambda: msgspec.to_builtins(summaries),
    )
