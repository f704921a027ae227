"""Reads the YAML that nearly all charts render, several times faster than `yaml_text`.

It keeps no line numbers, and hands whatever is unusual or wrong over to `yaml_text`.
"""

import re
from contextlib import suppress
from typing import Any

import yaml

from kdoctor.files.composer import MAX_DEPTH, MAX_VALUES
from kdoctor.files.yaml_scalars import as_key, resolve
from kdoctor.files.yaml_text import parse

_BEFORE_A_TOP_LEVEL_LINE = re.compile(r"\n(?![\s#]|-\s)")
_BEFORE_A_DOCUMENT = re.compile(r"(?<=\n)(?=---\n)")
_BULK = re.compile(r"(?!apiVersion|kind|metadata|items)\w+: *\r?\n")
_PLAIN_LABELS = re.compile(r'\n  labels:(?:\n    [\w./-]+: (?:[\w.+-]+|"[\w.+-]*")(?=\n))+')
_WORD = r"([a-zA-Z][\w./:-]*\w)"
_USUAL_HEAD = re.compile(
    rf"(?:---\n)?(?:#[ -~]*\n)*apiVersion: {_WORD}\nkind: {_WORD}\nmetadata:(?:\n  labels:)?"
    rf"\n  name: {_WORD}(?:\n  namespace: {_WORD})?(?:\n  labels:)?\n*"
)
_DESCRIPTION = re.compile(r"\n( +)description: [^\s{\[&*!#].*(?:\n+\1 .*)*(?=\n\1[a-z])")
_ONLY_A_TYPE = re.compile(r":\n( +)type: \w+(?=\n(?!\1))")


def load(text: str, file: str) -> list[Any]:
    """The values of the documents that are not empty."""
    with suppress(ValueError, yaml.YAMLError):
        return _load_plain(text)
    return [each.value for each in parse(text, file)]


def load_heads(text: str, file: str) -> list[Any]:
    """Like `load`, but only what identifies an object is sure to be there.

    A cut through a quoted string that runs on without indentation leaves a syntax error or a
    repeated key behind, so such a text is parsed whole.
    """
    blocks = _BEFORE_A_TOP_LEVEL_LINE.split(text)
    heads = "\n".join(each for each in blocks if not _BULK.match(each))
    heads = _PLAIN_LABELS.sub("\n  labels:", heads)
    # The limit on values is for all documents together.
    documents = _BEFORE_A_DOCUMENT.split(heads) if len(heads) < MAX_VALUES else [heads]
    with suppress(ValueError, yaml.YAMLError):
        return [value for each in documents for value in _usual_head(each) or _load_plain(each)]
    return [each.value for each in parse(text, file, skipped_key="spec")]


def load_outlines(text: str, file: str) -> list[Any]:
    """Like `load`, but a schema may lack its descriptions and types, which are most of a CRD."""
    with suppress(ValueError, yaml.YAMLError):
        return _load_plain(_ONLY_A_TYPE.sub(": {}", _DESCRIPTION.sub("", text)))
    return load(text, file)


def _usual_head(document: str) -> list[Any]:
    """Most are four plain words, and a cluster's releases have tens of thousands."""
    if not (match := _USUAL_HEAD.fullmatch(document)):
        return []
    api_version, kind, name, namespace = map(resolve, match.groups(""))
    metadata = {"name": name} | ({"namespace": namespace} if match[4] else {})
    return [{"apiVersion": api_version, "kind": kind, "metadata": metadata}]


def _load_plain(text: str) -> list[Any]:
    if "\ufeff" in text:
        raise ValueError("a byte order mark")
    values: list[Any] = []  # of the collection that is being read; in a map, keys and values
    outer: list[list[Any]] = []
    event: Any
    for count, event in enumerate(iter(yaml.CBaseLoader(text).get_event, None)):
        kind = type(event)
        if kind is yaml.ScalarEvent and not event.tag:
            values.append(event.value if event.style else resolve(event.value))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            outer.append(values)
            values = []
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            outer[-1].append(_as_map(values) if kind is yaml.MappingEndEvent else values)
            values = outer.pop()
        elif isinstance(event, yaml.NodeEvent):
            raise ValueError("an alias or a tag")
        if count > MAX_VALUES or len(outer) >= MAX_DEPTH:
            raise ValueError("near a limit")
    return [each for each in values if each is not None]


def _as_map(values: list[Any]) -> dict[str, Any]:
    keys = [key if type(key) is str else _spelled(key) for key in values[::2]]
    built = dict(zip(keys, values[1::2], strict=True))
    if len(built) < len(keys) or "<<" in built:
        raise ValueError("a repeated key, or a merge")
    return built


def _spelled(key: object) -> str:
    if not isinstance(key, int | float):
        raise ValueError("a key that is null or a collection")
    return as_key(key)
