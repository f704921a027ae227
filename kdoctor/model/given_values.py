"""Keeps the values that a user gives a chart out of what kdoctor prints."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from kdoctor.model.redaction import REDACTED, blank_out, redact
from kdoctor.model.secret_values import SHORTEST, Spellings

# What Go's parsers and a schema's validator copy from the input, which may be part of a value.
_COPIED = re.compile(
    r"(?<=!!str `)[^`]*|(?<=!!int `)[^`]*|(?<=unknown anchor ')[^']*|(?<=invalid map key: ).*"
    r"|(?<=: got )[-\d]\S*(?=, want)"
)
# Where in the chart it went wrong, which a short value must not garble.
_PLACES = re.compile(
    r"[\w./-]+/templates/[\w./-]+(?::\d+)*|\bline \d+|<\$?\w*\.[\w.]+>|at '/\S*'"
    r'|^chart requires kubeVersion: .*|executing "\S+" at|for kind "\w+" in version "\S+"'
)
# What may be a piece of a value that a template has cut, or that a parser has choked on.
_PIECE = re.compile(r'(?<=")[^"\s]{3,}(?=")|\b(?![A-Z]?[a-z]+\b)\w{6,}')


def leaves(node: object) -> Iterator[str]:
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from leaves(each)
    elif node is not None and not isinstance(node, bool):
        yield str(node)
        with suppress(ValueError):  # a template may decode it
            if (decoded := b64decode(str(node), validate=True).decode()).strip().isprintable():
                yield from [decoded] if len(decoded) >= SHORTEST else ()
        if isinstance(node, int | float) and abs(node) >= 1e6:  # as Go prints a float
            yield re.sub(r"\.?0*e", "e", f"{node:.14e}")


def forms(values: Iterable[str]) -> set[str]:
    """What templates make of values: their lines, in any case, and within longer base64."""
    parts = {part.strip() for each in values for part in (each, *each.splitlines())} - {""}
    found = {spelled for each in parts for spelled in (each, each.lower(), each.upper())}
    for raw in (each.encode(errors="replace") for each in parts if " " not in each):
        wholes = (raw[start : len(raw) - (len(raw) - start) % 3] for start in range(3))
        found.update(b64encode(each).decode() for each in wholes if len(each) >= SHORTEST)
    return found


class Concealer:
    """Blanks out values, in all their forms and in the usual encodings."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = list(values)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(forms(self._values))

    def __call__(self, text: str, spared: re.Pattern[str] | None = None) -> str:
        kept = [each.span() for each in spared.finditer(text)] if spared else []
        found = self._spellings.find(text)
        spans = (
            e for e in found if not any(first <= e[0] and e[1] <= last for first, last in kept)
        )
        return blank_out(text, spans)


def from_a_program(error: str, values: Collection[str]) -> str:
    """Helm's own words, in which even a short value, or a piece of one, is hidden."""
    together = "\0".join(values)
    pieces = (each for each in _PIECE.findall(error) if each in together)
    return redact(Concealer([*values, *pieces])(_COPIED.sub(REDACTED, error), _PLACES))
