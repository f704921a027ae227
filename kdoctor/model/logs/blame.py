"""Where an error puts the blame, by the words that clients and frameworks have in common."""

import re
from typing import Literal

Blame = Literal["refusal", "connection", "input", "mistake", "wait", "telemetry"]

# The first that matches counts.
_WORDS: dict[Blame, str] = {
    "telemetry": r"\b(?:otlp|opentelemetry|telemetry|traces export|upload metrics|analytics)\b",
    "refusal": r"is forbidden: |denied (?:the )?request|failed calling webhook",
    "connection": r"connection refused|no such host|i/o timeout|no route to host|x509: "
    r"|network is unreachable|name or service not known|unauthori[sz]ed|bad gateway"
    r"|certificate verify failed|service unavailable|connect(?:ion)? timed out|UnknownHost"
    r"|could not be established|(?:cannot|could not|failed to|unable to) connect"
    r"|authentication failed|invalid.?(?:token|credential|api.?key|access.?key|client|grant)",
    "input": r"\b(?:secret|configmap)s? \S{1,260} not found",
    "mistake": r"invalid(?! memory| character)|must (?:be|not|have)|duplicate|already in use"
    r"|unsupported|immutable|validation|malformed|\bspec\.\w|permanently|terminal error",
    "wait": r"waiting (?:for|on|until)|not (?:yet|ready)|\byet\b|in progress|still being",
}
_PATTERNS = {blame: re.compile(words, re.IGNORECASE) for blame, words in _WORDS.items()}


def blame_of(error: str) -> Blame | None:
    """A `mistake` is in the object itself, and an `input` is a Secret or a ConfigMap."""
    return next((blame for blame, words in _PATTERNS.items() if words.search(error)), None)
