"""Keep secrets out of the server's refusals, which like to echo what they were sent."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kdoctor.model.shapes import REDACTED

_LONGEST = 700
_SHORTEST_ENV_SECRET = 6  # shorter values, such as "true" or a port, also occur as plain words
_DUMPS = [
    (re.compile(r"(Invalid value: )[&\w.\[\]]*\{.*\}(?=: )"), r"\1{...}"),
    (re.compile(r"(, got )&.*"), r"\1another type"),
    (re.compile(r"(?s)\n(@@ -|\s+&?core\.\w+\{).*"), ""),  # a diff of the old and new spec
]


def redact(message: str, *objects: Any) -> str:
    """One line, without dumped objects, Secret data or the values of environment variables."""
    for pattern, replacement in _DUMPS:
        message = pattern.sub(replacement, message)
    for value in sorted(set(_secrets(list(objects))), key=len, reverse=True):
        whole_word = rf"(?<!\w){re.escape(value)}(?!\w)"
        pattern_text = re.escape(value) if len(value) >= _SHORTEST_ENV_SECRET else whole_word
        message = re.sub(pattern_text, REDACTED, message)
    message = " ".join(message.split())
    return message if len(message) <= _LONGEST else message[:_LONGEST] + "..."


def _secrets(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _secrets(item)
    elif isinstance(node, dict):
        if node.get("kind") == "Secret":
            yield from filter(None, map(str.strip, _secret_data(node)))
        if "name" in node and len(str(node.get("value", ""))) >= _SHORTEST_ENV_SECRET:
            yield str(node["value"])
        yield from _secrets(list(node.values()))


def _secret_data(secret: dict[str, Any]) -> Iterator[str]:
    for section in (secret.get("data"), secret.get("stringData")):
        for value in section.values() if isinstance(section, dict) else [section or ""]:
            yield str(value)
            with suppress(ValueError):
                yield base64.b64decode(str(value), validate=True).decode()
