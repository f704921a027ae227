"""`kdoctor rbac`."""

from typing import Annotated

from typer import Option

from kdoctor.cli.flags import Exclude, listed
from kdoctor.cli.groups import Connection
from kdoctor.cli.terminal import write
from kdoctor.commands import rbac as command


def rbac(
    connection: Connection,
    fix: Annotated[bool, Option("--fix", help="The role for `fix` and `undo`.")] = False,
    exclude: Exclude = None,
) -> None:
    """Print the ClusterRole that kdoctor needs. Only --exclude needs a cluster."""
    write(command.rbac(fix, connection.open() if exclude else None, listed(exclude)))
