"""What an object of any type says about itself. Its `spec` and `status` are read, never kept."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import DecodeError, field, json
from msgspec.structs import force_setattr, replace

from kdoctor.model.json_fields import last_change
from kdoctor.model.operations import Json
from kdoctor.model.redaction import hiding, redact
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import KubeObject, Metadata, Shape, to_shape

_BAD_IF_TRUE = re.compile(
    r"(?i)fail|error|degraded|stall|block|stuck|terminal|recoverable|invalid|unhealthy"
)
_BAD_IF_FALSE = re.compile(
    r"(?i)ready|sync|available|healthy|succe|reconciled|accepted|programmed|deleted|removed|valid"
    r"|resolved|drained|detached|operation|cleanup|finalized"
)
_UNDER_WAY = re.compile(r"(?i)delet|terminat|drain|progress|pending|wait|finaliz|reconciling|paus")
_TROUBLE = re.compile(
    r"(?i)fail|error|denied|forbidden|unauthori|refus|reject|time.?d?.?out(?! of)|unable|cannot"
    r"|could not|can't|couldn't|not.?found|does not exist|not empty|block|invalid|violat"
    r"|protect|exceeded"
)
_ERROR_FIELD = re.compile(r"(?i)errors?(message|msg)?$|^failure(message|reason)$")
# Python's client prints all the headers of an answer, and then its whole Status.
_ANSWER = re.compile(r'(?s)\s*HTTP response headers: .{0,4000}?"message": ?("(?:[^"\\]|\\.)*").*')
_PAUSE_FIELD = re.compile(r"(?i)(paused?|suspend(ed)?)(reconcil\w*)?")
_ABOUT_OTHERS = ("history", "resources", "inventory", "atProvider", "operationState")
_DEEPEST = 3
_MOST_REMARKS = 8
_LONGEST = 2000


class Remark(Shape, frozen=True):
    source: str = ""  # completes "its ...": `condition Ready`
    text: str = ""
    failing: bool = False  # otherwise it only tells what is under way
    since: datetime | None = None  # of a condition, its last transition


class Reported(KubeObject, frozen=True):
    stored_as = "Reported"
    defaults_are_safe = True
    metadata: Any = None  # `Metadata`, once the annotations have been read
    spec: Any = None
    status: Any = None
    remarks: tuple[Remark, ...] = field(default=(), name="kdoctor.io/remarks")
    pause_field: str = field(default="", name="kdoctor.io/pause-field")  # in `spec`

    def __post_init__(self) -> None:
        spec = self.spec if isinstance(self.spec, dict) else {}
        meta = self.metadata or {}
        noted = _of_annotations(meta.get("annotations") or {})
        found = [*_remarks(self.status, "status", 0), *noted, *self.remarks]
        found.sort(key=lambda each: not each.failing)
        with hiding(SecretValues([spec])):
            safe = [replace(each, text=redact(each.text)[:_LONGEST]) for each in found]
        pauses = (key for key, on in spec.items() if on is True and _PAUSE_FIELD.fullmatch(key))
        force_setattr(self, "remarks", tuple(safe[:_MOST_REMARKS]))
        force_setattr(self, "pause_field", next(pauses, self.pause_field))
        force_setattr(self, "metadata", to_shape(meta, Metadata))
        force_setattr(self, "spec", None)
        force_setattr(self, "status", None)


def _of_annotations(annotations: Json) -> Iterator[Remark]:
    """Frameworks keep a handler's progress there, as JSON. Any other value may copy a Secret."""
    for key, value in annotations.items():
        try:
            progress = json.decode(value, type=dict[str, Any])
        except (DecodeError, RecursionError):
            progress = {}
        if text := _handlers_error(progress):
            yield Remark(f"annotation {key}", text, failing=True)
        elif _ERROR_FIELD.search(key) and _TROUBLE.search(value) and not progress:
            yield Remark(f"annotation {key}", value, failing=True)


def _handlers_error(progress: Json) -> str:
    errors = (value for key, value in progress.items() if _ERROR_FIELD.search(key))
    has_failed = (progress.get("retries") or progress.get("failure")) and not progress.get(
        "success"
    )
    text = _text([*errors, progress.get("message") if has_failed else None])
    return _ANSWER.sub(lambda found: ": " + found[1][1:-1].replace('\\"', '"'), text)


def _remarks(node: Any, path: str, depth: int) -> Iterator[Remark]:
    if isinstance(node, list):
        yield from (remark for item in node for remark in _remarks(item, path, depth))
    if not isinstance(node, dict) or depth > _DEEPEST:
        return
    if path.lower().endswith("conditions") and "type" in node:
        yield from _of_condition(node)
        return
    state = " ".join(str(node.get(key, "")) for key in ("phase", "state", "status"))
    for key, value in node.items():
        if _ERROR_FIELD.search(key) and (text := _text(value)):
            yield Remark(f"{path}.{key}", text, failing=True)
        elif key in ("message", "reason", "description") and isinstance(value, str) and value:
            is_bad = _BAD_IF_TRUE.search(state[:200]) or value == _handlers_error(node)
            if is_bad or (not depth and _TROUBLE.search(value)):
                yield Remark(f"{path}.{key}", value, failing=True)
            elif not depth and _UNDER_WAY.search(state[:200]):
                yield Remark(f"{path}.{key}", value)
        elif key not in _ABOUT_OTHERS:
            yield from _remarks(value, f"{path}.{key}", depth + 1)


def _of_condition(condition: Json) -> Iterator[Remark]:
    kind, reason, message = (str(condition.get(key) or "") for key in ("type", "reason", "message"))
    is_true = str(condition.get("status", True)).lower() == "true"  # Argo CD's have no status
    said = f"{reason} {message}"
    if _BAD_IF_TRUE.search(kind) and not kind.startswith("No"):
        failing, telling = is_true, False
    elif is_true:
        telling = bool(_UNDER_WAY.search(kind))
        failing = telling and bool(_TROUBLE.search(said))
    else:
        telling = bool(_BAD_IF_FALSE.search(kind))
        is_off = telling and condition.get("status") != "Unknown" and not _UNDER_WAY.search(said)
        failing = bool(_TROUBLE.search(said if telling else reason)) or (is_off and bool(message))
    if (failing or telling) and said.strip():
        yield Remark(f"condition {kind}", message or reason, failing, last_change(condition))


def _text(error: Any) -> str:
    if isinstance(error, list):
        return "; ".join(filter(None, map(_text, error)))
    if isinstance(error, dict):
        return _text(error.get("message") or error.get("description") or error.get("error"))
    return error if isinstance(error, str) else ""
