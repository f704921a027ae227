"""`kdoctor fix`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Exit, Option

from kdoctor.cli.consent import TerminalUser
from kdoctor.cli.flags import DryRun, Output, Yes, duration, listed
from kdoctor.cli.groups import Connection, Scope
from kdoctor.cli.terminal import complain, emit
from kdoctor.commands import fix as command
from kdoctor.engine.registry import load_registry
from kdoctor.facts.objects.catalogue import is_glob, is_kubernetes_own
from kdoctor.model.errors import KdoctorError
from kdoctor.output.document import document
from kdoctor.output.runs import closing_lines, fix_lines
from kdoctor.repair.plan import Plan
from kdoctor.repair.request import Request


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
    harmless: Annotated[
        list[str] | None,
        Option(
            metavar="FINALIZER",
            help="This finalizer's cleanup can be skipped, so removing it is routine once its "
            "controller is gone. Repeatable.",
        ),
    ] = None,
    uninstalled: Annotated[
        list[str] | None,
        Option(
            metavar="FINALIZER",
            help="This finalizer's controller ran in this cluster and was uninstalled, so it does "
            "not run elsewhere. Repeatable.",
        ),
    ] = None,
    wait: Annotated[
        str | None,
        Option(metavar="DURATION", help="Wait this long for a controller that is shutting down."),
    ] = None,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="With --yes, apply the risky steps that --finalizer, --webhook or --only selects.",
        ),
    ] = False,
    save_plan: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the steps that --yes would apply, and change nothing."),
    ] = None,
    plan: Annotated[
        Path | None,
        Option(metavar="FILE", help="Apply a saved plan's steps and no others, without asking."),
    ] = None,
) -> None:
    """Show a plan, ask, back up, repair and verify.

    Name some checks to repair only what they find.

    \b
    Examples:
      kdoctor fix
      kdoctor fix --only ns/shop --dry-run
      kdoctor fix finalizers --harmless acme.io/cleanup --yes
    """
    if force and not (finalizer or webhook or only):
        raise KdoctorError(
            "--force needs a selector that says what to force: --finalizer, --webhook or --only."
        )
    if plan and save_plan:
        raise KdoctorError("--save-plan writes a plan and --plan applies one; pass only one.")
    registry = load_registry()
    options = replace(
        scope.options(registry, connection),
        harmless=_finalizers("--harmless", harmless or []),
        controller_removed=_finalizers("--uninstalled", uninstalled or []),
        shutdown_wait=None if wait is None else duration("--wait", wait),
    )
    command.require_repairs(registry, options, listed(scope.checks))
    user = TerminalUser(yes or bool(plan), dry_run or bool(save_plan), output == "text")
    request = Request(
        names=listed(scope.checks),
        finalizers=tuple(finalizer or ()),
        webhooks=tuple(webhook or ()),
        include_live=include_live,
        force=force,
        at_prompt=user.at_prompt,
    )
    if plan:
        saved = Plan.load(plan)
        saved.require_same(request, only or (), scope.namespace)
        outcome = command.apply_plan(connection.open(), registry, options, saved, user)
    else:
        source = connection.open()
        request = command.with_objects(source, options, request, only or ())
        outcome = command.fix(source, registry, options, request, user, save_plan)
    report, steps, run, code = outcome
    ending = closing_lines(steps, connection.flags, save_plan) if user.dry_run else []
    summary = fix_lines(report, steps, run, connection.flags, user.transcript, ending)
    lines = chain(user.heading_once(report.cluster), summary)
    emit(output, lines, lambda: document(report, steps, run.id if run else None))
    raise Exit(code)


def _finalizers(flag: str, given: list[str]) -> tuple[str, ...]:
    for name in given:
        if is_glob(name) or not name.strip():
            raise KdoctorError(
                f"{flag} needs a finalizer's exact name, and {name!r} is not one. "
                "Repeat the flag for each finalizer."
            )
    names = listed(given)
    for name in filter(is_kubernetes_own, names):
        complain(f"{flag} does not apply to {name}: Kubernetes owns that finalizer.")
    return names
