"""Make a sentence fit a few rows of the screen, without losing what it is for."""

import re
from collections.abc import Callable
from dataclasses import replace

from kdoctor.output.lines import COLUMNS, Line, printable, rows_of

_GAP = "..."
_SHORTEST_NAME = 28
_USUAL_NAME = 90  # only a longer one is cut again, to make room for several


def fitted(line: Line, rows: int, wording: Callable[[int], str]) -> Line:
    """The line with the longest text that fits. `wording` gives one of at most that length."""
    for room in range(rows * (COLUMNS - line.indent - len(line.label)), 0, -1):
        line = replace(line, text=wording(room))
        if rows_of([line]) <= rows:
            break
    return line


def on_one_row(line: Line, ending: str = "", text: str = "") -> Line:
    """For a terminal, `text` or its own is cut before the ending. A pipe gets the whole line."""
    start = text or line.text.removesuffix(ending)
    short = fitted(line, 1, lambda room: start_of(start, room - len(ending)) + ending)
    return replace(line, short=short.text)


def start_of(text: str, room: int) -> str:
    text = with_short_names(text, room)
    if len(text) <= room:
        return text
    kept = text[: max(room - len(_GAP), 0) + 1]
    words = re.sub(r": .{0,12}$", "", kept.rpartition(" ")[0])  # no clause is left as a stump
    return (words if len(words) > room / 2 else kept[:-1]).rstrip(" ,:;.(") + _GAP


def ends_of(text: str, room: int) -> str:
    """Errors are wrapped from the left, so most of the room goes to the end."""
    text = with_short_names(text, room)
    if len(text) <= room:
        return text
    start = start_of(text, room // 3)
    end = text[len(text) - max(room - len(start) - 1, 0) :]
    words = end.partition(" ")[2]
    return f"{start} {words if len(words) > len(end) / 2 else end}"


def with_short_names(text: str, room: int) -> str:
    """If it is too long, names that would take most of the room give up their middle."""
    text = printable(text)
    longest = max(room * 3 // 4, _SHORTEST_NAME)
    while len(text) > room and longest:
        end = rf"(\S{{{(longest - len(_GAP)) // 2}}})"
        text = re.sub(rf"(?<!\S)(?=\S{{{longest + 1}}}){end}\S*{end}", rf"\1{_GAP}\2", text)
        longest = longest * 2 // 3 if longest > _USUAL_NAME else 0
    return text
