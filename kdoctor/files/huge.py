"""Refuses a text with too many values before they are built, which would take gigabytes."""

import re
from contextlib import suppress

import yaml

from kdoctor.files.composer import MAX_DEPTH, MAX_VALUES, TOO_MANY
from kdoctor.files.text import line_at
from kdoctor.model.errors import KdoctorError

MAX_LINES = 4_000_000

_CHUNK = 2**18
_LIKE_JSON = re.compile(r'[\s[]*(?:\{\s*["}]|[-\d"\]])')
_JSON_TOKEN = re.compile(r"[^\s,:\]}[{]+|[\[{]")


def refuse_if_huge(text: str, file: str) -> None:
    if len(text) <= MAX_VALUES:
        return
    if text.count("\n") > MAX_LINES:
        raise KdoctorError(f"{file} has more lines than the limit of {MAX_LINES:,}")
    is_json = re.match(r"\s*[{[]", text) and _LIKE_JSON.match(text)
    if line := _excess_in_json(text) if is_json else _excess_in_yaml(text):
        raise KdoctorError(f"{file}:{line}: {TOO_MANY.format(MAX_VALUES)}")


def _excess_in_json(text: str) -> int | None:
    """About the line at which there are too many."""
    text = text.replace("\\\\", "").replace('\\"', "")
    values, in_string = 0, False
    for start in range(0, len(text), _CHUNK):
        pieces = text[start : start + _CHUNK].split('"')
        outside = " s ".join(pieces[1::2] if in_string else pieces[::2])
        in_string ^= len(pieces) % 2 == 0
        # A colon stands for a key, and the chunk's end may have cut a token in two.
        values += len(_JSON_TOKEN.findall(outside)) - outside.count(":") - 1
        if values > MAX_VALUES:
            return line_at(text, start)
    return None


def _excess_in_yaml(text: str) -> int | None:
    """What else is wrong with the text is for its parser to say."""
    if 2 * sum(map(text.count, "-,:?[{")) < MAX_VALUES:  # each value needs one of these
        return None
    halves, weights = 0, [2]  # in a map, every other node is a key
    with suppress(yaml.YAMLError):
        for event in iter(yaml.CBaseLoader(text).get_event, None):
            if isinstance(event, yaml.NodeEvent):
                halves += weights[-1]
                if halves > 2 * MAX_VALUES:
                    return event.start_mark.line + 1 if event.start_mark else 1
                if isinstance(event, yaml.CollectionStartEvent):
                    weights.append(1 if isinstance(event, yaml.MappingStartEvent) else 2)
                    if len(weights) > 2 * MAX_DEPTH:
                        return None
            elif isinstance(event, yaml.CollectionEndEvent):
                weights.pop()
    return None
