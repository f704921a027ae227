"""Lines of text for a terminal, in which whatever came from a cluster stays text."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

COLUMNS = 80  # of the smallest screen that people use

# Finds the second character of `##vso[`, `##[` or `##teamcity[`, or the first of `::error`.
# GitLab's markers need control characters, which no format passes on.
_CI_COMMAND = re.compile(r"(#(?=#\w*\[)|^ *(?=::[A-Za-z]))(.)", re.MULTILINE)


@dataclass(frozen=True)
class Line:
    text: str = ""
    indent: int = 0
    label: str = ""  # stands before the text, which hangs after it
    style: str = ""  # of the label, or of the text if there is none
    whole: bool = False  # a command or a path: never broken, so that it can be copied
    short: str = ""  # stands for the text on a terminal, where that would not fit one row


def printable(text: str) -> str:
    """With control characters, line breaks and direction marks spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def without_ci_commands(text: str, escape: str = "\\x{:02x}") -> str:
    """Escapes one character of whatever a CI system would obey in its log. Call it last."""
    return _CI_COMMAND.sub(lambda found: found[1] + escape.format(ord(found[2])), text)


def laid_out(lines: Sequence[Line], width: int | None) -> list[tuple[str, str, str]]:
    """Rows of (margin and label, text, style). With no width, nothing is wrapped."""
    rows = []
    for line in lines:
        margin, text = " " * line.indent + line.label, printable(line.text)
        if width and line.short and COLUMNS <= width < cell_len(margin + text):
            text = printable(line.short)
        pieces = [text]
        if width and not line.whole:
            room = max(width - len(margin), 20)
            pieces = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        for index, piece in enumerate(pieces or [""]):
            shown = without_ci_commands(piece)
            first = index == 0 or not line.label
            rows.append(
                (margin if index == 0 else " " * len(margin), shown, line.style if first else "")
            )
    return rows


def rows_of(lines: Iterable[Line]) -> int:
    """On the smallest screen. A terminal breaks what is left too long, such as a command."""
    rows = laid_out(list(lines), COLUMNS)
    return sum(max(1, -(-cell_len(margin + text) // COLUMNS)) for margin, text, _ in rows)


def as_plain_text(lines: Iterable[Line]) -> str:
    """As in a pipe: no colour, and a line to a sentence."""
    return "".join(f"{margin}{text}\n" for margin, text, _ in laid_out(list(lines), None))
