"""`kdoctor fix`."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from msgspec.structs import replace
from typer import Exit, Option

from kdoctor.cli import flags
from kdoctor.cli.consent import Consent
from kdoctor.cli.output import emit
from kdoctor.cli.settings import Connection, Scope, listed
from kdoctor.cli.terminal import complain, progress
from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.registry import load_registry
from kdoctor.engine.subjects import locate, require_namespace
from kdoctor.files.config import read_config
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.plan import Step
from kdoctor.model.report import Report
from kdoctor.render.document import document
from kdoctor.render.lines import Line
from kdoctor.render.steps import outcome_lines, plan_lines
from kdoctor.render.text import findings_and_summary
from kdoctor.repair.applying import Applier
from kdoctor.repair.outcome import final_report
from kdoctor.repair.planning import Request, make_plan
from kdoctor.repair.progress import RepairProgress
from kdoctor.repair.runs import Run
from kdoctor.repair.session import Session


def fix(
    checks: flags.Checks = None,
    namespace: flags.Namespace = None,
    output: flags.Output = flags.Format.text,
    dry_run: flags.DryRun = False,
    yes: flags.Yes = False,
    finalizer: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this finalizer. Repeatable.")
    ] = None,
    webhook: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this webhook. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="TYPE/NAME", help="Only this object. Repeatable.")
    ] = None,
    include_live: Annotated[
        bool,
        Option(
            "--include-live", help="Also take finalizers off objects that are not being deleted."
        ),
    ] = False,
    force: Annotated[
        bool,
        Option("--force", help="With --yes, apply the risky steps that a selector matches."),
    ] = False,
    stuck_after: flags.StuckAfter = None,
    skip: flags.Skip = None,
    exclude: flags.Exclude = None,
    config_file: flags.ConfigFile = None,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Show a plan, ask, back up, repair and verify."""
    if force and not (finalizer or webhook or only):
        raise KdoctorError(
            "--force needs a selector that says what to force: --finalizer, --webhook or --only."
        )
    registry, names = load_registry(), listed(checks)
    connection = Connection(kubeconfig, context, as_user, as_groups, request_timeout)
    scope = Scope(names, namespace, stuck_after, skip, exclude, config_file)
    options = replace(
        scope.options(registry, read_config(config_file), connection),
        inquiry=Inquiry(try_repairs=True, include_live=include_live),
    )
    consent = Consent(yes, dry_run, output is flags.Format.text)
    source = connection.open()
    request = Request(
        names=names,
        finalizers=tuple(finalizer or ()),
        webhooks=tuple(webhook or ()),
        only=tuple(locate(source, source.open(options), each, namespace) for each in only or ()),
        include_live=include_live,
        force=force,
        at_prompt=consent.at_prompt,
    )

    def look(earlier: Mapping[str, str]) -> Examination:
        # Downstream checks show whether the symptoms go.
        return examine(
            source,
            dataclasses.replace(source.open(options), earlier=earlier),
            registry,
            names and (*names, *registry.downstream_of(names)),
        )

    applier = Applier(source.client, "fix", progress)
    if dry_run:
        exam, watch = look({}), RepairProgress()
        require_namespace(exam)
        steps = applier.rehearse(exam.snapshot.discovery, make_plan(exam, request))
    else:
        session = Session(look, request, applier, consent)
        require_namespace(session.exam)
        steps = _run(session, applier)
        exam, watch = session.exam, session.watch
    report, code = final_report(exam, request, steps, watch)
    run = applier.run if any(step.backup for step in steps) else None
    emit(
        output.value,
        _lines(consent, Options(flags=tuple(connection.flags)), report, steps, run),
        lambda: document(report, steps, run.id if run else None),
    )
    raise Exit(code)


def _run(session: Session, applier: Applier) -> list[Step]:
    try:
        return session.run()
    except (KeyboardInterrupt, KdoctorError):
        changed = (
            f"Backups of what was changed are in {applier.run.folder}"
            if applier.run
            else "Nothing was changed"
        )
        complain(f"Stopped early. {changed}; the same command finishes the job.")
        raise


def _lines(
    consent: Consent, options: Options, report: Report, steps: Sequence[Step], run: Run | None
) -> Iterator[Line]:
    yield from consent.heading_once(report.cluster)
    if planned := [step for step in steps if step.status == "planned"]:
        yield from plan_lines(report.cluster.context, planned)
    yield from outcome_lines([step for step in steps if step.status != "planned"])
    if not steps:
        yield from (Line("There is nothing for fix to do."), Line())
    if run:
        yield Line(str(run.folder), label="Backups: ", whole=True)
        if any(
            step.status == "applied" and step.fix.reversible and step.leaves_a_trace
            for step in steps
        ):
            yield Line(options.command("kdoctor", "undo", run.id), label="To undo: ", whole=True)
        yield Line()
    # The steps above have said how to repair what is left.
    left = tuple(replace(finding, fix=None) for finding in report.findings)
    yield from findings_and_summary(dataclasses.replace(report, findings=left, next_command=None))
    if consent.dry_run:
        yield Line("This was a dry run: nothing was changed.", style="bold")
