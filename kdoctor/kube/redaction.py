"""Keep secrets out of the server's refusals, which like to echo what they were sent."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kdoctor.model.shapes import REDACTED

_LONGEST = 700
_SHORTEST_ENV_SECRET = 6  # shorter values, such as "true" or a port, also occur as plain words
_NAME_KEYS = ("name", "namespace", "serviceAccountName", "priorityClassName")
_INVALID = re.compile(r'Invalid value: "((?:[^"\\]|\\.)+)"')
_JSON_TYPES = {"array", "boolean", "integer", "null", "number", "object", "string"}
_DUMPS = [
    (re.compile(r"(Invalid value: )[&\w.\[\]]*\{.*\}\]?(?=: )"), r"\1{...}"),
    (re.compile(r"(, got )&.*"), r"\1another type"),
    (re.compile(r"(?s)\n(@@ -|\s+&?core\.\w+\{).*"), ""),  # a diff of the old and new spec
]


def redact(message: str, *objects: Any) -> str:
    """One line, without dumped objects, invalid strings, Secret data or environment values."""
    for pattern, replacement in _DUMPS:
        message = pattern.sub(replacement, message)
    maps = list(_maps(list(objects)))
    # Names are no secret, even where a variable repeats one, and the reason may turn on them.
    names = {str(each[key]) for each in maps for key in _NAME_KEYS if key in each}
    # Any field may have been filled from a Helm value. The message still gives its path.
    for value in set(_INVALID.findall(message)) - names - _JSON_TYPES:
        message = message.replace(f'"{value}"', REDACTED)
    for value in sorted(_secret_spellings(maps, names), key=len, reverse=True):
        text = re.escape(value)
        anywhere = len(value) >= _SHORTEST_ENV_SECRET
        message = re.sub(text if anywhere else rf"(?<!\w){text}(?!\w)", REDACTED, message)
    message = " ".join(message.split())
    return message if len(message) <= _LONGEST else message[:_LONGEST] + "..."


def _secret_spellings(maps: list[dict[str, Any]], names: set[str]) -> set[str]:
    env = {str(each["value"]) for each in maps if "name" in each and "value" in each}
    values = {value for value in env - names if len(value) >= _SHORTEST_ENV_SECRET}
    for each in maps:
        if each.get("kind") == "Secret":
            values.update(_secret_data(each))
    plain = {value.strip() for value in values} - {""}
    return plain | {json.dumps(value, ensure_ascii=False)[1:-1] for value in plain}


def _maps(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from _maps(item)


def _secret_data(secret: dict[str, Any]) -> Iterator[str]:
    for section in (secret.get("data"), secret.get("stringData")):
        for value in section.values() if isinstance(section, dict) else [section or ""]:
            yield str(value)
            yield base64.b64encode(str(value).encode()).decode()  # as webhooks see stringData
            with suppress(ValueError):
                yield base64.b64decode(str(value), validate=True).decode()
