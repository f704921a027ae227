"""The Secret data and environment values in some objects, in each way that text may spell them."""

import base64
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from kdoctor.model.credentials import Span, credential_spans, is_credential_key

SHORTEST = 6  # shorter values, such as "true" or a port, also occur as plain words

_NAME_KEYS = ("name", "namespace", "serviceAccountName", "priorityClassName", "runtimeClassName")
_OF_A_NAMESPACE = re.compile(r"(?i)(?:namespaces?|_ns)$")
_NAMESPACES = re.compile(r"[a-z0-9,-]+")
# Narrower than the keys in text, since a field such as `secret` or `credentials` holds a name.
_CREDENTIAL_FIELD = re.compile(
    r"(?i)(pass(word|wd|phrase)?|pwd|token|client_?secret|(api|access|secret|private)_?key)$"
)
_SWITCH = re.compile(r"(?i)true|false|yes|none|null|off|.{0,2}")
# A log or the kubelet may cut a token short, so its pieces count too.
_TOKEN = re.compile(r"(?=[A-Za-z+/]{0,200}\d)[A-Za-z\d+/]{16,}")
_PIECE, _LONGEST_TOKEN = 12, 200
_LONGEST_SETTING = 10_000  # anything longer is a file, which is quoted by line if at all
_GO_JSON = {ord(each): f"\\u{ord(each):04x}" for each in "<>&"}
_GO_QUOTED = {code: f"\\x{code:02x}" for code in [*range(32), 127]} | str.maketrans(
    dict(zip('\a\b\f\n\r\t\v"\\', (f"\\{each}" for each in 'abfnrtv"\\'), strict=True))
)


class Spellings:
    """Finds any number of values in one pass over a text. Short ones count only as whole words."""

    def __init__(self, values: Iterable[str], pieces: Iterable[str] = ()) -> None:
        self._all = {spelling for value in values for spelling in _spellings(value)} - {""}
        self._all.update(pieces)
        self._lengths: dict[str, set[int]] = {}  # by how they begin
        for each in self._all:
            self._lengths.setdefault(each[:SHORTEST], set()).add(len(each))
        self._short = {len(each) for each in self._all if len(each) < SHORTEST}

    def find(self, text: str) -> Iterator[Span]:
        for start in range(len(text) if self._all else 0):
            for length in self._lengths.get(text[start : start + SHORTEST], ()):
                if length >= SHORTEST and text[start : start + length] in self._all:
                    yield start, min(start + length, len(text))
            for length in self._short:
                end = start + length
                if text[start:end] in self._all and _is_whole_word(text, start, end):
                    yield start, min(end, len(text))


def _is_whole_word(text: str, start: int, end: int) -> bool:
    return not re.search(r"\w", text[max(0, start - 1) : start] + text[end : end + 1])


class SecretValues:
    """Worked out only once there is text to redact.

    `even_short` is for the object that a message is about: its Secret data counts at any length.
    `referred` reads the Secrets that the objects refer to.
    """

    def __init__(
        self,
        objects: Sequence[Any],
        even_short: bool = False,
        referred: Callable[[], Sequence[Any]] = tuple,
    ) -> None:
        self._objects = list(objects)
        self._even_short = even_short
        self._referred = referred
        self._spellings: Spellings | None = None
        self._working = threading.Lock()

    @cached_property
    def names(self) -> set[str]:
        """Names are no secret, even where a variable repeats one, and a reason may turn on them."""
        maps = list(_maps(self._objects))
        groups = (str(each.get("apiVersion", "")).rpartition("/")[0] for each in maps)
        homes = (
            value
            for name, value in self.variables
            if _OF_A_NAMESPACE.search(name) and _NAMESPACES.fullmatch(value)
        )
        stated = (str(each[key]) for each in maps for key in _NAME_KEYS if key in each)
        return {*stated, *filter(None, groups), *homes}

    @cached_property
    def variables(self) -> list[tuple[str, str]]:
        """The containers' environment variables that have a plain value."""
        lists = (each["env"] for each in _maps(self._objects) if isinstance(each.get("env"), list))
        return [pair for env in lists for each in _maps(env) for pair in _settings(each)]

    @property
    def spellings(self) -> Spellings:
        # Up to Python 3.11, `cached_property` would make all instances wait for one that reads.
        with self._working:
            self._spellings = self._spellings or self._spell()
            return self._spellings

    def _spell(self) -> Spellings:
        maps = list(_maps(self._objects))
        own = [pair for each in maps if _is_secret(each) for pair in _secret_data(each)]
        referred = [pair for each in self._referred() for pair in _secret_data(each)]
        settings = [pair for each in maps for pair in _settings(each) if pair[1] not in self.names]
        values = {part for pair in (*own, *referred, *settings) for part in _parts(*pair)}
        texts = (text for each in maps for text in (_command_line(each), *_inline_values(each)))
        values.update(part for text in texts for part in _credentials_in(text))
        if self._even_short:
            values |= {value.strip() for _, value in own}
        return Spellings(values, (e for _, value in (*own, *referred) for e in _pieces(value)))


def _pieces(value: str) -> Iterator[str]:
    for token in _TOKEN.findall(value) if len(value) <= _LONGEST_TOKEN else ():
        yield from (token[start : start + _PIECE] for start in range(len(token) - _PIECE + 1))


def _settings(node: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if "name" in node and "value" in node:
        yield str(node["name"]), str(node["value"])
    for key, value in node.items():
        if isinstance(value, str) and _CREDENTIAL_FIELD.search(str(key)):
            yield str(key), value


def _command_line(node: dict[str, Any]) -> str:
    lists = (node.get("command"), node.get("args"))
    return " ".join(str(word) for each in lists if isinstance(each, list) for word in each)


def _inline_values(node: dict[str, Any]) -> list[str]:
    """The lines of a chart's values, where an object holds them as one string."""
    texts = (node.get(key) for key in ("values", "valuesContent"))
    return [line for each in texts if isinstance(each, str) for line in each.splitlines()]


def _parts(key: str, value: str) -> Iterator[str]:
    """The value, its lines, and the credentials inside it, as in a URL or a configuration file."""
    parts = {value, value.strip(), *map(str.strip, value.splitlines())}
    yield from (each for each in parts if len(each.strip()) >= SHORTEST)
    if len(short := value.strip()) < SHORTEST:
        if is_credential_key(key) and not _SWITCH.fullmatch(short):
            yield short
    else:
        yield from _credentials_in(value)


def _credentials_in(text: str) -> Iterator[str]:
    if len(text) > _LONGEST_SETTING or not re.search(r"[\s:=<]", text):
        return
    for start, end in credential_spans(text):
        found = text[start:end].strip("\"'")
        for each in (found, found.partition(":")[2]):  # as in user:password
            if not _SWITCH.fullmatch(each):
                yield from (each, unquote(each))


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    quoted = {in_json, in_json.translate(_GO_JSON), json.dumps(value)[1:-1]}
    quoted.add(value.translate(_GO_QUOTED))
    if len(value) > _LONGEST_SETTING:
        return {value, *quoted, base64.b64encode(raw).decode()}
    return {
        value,
        repr(value)[1:-1],
        quote(raw, safe=""),
        quote(raw),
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


def _secret_data(secret: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for part in ("data", "stringData"):
        section = secret.get(part) or {}
        for key, value in section.items() if isinstance(section, dict) else [("", section)]:
            yield str(key), str(value)
            with suppress(ValueError):
                # Go's decoder skips line breaks.
                decoded = base64.b64decode("".join(str(value).split()), validate=True)
                yield str(key), decoded.decode()
