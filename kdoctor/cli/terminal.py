"""Results go to stdout; progress, news and prompts go to stderr."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from kdoctor.model.errors import KdoctorError
from kdoctor.output.document import as_json, as_yaml
from kdoctor.output.lines import Line, laid_out, printable, without_ci_commands


def _console(stream: TextIO) -> Console:
    # Left to itself, rich would keep bold and dim under NO_COLOR.
    return Console(file=stream, color_system=None if os.environ.get("NO_COLOR") else "auto")


def emit(output: str, text: Iterable[Line], data: Callable[[], Any]) -> None:
    """Print a result as text, JSON or YAML."""
    if output == "text":
        show(text)
    else:
        write(as_yaml(data()) if output == "yaml" else as_json(data()))


def show(lines: Iterable[Line], on_stderr: bool = False) -> None:
    """Wrapped and coloured on a terminal; a line to a sentence in a pipe, for grep."""
    stream = sys.stderr if on_stderr else sys.stdout
    console = _console(stream)
    width = console.width if stream.isatty() or "COLUMNS" in os.environ else None
    with console.capture() as page:
        for margin, text, style in laid_out(list(lines), width):
            labelled = bool(margin.strip())
            row = Text.assemble(
                (margin, style if labelled else ""), (text, "" if labelled else style)
            )
            console.print(row, soft_wrap=True)
    write(page.get(), stream)


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone, as in `| head`, changes neither the work nor the exit code."""
    stream = stream or sys.stdout
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # Python flushes again at exit
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise KdoctorError(f"Cannot write the output: {error.strerror}.") from None


def tell(news: str) -> None:
    show([Line(news, style="dim")], on_stderr=True)


def complain(sentence: str) -> None:
    progress.close()
    write(f"kdoctor: {without_ci_commands(printable(sentence))}\n", sys.stderr)


def ask(question: str) -> str | None:
    """None at the end of input."""
    write(without_ci_commands(printable(question)), sys.stderr)
    with suppress(UnicodeDecodeError):
        if answer := sys.stdin.readline():
            return answer.strip()
    write("\n", sys.stderr)
    return None


class ProgressBar:
    """Shown on a terminal while work is under way, and wiped when it is done."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def __call__(self, what: str, done: int, total: int) -> None:
        if done >= total or not sys.stderr.isatty() or _console(sys.stderr).is_dumb_terminal:
            self.close()
            return
        if self._bar is None:
            columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
            console = _console(sys.stderr)
            self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._bar.add_task(what)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=what, completed=done, total=total)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


progress = ProgressBar()
