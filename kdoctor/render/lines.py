"""Lines of text for a terminal, in which whatever came from a cluster stays text."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    text: str = ""
    indent: int = 0
    label: str = ""  # stands before the text, which hangs after it
    style: str = ""  # of the label, or of the text if there is none
    whole: bool = False  # a command or a path: never broken, so that it can be copied


def printable(text: str) -> str:
    """With control characters, line breaks and direction marks spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def laid_out(lines: Sequence[Line], width: int | None) -> list[tuple[str, str, str]]:
    """Rows of (margin and label, text, style). With no width, nothing is wrapped."""
    rows = []
    for line in lines:
        margin, text = " " * line.indent + line.label, printable(line.text)
        pieces = [text]
        if width and not line.whole:
            room = max(width - len(margin), 20)
            pieces = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        for index, piece in enumerate(pieces or [""]):
            first = index == 0 or not line.label
            rows.append(
                (margin if index == 0 else " " * len(margin), piece, line.style if first else "")
            )
    return rows
