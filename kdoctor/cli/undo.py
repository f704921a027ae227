"""`kdoctor undo`."""

from itertools import chain
from typing import Annotated

import msgspec
from typer import Argument, Exit, Option

from kdoctor.cli.consent import TerminalUser
from kdoctor.cli.flags import DryRun, Output, Yes
from kdoctor.cli.groups import Connection
from kdoctor.cli.terminal import complain, emit
from kdoctor.commands import undo as command
from kdoctor.output.document import document
from kdoctor.output.runs import closing_lines, run_table, undo_lines
from kdoctor.output.steps import Transcript


def undo(
    connection: Connection,
    run_id: Annotated[str | None, Argument(metavar="RUN", hidden=True)] = None,
    list_runs: Annotated[
        bool, Option("--list", help="List the runs and what each changed. Needs no cluster.")
    ] = False,
    output: Output = "text",
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Revert what can be reverted of a `fix`.

    RUN is an id from --list. By default it is the last run on this cluster.

    \b
    Examples:
      kdoctor undo --list
      kdoctor undo --dry-run
      kdoctor undo 20260301-021500-4f2a
    """
    if list_runs:
        runs = list(command.run_summaries(complain))
        emit(output, run_table(runs), lambda: msgspec.to_builtins(runs))
        return
    user = TerminalUser(yes, dry_run, output == "text", Transcript(is_of_undo=True))
    report, steps, run, code = command.undo(connection.open(), run_id, user)
    ending = closing_lines(steps, connection.flags, None) if dry_run else []
    summary = undo_lines(report, steps, run, user.transcript, ending)
    lines = chain(user.heading_once(report.cluster), summary)
    emit(output, lines, lambda: document(report, steps, run.id if run else None))
    raise Exit(code)
