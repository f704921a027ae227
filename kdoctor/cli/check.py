"""`kdoctor check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import structs
from typer import Exit, Option

from kdoctor.cli.change import ChangeFlags
from kdoctor.cli.flags import duration, listed
from kdoctor.cli.groups import Connection, Gating, Scope, source_of
from kdoctor.cli.reports import Reporting
from kdoctor.cli.terminal import progress, tell
from kdoctor.commands import check as command
from kdoctor.commands.fleet import check_fleet
from kdoctor.engine.registry import load_registry
from kdoctor.files.snapshot_file import SavedCluster
from kdoctor.kube.login import context_names
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import Report

_NO_CHANGE = ChangeFlags()
_CONFLICTS = {
    "--server": ("--contexts", "--snapshot", "--offline"),
    "--cluster": ("--contexts", "--snapshot", "--offline"),
    "--offline": ("--snapshot",),
    "--rehearse": ("--snapshot",),
    "--wait": ("--snapshot", "--offline"),
    "--contexts": ("--context", "--snapshot", "--offline"),
}


def check(
    scope: Scope,
    connection: Connection,
    gating: Gating,
    reporting: Reporting,
    change: ChangeFlags = _NO_CHANGE,
    wait: Annotated[
        str,
        Option(metavar="DURATION", help="Repeat until clean, for this long.", show_default=False),
    ] = "0",
    snapshot: Annotated[
        Path | None, Option(metavar="FILE", help="Check a snapshot instead of a cluster.")
    ] = None,
    contexts: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Check every matching context, side by side. Repeatable."),
    ] = None,
) -> None:
    """Report what is broken, root causes first. Changes nothing.

    Name some checks to run only those; `kdoctor explain` lists them.

    \b
    Examples:
      kdoctor check
      kdoctor check finalizers -n shop
      kdoctor check --target-version 1.35 -o markdown
    """
    registry = load_registry()
    scope = change.with_implied_checks(scope, registry)
    options = gating.added_to(change.added_to(scope.options(registry, connection)))
    gate = gating.gate(scope.config)
    seconds = duration("--wait", wait).total_seconds()
    given = {
        "--offline": change.offline,
        "--rehearse": change.rehearse,
        "--snapshot": snapshot,
        "--wait": seconds,
        "--contexts": contexts,
        "--context": connection.context,
        "--server": connection.server,
        "--cluster": connection.cluster,
    }
    for flag, others in _CONFLICTS.items():
        if given[flag] and (other := next(filter(given.get, others), "")):
            raise KdoctorError(f"{flag} cannot be used with {other}.")
    job = command.Job(registry, listed(scope.checks), change.unrendered, gate, seconds)
    with_uid = bool(gating.baseline) or reporting.with_uid

    def check_context(name: str) -> Report:
        live = replace(connection, context=name).open(lambda *_: None, with_uid)
        own = structs.replace(options, flags=(*options.flags, ("--context", name)))
        source = source_of(live, change.rehearse)
        return command.check(source, own, job, lambda news: tell(f"{name}: {news}"))

    if contexts:
        known = context_names(connection.kubeconfig)
        fleet = check_fleet(contexts, known, check_context, progress, in_turn=change.rehearse)
        reporting.print_fleet(fleet, gate, connection.flags)
        raise Exit(gate.fleet_exit_code(fleet))
    live = None if snapshot or change.offline else connection.open(with_uid=with_uid)
    source = SavedCluster(snapshot) if snapshot else source_of(live, change.rehearse)
    report = command.check(source, options, job, tell)
    reporting.print(report, gate)
    raise Exit(gate.exit_code(report))
