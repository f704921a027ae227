"""Reads YAML or JSON, however it was saved, into plain documents with line numbers.

No error quotes the text, which may be a Secret.
"""

import base64
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import yaml

from kdoctor.files.documents import MERGE, Builder, Document
from kdoctor.files.yaml_scalars import Scalar, resolve
from kdoctor.model.errors import KdoctorError

MAX_MIB = 64
UNRENDERED = "this looks like an unrendered template, so render it first"

# Only the loader's parser is used: its composer recurses, in C until the process dies.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null"))
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]|[^][{}\s,:"]+')
_NOT_SPACE = re.compile(r"[^ \t\n]")
_NO_BREAK_SPACE = re.compile(r"(?:^ *|:)\xa0", re.MULTILINE)  # where YAML needs a real one
# Where the parser that stands in for libyaml quotes its input.
_QUOTATION = re.compile(r", but (found|got) .*|(?:(?<=character)|(?<=handle)) ['\"].*['\"]")

Resolver = Callable[[str], Scalar]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return read_stream(stream, str(path))
    except OSError as error:
        raise KdoctorError(f"cannot read {path}: {error.strerror}") from None


def read_stream(stream: BinaryIO, file: str) -> str:
    """Stops just past the limit, so that an endless stream is refused too."""
    return decode(stream.read(MAX_MIB * 2**20 + 1), file)


def parse(text: str, file: str, unquoted: Resolver = resolve) -> list[Document]:
    """The documents that are not empty. `unquoted` gives unquoted scalars their meaning."""
    json_fault = None
    if re.match(r"\s*([{[]|//)", text):
        json_fault = _json_fault(text)
        if json_fault is None:
            return _build(_feed_json, text, file, unquoted)
    try:
        return _build(_feed_yaml, text, file, unquoted)
    except yaml.YAMLError as error:
        if json_fault and re.match(r'\s*//|[\s[]*\{\s*["/]', text):
            cause = f"not valid JSON: {json_fault.msg.removesuffix(' at').lower()}"
            raise _error(text, file, cause, json_fault.lineno) from None
        raise _yaml_error(text, file, error) from None


def decode(data: bytes, file: str) -> str:
    if len(data) > MAX_MIB * 2**20:
        raise KdoctorError(f"{file} is larger than the limit of {MAX_MIB} MiB")
    encoding = json.detect_encoding(data)  # YAML's rules for telling encodings apart are JSON's
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise KdoctorError(f"{file}:{line}: the text is not UTF-8 or UTF-16") from None
    # Files that were joined together have a byte order mark each.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def _build(
    feed: Callable[[str, Builder, Resolver], None], text: str, file: str, unquoted: Resolver
) -> list[Document]:
    builder = Builder()
    try:
        feed(text, builder, unquoted)
    except ValueError as error:
        raise _error(text, file, str(error), builder.line) from None
    return [document for document in builder.documents if document.value is not None]


def _feed_yaml(text: str, builder: Builder, unquoted: Resolver) -> None:
    for event in iter(_LOADER(text).get_event, None):
        builder.line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            merges = event.value == "<<" and not event.style and builder.expects_key
            value = MERGE if merges else _scalar(event, unquoted)
            builder.scalar(value, len(event.value), None if merges else event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            builder.open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            builder.close()
        elif isinstance(event, yaml.AliasEvent):
            builder.alias(str(event.anchor))


def _scalar(event: yaml.ScalarEvent, unquoted: Resolver) -> Scalar:
    text: str = event.value
    if (event.tag is None and not event.style) or event.tag in _TYPED_TAGS:
        return unquoted(text)
    if event.tag == "tag:yaml.org,2002:binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise ValueError("a !!binary value is not base64") from None
    return text


def _json_fault(text: str) -> json.JSONDecodeError | None:
    """Why the text is not a series of JSON values, if it is not."""
    decoder = json.JSONDecoder(object_pairs_hook=len, parse_int=len)  # keeps nothing
    position = 0
    try:
        while start := _NOT_SPACE.search(text, position):
            position = decoder.raw_decode(text, start.start())[1]
    except json.JSONDecodeError as fault:
        return fault
    except RecursionError:
        pass  # valid well past the limit on nesting, where the builder stops
    return None


def _feed_json(text: str, builder: Builder, unquoted: Resolver) -> None:
    """`json` gives no line numbers, and a YAML parser refuses some valid JSON."""
    position = 0
    for match in _JSON_TOKEN.finditer(text):
        builder.line += text.count("\n", position, match.start())
        position, token = match.start(), match[0]
        if token in ("{", "["):
            builder.open({} if token == "{" else [])
        elif token in ("}", "]"):
            builder.close()
        else:
            builder.scalar(_json_string(token) if token[0] == '"' else unquoted(token), len(token))


def _json_string(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    # Half of a surrogate pair could be neither printed nor sent.
    return str(json.loads(token)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _yaml_error(text: str, file: str, error: yaml.YAMLError) -> KdoctorError:
    if not isinstance(error, yaml.MarkedYAMLError):
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = line_at(text, control.start() if control else 0)
        return KdoctorError(f"{file}:{line}: not valid YAML: found a control character")
    problem = _QUOTATION.sub("", error.problem or "")
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    began = error.context_mark.line + 1 if error.context_mark else line
    if error.context in ("while scanning a simple key", "while scanning a quoted scalar"):
        line = began  # the parser notices a missing colon or quote only further down
    written = _line_of(text, line)
    if error.context == "while scanning an alias":
        problem = "a value that starts with * needs quotes"
    elif re.match(r" *\t", written):
        problem = "a tab cannot indent a line"
    elif written.startswith("```"):
        problem = "a Markdown code fence was copied along with the text"
    elif pasted := _NO_BREAK_SPACE.search(text):
        problem += f" (line {line_at(text, pasted.start())} has a no-break space)"
    elif error.context:
        problem += f" {error.context}" + (f" from line {began}" if began != line else "")
    return _error(text, file, f"not valid YAML: {problem}", line)


def _error(text: str, file: str, cause: str, line: int) -> KdoctorError:
    if re.search(r"\{[{%]", _line_of(text, line)) and "the limit" not in cause:
        cause = f"{UNRENDERED} ({cause})"
    return KdoctorError(f"{file}:{line}: {cause}")


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _line_of(text: str, number: int) -> str:
    return "".join(text.split("\n", number)[number - 1 : number])
