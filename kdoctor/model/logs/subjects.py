"""Which object a record is about."""

import re
import zlib
from collections.abc import Iterable
from itertools import islice

from kdoctor.model.logs.records import Record
from kdoctor.model.refs import ObjectRef

_KIND_KEYS = ("controllerkind", "reconciler kind", "object.kind")
_NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"
_STATED_NAMESPACE = re.compile(rf"(?i:namespace)\W{{1,5}}({_NAME})")
# A namespace and a name, but no API version, media type, package or source file.
_PATH = (
    r"(?<![\w./:-])(?!(?:application|text|net|crypto|encoding)/)[a-z][a-z0-9-]{1,62}/"
    rf"(?!v\d){_NAME}(?![\w/-]|\.\w|:\d)"
)
_QUOTED_PATH = re.compile(rf"""["'`=]{_PATH}""")
# How frameworks say which object they are at work on.
_AT_WORK_ON = re.compile(
    rf"[\[(]{_PATH}[\])]|(?i:sync|reconcil|process|\bkey|request)[^/]{{0,80}}?{_PATH}"
    r"|object\.ref=|\bname=\S{1,255} namespace="
)
_NAME_KEY = re.compile(
    r"(?!(?:service|host|process|err|error|controller)\.)(?:.*\.|resource_|object_)?name"
)
_MOST_OCCURRENCES = 10


def errors_about(records: Iterable[Record], ref: ObjectRef) -> list[Record]:
    return [each for each in records if each.is_error and _is_about(each, ref)]


def _is_about(record: Record, ref: ObjectRef) -> bool:
    """A name may be any word, and a namesake may have another kind or another namespace."""
    line = record.whole
    if ref.uid and ref.uid in line:
        return True
    if ref.name not in line and ref.name != record.fields.get("name"):
        return False
    kinds = {record.fields[key] for key in _KIND_KEYS if key in record.fields}
    if kinds and ref.kind not in kinds:
        return False
    if (stated := record.fields.get("namespace")) and record.fields.get("name"):
        return (stated, record.fields["name"]) == (ref.namespace or stated, ref.name)
    return any(_names_it(line, found, ref) for found in _occurrences(line, ref))


def is_of_a_reconciliation(record: Record) -> bool:
    keys = set(record.fields)
    if {"pid", "hostname"} <= keys:  # pino and bunyan call their logger `name`
        keys.discard("name")
    return any(map(_NAME_KEY.fullmatch, keys)) or bool(_AT_WORK_ON.search(record.whole))


def object_of(record: Record) -> tuple[str | None, str] | None:
    """The namespace and the name of the object that it was at work on."""
    if re.fullmatch(_NAME, name := record.fields.get("name", "")):
        namespace = record.fields.get("namespace", "")
        return namespace if re.fullmatch(_NAME, namespace) else None, name
    at_work = _AT_WORK_ON.search(record.whole)
    path = at_work and re.search(_PATH, at_work[0])
    return (path[0].partition("/")[0], path[0].partition("/")[2]) if path else None


def fingerprint(namespace: str | None, name: str) -> int:
    """It finds an object again. The name itself would have to be redacted, which takes reads."""
    return zlib.crc32(f"{namespace or ''}/{name}".encode())


def is_about_any_object(record: Record) -> bool:
    return is_of_a_reconciliation(record) or bool(_QUOTED_PATH.search(record.whole))


def _occurrences(line: str, ref: ObjectRef) -> list[re.Match[str]]:
    """Rust's controllers write `name.namespace`."""
    name, namespace = re.escape(ref.name), re.escape(ref.namespace or "")
    word = rf"(?<![\w.-]){name}(?:\.{namespace})?(?![\w/-]|\.\w)"
    return list(islice(re.finditer(word, line), _MOST_OCCURRENCES))


def _names_it(line: str, found: re.Match[str], ref: ObjectRef) -> bool:
    before = line[max(0, found.start() - 100) : found.start()]
    above = re.split(r"[^\w.-]", before[:-1])[-1] if before.endswith("/") else None
    is_its_kind = ref.kind.lower() in (above or "").lower()
    if above and not is_its_kind and found[0] == ref.name:
        return above == ref.namespace
    stated = set(_STATED_NAMESPACE.findall(line))
    if ref.namespace and stated and ref.namespace not in stated:
        return False
    if re.search(r"(?i)(namespace|controller|logger|level)\W{1,5}$", before):
        return ref.is_namespace and "namespace" in before[-15:].lower()
    is_set_off = before.endswith(('"', "'", "`", "=", "[", "(", "/", "Name:", "name: "))
    return is_set_off or ref.kind.lower() in line.lower() or not ref.name.isalpha()
