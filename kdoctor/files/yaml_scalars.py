"""What an unquoted YAML scalar means to kubectl, whose rules are neither YAML 1.1's nor 1.2's."""

import math
import re

Scalar = str | int | float | bool | None

NULLS = frozenset(["", "~", "null", "Null", "NULL"])

_WORDS: dict[str, Scalar] = dict.fromkeys(NULLS) | {
    spelling: meaning
    for meaning, words in [(True, ["y", "yes", "on", "true"]), (False, ["n", "no", "off", "false"])]
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,19}|0x[0-9a-f]+|0o[0-7]+|0b[01]+)", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Scalar:
    """Raises ValueError for what JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError("a number must be finite")
    number = _number(text.replace("_", ""))
    return text if number is None else number


def _number(digits: str) -> int | float | None:
    base = 8 if _OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and -(2**63) <= int(digits, base) < 2**64:
        return int(digits, base)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # Go writes 1.0 as 1, so the server accepts it where it wants an integer.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return None


def as_key(value: str | int | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower()
