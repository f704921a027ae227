"""Durations, counts and lists, as people read and type them."""

import re
from collections.abc import Iterable
from datetime import timedelta

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_TERM = r"(\d{1,9}(?:\.\d+)?)(ms|[dhms])"
_LONGEST = timedelta(days=3650)
_LONGEST_QUOTE = 300


def parse_duration(text: str) -> timedelta:
    """Read `90s`, `1h30m`, or a bare number of seconds as kubectl does."""
    spelled = text.strip() + ("s" if text.strip().isdigit() else "")
    if not re.fullmatch(f"(?:{_TERM})+", spelled):
        raise ValueError(f"{text!r} is not a duration such as 30s, 5m or 1h30m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_TERM, spelled))
    return timedelta(seconds=min(seconds, _LONGEST.total_seconds()))


def show_duration(duration: timedelta) -> str:
    seconds = max(0, int(duration.total_seconds()))
    for unit in "dhm":
        if seconds >= 2 * _SECONDS[unit]:
            return f"{int(seconds // _SECONDS[unit])}{unit}"
    return f"{seconds}s"


def shortened(text: str, longest: int) -> str:
    """On one line. Errors are wrapped from the left, so a long one keeps its end too."""
    line, half = " ".join(text.split()), longest // 2
    return line if len(line) <= longest else f"{line[:half]} ... {line[-half:]}"


def quoted(text: str) -> str:
    return f'"{shortened(text, _LONGEST_QUOTE)}"'


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(things: Iterable[object], limit: int = 3) -> str:
    """`a, b, c and 4,997 more`."""
    every = list(things)
    rest = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(map(str, every[:limit])) + rest
