"""Typer commands: parse, call, exit."""

import atexit
import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from kdoctor.cli import check, explain, fix, preflight, rbac, snapshot, undo, why
from kdoctor.cli.flags import with_flag_groups
from kdoctor.cli.help import GroupedHelp
from kdoctor.cli.terminal import complain, progress
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import BAD_INPUT
from kdoctor.model.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    check.check,
    why.why,
    fix.fix,
    preflight.preflight,
    undo.undo,
    snapshot.snapshot,
    explain.explain,
    rbac.rbac,
):
    parsing = preflight.Command if command is preflight.preflight else GroupedHelp
    app.command(cls=parsing)(with_flag_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kdoctor {VERSION}")
        raise typer.Exit


@app.callback()
def _kdoctor(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Find and repair what is broken in a Kubernetes cluster, and test changes.

    \b
    Exit codes: 0 no problems, 1 findings, 2 bad input or no connection,
    3 nothing was found, but something could not be read or judged.
    """


def main() -> None:
    stopped_by: int = signal.SIGINT

    def stop_as_on_ctrl_c(number: int, _: object) -> None:
        nonlocal stopped_by
        stopped_by = number
        raise KeyboardInterrupt

    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 (after `2>&-`)
        setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(600_000)  # a sweep makes many objects and no cycles
    atexit.register(gc.freeze)  # and none is worth collecting at the end
    signal.signal(signal.SIGTERM, stop_as_on_ctrl_c)
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not in nohup
        signal.signal(signal.SIGHUP, stop_as_on_ctrl_c)
    # Completion set up under the name `kubectl doctor` would replace kubectl's own.
    completing = any(word.endswith("-completion") for word in sys.argv[1:2])
    as_plugin = Path(sys.argv[0]).stem == "kubectl-doctor" and not completing
    try:
        app(prog_name="kubectl doctor" if as_plugin else "kdoctor")
    except KdoctorError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except SystemExit as end:
        if end.code == 128 + signal.SIGINT:
            progress.close()
            os._exit(128 + stopped_by)  # without waiting for requests that hang
        raise
    except Exception as error:  # Python's own exit code, 1, would read as "findings"
        if os.environ.get("KDOCTOR_DEBUG"):
            raise
        complain(f"Internal error, {type(error).__name__}: {error} (KDOCTOR_DEBUG=1 shows where).")
        sys.exit(BAD_INPUT)
