"""Reads YAML or JSON into plain documents with line numbers, and writes what reads as either.

No error quotes the text, which may be a Secret.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from kdoctor.files.composer import TOO_DEEP, Fault, LimitedComposer
from kdoctor.files.documents import Document, Resolver
from kdoctor.files.huge import refuse_if_huge
from kdoctor.files.text import line_at
from kdoctor.files.yaml_scalars import resolve
from kdoctor.model.errors import KdoctorError

UNRENDERED = "this looks like an unrendered template, so render it first"

_NOT_SPACE = re.compile(r"\S")
_ONLY_IN_JSON = re.compile(r"\\u[dD]|[^\t\n -~]+")  # covers what YAML refuses in a string
_NO_BREAK_SPACE = re.compile(r"(?:^ *|:)\xa0", re.MULTILINE)  # where YAML needs a real one


def parse(
    text: str, file: str, unquoted: Resolver = resolve, skipped_key: str | None = None
) -> list[Document]:
    """The documents that are not empty. The value of a top-level `skipped_key` may be left out."""
    text = text.replace("\n\ufeff", "\n")  # files that were joined have a byte order mark each
    refuse_if_huge(text, file)
    not_json = None
    if re.match(r"\s*([{[]|//)", text):
        try:
            return [each for each in _json(text, file, unquoted) if each.value is not None]
        except json.JSONDecodeError as error:
            not_json = error  # YAML can start like that too
    try:
        nodes = LimitedComposer(text, skipped_key).documents()
        documents = (Document(node, unquoted) for node in nodes)
        return [document for document in documents if document.value is not None]
    except Fault as fault:
        raise _error(text, file, str(fault), fault.line) from None
    except yaml.YAMLError as error:
        if not_json and re.match(r'\s*//|[\s[]*\{\s*["/]', text):
            cause = f"not valid JSON: {not_json.msg.removesuffix(' at').lower()}"
            raise _error(text, file, cause, not_json.lineno) from None
        raise _yaml_error(text, file, error) from None


def _json(text: str, file: str, unquoted: Resolver) -> Iterator[Document]:
    """`json` reads each value, and PyYAML tells its lines."""
    numbers = json.JSONDecoder(parse_int=unquoted, parse_float=unquoted, parse_constant=str)
    end, line, values = 0, 1, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", end, found.start())
        try:
            value, end = numbers.raw_decode(text, found.start())
            written = text[found.start() : end]
            document = Document(None, unquoted, line)
            composer = LimitedComposer(_ONLY_IN_JSON.sub("_", written), values=values)
            with suppress(yaml.YAMLError):  # such as for a key of over 1,024 characters
                document = Document(next(composer.documents()), str, line)
        except RecursionError:
            raise KdoctorError(f"{file}:{line}: {TOO_DEEP}") from None
        except Fault as fault:
            raise KdoctorError(f"{file}:{line + fault.line - 1}: {fault}") from None
        # Half of a surrogate pair could be neither printed nor sent.
        whole = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
        document.value = json.loads(whole)
        yield document
        line, values = line + written.count("\n"), composer.values


def _yaml_error(text: str, file: str, error: yaml.YAMLError) -> KdoctorError:
    if not isinstance(error, yaml.MarkedYAMLError):
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = line_at(text, control.start() if control else 0)
        return KdoctorError(f"{file}:{line}: not valid YAML: found a control character")
    problem = error.problem or ""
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


def _line_of(text: str, number: int) -> str:
    return "".join(text.split("\n", number)[number - 1 : number])


def as_yaml(node: object) -> bytes:
    """JSON, but without surrogate pairs and raw control characters, which YAML refuses."""
    text = json.dumps(node, ensure_ascii=False)
    text = re.sub("[\x7f-\x9f\u2028\u2029\ufeff]", lambda each: f"\\u{ord(each[0]):04x}", text)
    return text.encode(errors="replace")
