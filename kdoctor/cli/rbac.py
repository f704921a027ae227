"""`kdoctor rbac`."""

from typing import Annotated

from typer import Option

from kdoctor.cli.flags import Exclude, listed, require_namespace_name
from kdoctor.cli.groups import Connection
from kdoctor.cli.terminal import write
from kdoctor.commands import rbac as command


def rbac(
    connection: Connection,
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="A Role, for a team that has only this namespace.",
        ),
    ] = None,
    fix: Annotated[bool, Option("--fix", help="The role for `fix` and `undo`.")] = False,
    exclude: Exclude = None,
) -> None:
    """Print the role that kdoctor needs.

    Only --exclude needs a cluster.

    \b
    Examples:
      kdoctor rbac | kubectl apply -f -
      kdoctor rbac -n shop
      kdoctor rbac --fix --exclude secrets
    """
    require_namespace_name(namespace)
    write(command.rbac(fix, namespace, connection.open() if exclude else None, listed(exclude)))
