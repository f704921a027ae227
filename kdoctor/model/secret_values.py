"""The Secret data and environment values in some objects, in each way that text may spell them."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

SHORTEST = 6  # shorter values, such as "true" or a port, also occur as plain words

_NAME_KEYS = ("name", "namespace", "serviceAccountName", "priorityClassName", "runtimeClassName")
_CREDENTIAL_KEY = re.compile(r"(?i)(password|token|(api|access|secret|private)_?key)$")
_GO_JSON = {ord(each): f"\\u{ord(each):04x}" for each in "<>&"}
_GO_QUOTED = {code: f"\\x{code:02x}" for code in [*range(32), 127]} | str.maketrans(
    dict(zip('\a\b\f\n\r\t\v"\\', (f"\\{each}" for each in 'abfnrtv"\\'), strict=True))
)


class SecretValues:
    """Worked out only once there is text to redact.

    `even_short` is for the object that a message is about: its Secret data counts at any length.
    """

    def __init__(self, objects: Sequence[Any], even_short: bool = False) -> None:
        self._objects = list(objects)
        self._even_short = even_short

    @cached_property
    def names(self) -> set[str]:
        """Names are no secret, even where a variable repeats one, and a reason may turn on them."""
        maps = _maps(self._objects)
        return {str(each[key]) for each in maps for key in _NAME_KEYS if key in each}

    @cached_property
    def spellings(self) -> set[str]:
        maps = list(_maps(self._objects))
        env = {str(each["value"]) for each in maps if "name" in each and "value" in each}
        env |= {
            value
            for each in maps
            for key, value in each.items()
            if isinstance(value, str) and _CREDENTIAL_KEY.search(key)
        }
        data = {value for each in maps if _is_secret(each) for value in _secret_data(each)}
        values = {
            part
            for value in (env - self.names) | data
            for part in (value, value.strip(), *map(str.strip, value.splitlines()))
            if len(part.strip()) >= SHORTEST
        }
        if self._even_short:
            values |= {value.strip() for value in data} - {""}
        return {spelling for value in values for spelling in spellings(value)}


def spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    quoted = {in_json, in_json.translate(_GO_JSON), json.dumps(value)[1:-1]}
    quoted.add(value.translate(_GO_QUOTED))
    return {
        value,
        *quoted,
        *(each.translate(_GO_QUOTED) for each in quoted),  # an error that quotes an error
        quote_plus(raw),
        base64.b64encode(raw).decode(),  # as webhooks see stringData
        f"[{' '.join(map(str, raw))}]",  # as Go prints bytes
    }


def _is_secret(node: dict[str, Any]) -> bool:
    return node.get("kind") == "Secret"


def _maps(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        # A key in a Secret's data may be called "name" without being one.
        node = [node.get("metadata")] if _is_secret(node) else list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from _maps(item)


def _secret_data(secret: dict[str, Any]) -> Iterator[str]:
    for key in ("data", "stringData"):
        section = secret.get(key) or {}
        for value in map(str, section.values() if isinstance(section, dict) else [section]):
            yield value
            with suppress(ValueError):
                # Go's decoder skips line breaks.
                yield base64.b64decode("".join(value.split()), validate=True).decode()
