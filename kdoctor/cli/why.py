"""`kdoctor why`."""

from dataclasses import dataclass, field
from typing import Annotated

from typer import Argument, Exit, Option

from kdoctor.cli.flags import Output, Verbose
from kdoctor.cli.groups import Connection, Scope
from kdoctor.cli.terminal import emit
from kdoctor.commands import why as command
from kdoctor.engine.registry import load_registry
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import Gate
from kdoctor.output.document import document
from kdoctor.output.why import why_lines

_NAMESPACE_HELP = "The object's namespace. Default: the context's."


@dataclass(frozen=True)
class ObjectScope(Scope):
    """`why` chooses its own checks."""

    checks: None = field(default=None, init=False)
    skip: None = field(default=None, init=False)
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help=_NAMESPACE_HELP)
    ] = None


def why(
    subject: Annotated[str, Argument(metavar="TYPE/NAME", hidden=True)],
    scope: ObjectScope,
    connection: Connection,
    name: Annotated[str | None, Argument(metavar="NAME", hidden=True)] = None,
    output: Output = "text",
    verbose: Verbose = False,
) -> None:
    """Show why one object is not ready, and what blocks its deletion.

    For a live object, also show what would go with it. Name the object as you would for kubectl.

    \b
    Examples:
      kdoctor why deploy/web -n shop
      kdoctor why ns/shop
      kdoctor why pvc data -n shop
    """
    registry = load_registry()
    options = scope.options(registry, connection)
    if name and "/" in subject:
        raise KdoctorError(f"`why` takes one object, and {subject!r} is one already.")
    subject = f"{subject}/{name}" if name else subject
    ref, report = command.why(connection.open(), registry, options, subject)
    emit(output, why_lines(ref, report, verbose), lambda: document(report))
    raise Exit(Gate("warning").exit_code(report))
