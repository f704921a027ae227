"""`kdoctor why`."""

from typing import Annotated

from typer import Argument, Exit, Option

from kdoctor.cli import flags
from kdoctor.cli.output import emit
from kdoctor.cli.settings import Connection, Scope
from kdoctor.engine import why as engine
from kdoctor.engine.registry import load_registry
from kdoctor.files.config import read_config
from kdoctor.model.report import Gate
from kdoctor.render.document import document
from kdoctor.render.text import why_lines


def why(
    subject: Annotated[str, Argument(metavar="TYPE/NAME", help="As kubectl spells it: ns/shop.")],
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="The object's namespace. Default: the context's.",
        ),
    ] = None,
    output: flags.Output = flags.Format.text,
    stuck_after: flags.StuckAfter = None,
    exclude: flags.Exclude = None,
    config_file: flags.ConfigFile = None,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Show what blocks one object's deletion, or would block it."""
    registry = load_registry()
    connection = Connection(kubeconfig, context, as_user, as_groups, request_timeout)
    scope = Scope((), namespace, stuck_after, None, exclude, config_file)
    options = scope.options(registry, read_config(config_file), connection)
    ref, report = engine.why(connection.open(), registry, options, subject)
    emit(output.value, why_lines(ref, report), lambda: document(report))
    raise Exit(Gate("warning").exit_code(report))
