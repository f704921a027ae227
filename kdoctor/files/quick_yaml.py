"""Reads the YAML that nearly all charts render, several times faster than `yaml_text`.

It keeps no line numbers, and hands whatever is unusual or wrong over to `yaml_text`.
"""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from kdoctor.files.composer import MAX_DEPTH, MAX_VALUES
from kdoctor.files.documents import Document
from kdoctor.files.huge import refuse_if_huge
from kdoctor.files.yaml_scalars import as_key, resolve
from kdoctor.files.yaml_text import parse

_BEFORE_A_TOP_LEVEL_LINE = re.compile(r"\n(?![\s#]|-\s)")
_BETWEEN_DOCUMENTS = re.compile(r"(?m)^---\n")
# Each cut is for its share of the CPU time of `check` in the `production` benchmark.
# Without this one, `check` takes about three times as long.
_BULK = re.compile(r"(?!apiVersion|kind|metadata|items)\w+: *\r?\n")
# It saves a little over a tenth.
_PLAIN_LABELS = re.compile(r'\n  labels:(?:\n    [\w./-]+: (?:[\w.+-]+|"[\w.+-]*")(?=\n))+')
_WORD = r"[A-Za-z](?:[A-Za-z0-9_./:-]*[A-Za-z0-9])?"
# What the cuts leave of most objects. It saves another tenth.
_PLAIN_HEAD = re.compile(
    rf"(?:#[ -~]*\n)*apiVersion: ({_WORD})\nkind: ({_WORD})\nmetadata:(?:\n  labels:)?"
    rf"\n  name: ({_WORD})(?:\n  namespace: ({_WORD}))?(?:\n  labels:)?\n*"
)
# It saves a tenth where charts have crds/ folders.
_DESCRIPTION = re.compile(r"\n( +)description: [^\s{\[&*!#].*(?:\n+\1 .*)*(?=\n\1[a-z])")
_LARGE = 50_000
_FIRST_KEY = re.compile(r"(?m)^ *(?!---)[^\s#]")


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
    with suppress(ValueError, yaml.YAMLError):
        return [each for piece in _BETWEEN_DOCUMENTS.split(heads) for each in _load_head(piece)]
    return [each.value for each in parse(text, file, skipped_key="spec")]


def _load_head(document: str) -> list[Any]:
    found = _PLAIN_HEAD.fullmatch(document)
    if not found or any(resolve(each) != each for each in found.groups() if each):
        return _load_plain(document)
    version, kind, name, namespace = found.groups()
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return [{"apiVersion": version, "kind": kind, "metadata": metadata}]


def load_outlines(text: str, file: str) -> list[Any]:
    """Like `load`, but a schema may lack its descriptions, which are most of a CRD."""
    with suppress(ValueError, yaml.YAMLError):
        return _load_plain(_DESCRIPTION.sub("", text))
    return load(text, file)


def parse_objects(text: str, file: str) -> list[Document]:
    """Like `parse`, but a large object, such as a CRD, may know only its first line."""
    if len(text) < _LARGE or re.match(r"\s*[{[/]", text):
        return parse(text, file)
    refuse_if_huge(text, file)
    starts = [0, *(found.start() + 1 for found in re.finditer("\n---\n", text)), len(text)]
    large, rest, line = list[Document](), [], 1
    for piece in (text[start:end] for start, end in pairwise(starts)):
        document = _large_object(piece, line)
        large += filter(None, [document])
        rest.append("---" + "\n" * piece.count("\n") if document else piece)
        line += piece.count("\n")
    return sorted([*large, *parse("".join(rest), file)], key=Document.line)


def _large_object(piece: str, line: int) -> Document | None:
    if len(piece) < _LARGE or not (first := _FIRST_KEY.search(piece)):
        return None
    with suppress(ValueError, yaml.YAMLError):
        (value,) = _load_plain(piece)
        if _is_one_object(value):
            document = Document(None, resolve, line + piece.count("\n", 0, first.start()))
            document.value = value
            return document
    return None


def _is_one_object(value: Any) -> bool:
    metadata = value.get("metadata") if isinstance(value, dict) else None
    if not isinstance(metadata, dict) or "items" in value:
        return False
    names = (
        value.get("apiVersion"),
        value.get("kind"),
        metadata.get("name"),
        metadata.get("namespace", "-"),
    )
    return all(isinstance(each, str) and re.fullmatch(r"[\w./:-]+", each) for each in names)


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
