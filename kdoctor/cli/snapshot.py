"""`kdoctor snapshot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from kdoctor.cli.flags import Exclude, listed
from kdoctor.cli.groups import Connection
from kdoctor.cli.terminal import tell
from kdoctor.commands.snapshot import save
from kdoctor.engine.registry import load_registry
from kdoctor.model.report import Gate
from kdoctor.output.footnotes import footnotes


def snapshot(
    file: Annotated[Path, Argument(metavar="FILE", hidden=True)],
    connection: Connection,
    exclude: Exclude = None,
) -> None:
    """Save what the checks read, free of secrets.

    \b
    Examples:
      kdoctor snapshot cluster.json
      kdoctor check --snapshot cluster.json
    """
    report = save(connection.open(), load_registry(), listed(exclude), file)
    for label, sentence in footnotes(report):
        tell(f"{label}: {sentence}")
    article = "a" if report.complete else "an incomplete"
    tell(f"Saved {article} snapshot of {report.cluster.context} as {file}.")
    raise Exit(Gate().exit_code(report))
