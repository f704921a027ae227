"""`kdoctor fix`."""

from itertools import chain
from typing import Annotated

from typer import Exit, Option

from kdoctor.cli.consent import TerminalUser
from kdoctor.cli.flags import DryRun, Output, Yes, listed
from kdoctor.cli.groups import Connection, Scope
from kdoctor.cli.terminal import emit
from kdoctor.commands import fix as command
from kdoctor.engine.registry import load_registry
from kdoctor.model.errors import KdoctorError
from kdoctor.render.document import document
from kdoctor.render.runs import fix_lines
from kdoctor.repair.planning import Request


def fix(
    scope: Scope,
    connection: Connection,
    output: Output = "text",
    dry_run: DryRun = False,
    yes: Yes = False,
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
) -> None:
    """Show a plan, ask, back up, repair and verify."""
    if force and not (finalizer or webhook or only):
        raise KdoctorError(
            "--force needs a selector that says what to force: --finalizer, --webhook or --only."
        )
    registry = load_registry()
    options = scope.options(registry, connection)
    user = TerminalUser(yes, dry_run, output == "text")
    request = Request(
        names=listed(scope.checks),
        finalizers=tuple(finalizer or ()),
        webhooks=tuple(webhook or ()),
        include_live=include_live,
        force=force,
        at_prompt=user.at_prompt,
    )
    source = connection.open()
    report, steps, run, code = command.fix(source, registry, options, request, only or (), user)
    summary = fix_lines(report, steps, run, connection.flags, dry_run)
    lines = chain(user.heading_once(report.cluster), summary)
    emit(output, lines, lambda: document(report, steps, run.id if run else None))
    raise Exit(code)
