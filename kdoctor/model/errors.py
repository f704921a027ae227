"""The error that ends a command with one sentence and exit code 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class KdoctorError(Exception):
    """Bad usage, bad input or no connection. The message is shown as it is."""


class UnreachableError(KdoctorError):
    """The server does not answer, which `--wait` sits out."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to an error, or nothing when no known word is close."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""
