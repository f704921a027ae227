"""Split a log into records, whatever wrote it. A traceback belongs to the line above it.

Every pattern takes linear time, since a log may hold anything.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import msgspec

Level = Literal["info", "warning", "error", "fatal"]

_LONGEST_LINE = 16_000
_LEVELS: dict[str, Level] = {
    word: level
    for level, words in (
        ("info", "i inf info notice d dbg debug trc trace fine 10 20 30"),
        ("warning", "w wrn warn warning 40"),
        ("error", "e err erro error fail severe dpanic 50"),
        ("fatal", "f ftl fata fatal crit critical panic emerg alert 60"),
    )
    for word in words.split()
}  # type: ignore[misc]
_LEVEL_KEYS = ("level", "severity", "lvl", "levelname", "log.level", "loglevel", "@level", "l")
_MESSAGE_KEYS = ("msg", "message", "@message", "event", "m")
_ERROR_KEYS = ("error", "err", "error.message", "error.error", "exception", "exc_info", "thrown")

_KUBELET_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d{1,9})?(Z|[+-]\d\d:\d\d) ")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffd]")
_KLOG = re.compile(r"([IWEF])\d{4} [\d:.]{8,18} {1,8}\d{1,8} \S{1,200}\] ")
_PAIR = re.compile(r'(?<![^ ])"?([\w.@-]{1,40})"?=("(?:[^"\\]|\\.)*"|[^\s"]*)')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_LEVEL_WORD = re.compile(
    r"(?<![^\s\[(<|:-])(TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERRO?R?|SEVERE|CRITICAL|FATAL?|D?PANIC"
    r"|INF|WRN|DBG|FTL|(?<=[\t\[])(?:debug|info|warn|error|fatal|panic)(?=[\t\]]))"
    r"(?:\[\d{1,9}\]| {0,8}[\])>]|(?=[\s:|]))[\s:|-]{0,9}"
)
_LOGGER = re.compile(r"(?:\[[^\]]{1,80}\] {1,9}){0,2}[\w.$]{1,200}(?::\d{1,6})? {1,9}[-:] ")
_FATAL = re.compile(
    r"panic: |fatal error: |Exception in thread |Unhandled exception|thread '.{0,80} panicked at "
)
_TRACEBACK = "Traceback (most recent call last)"
_EXCEPTION = re.compile(
    r"(?:Caused by: )?(?:[\w$]{1,80}\.){0,20}\w{1,80}(?:Error|Exception)\w{0,20}(?::|$)|Caused by: "
)
_FRAME = re.compile(
    r"goroutine \d|created by |\[signal |During handling of|The above exception|note: run with"
    r"|stack backtrace:|exit status \d|[\w.@%/-]{1,300}\.(?:\(\*?\S{1,200}|\w\S{0,200}\(.*\))$"
    r"|[\w.-]{1,80}/[\w.@%/-]{1,300}\.[\w.\[\]]{1,200}$|(?:main|runtime)\.[\w.]{1,80}$|panic\("
)
_TROUBLE = re.compile(
    r"(?i)\b(?:errors?|fatal|fail(?:ed|ure|s)?|unable|cannot|can't|could ?n[o']t|invalid|unknown"
    r"|forbidden|denied|refused|missing|required|must|not (?:found|defined|set)|no such|timed out"
    r"|unauthori[sz]ed|unresolved)\b"
)


@dataclass
class Record:
    level: Level | None
    text: str  # its message and its error, without the time, the caller and other fields
    whole: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    time: datetime | None = None
    raised: str = ""  # the exception that its traceback ends in

    @property
    def words(self) -> str:
        return ": ".join(filter(None, (self.text.rstrip(":." if self.raised else ""), self.raised)))

    @property
    def is_error(self) -> bool:
        if self.level in ("error", "fatal") or self.raised:
            return True
        if self.level == "info":
            return any(self.fields.get(key) for key in _ERROR_KEYS) and self._sounds_bad
        return self._sounds_bad

    @property
    def _sounds_bad(self) -> bool:
        return bool(_TROUBLE.search(self.text))


def records_of(log: str) -> list[Record]:
    records: list[Record] = []
    in_traceback = False  # Python's, whose first line that is not indented is the exception
    for time, line in _lines(log):
        last = records[-1] if records else None
        if line.startswith(_TRACEBACK):
            in_traceback = True
            if not (last and last.is_error):  # nothing has caught it
                records.append(Record("fatal", "", time=time))
        elif last and (line[0].isspace() or _FRAME.match(line)):
            _continue(last, line)
        elif last and (in_traceback or (last.is_error and _EXCEPTION.match(line))):
            last.raised, in_traceback = line.removeprefix("Caused by: "), False
            last.whole += f" {line}"
        elif last and last.level == "fatal" and last.text.endswith(":"):  # as Rust panics
            last.raised = line
        else:
            records.append(record := _record(line))
            record.time, record.whole = time, line
    return records


def _lines(log: str) -> Iterator[tuple[datetime | None, str]]:
    for line in log.split("\n"):
        time = None
        if stamp := _KUBELET_TIME.match(line):
            with suppress(ValueError):
                time = datetime.fromisoformat(stamp[1] + stamp[2].replace("Z", "+00:00"))
        text = _COLOUR.sub("", line[stamp.end() if stamp else 0 :][:_LONGEST_LINE]).rstrip()
        if text and not _NOT_TEXT.search(text):
            yield time, text


def _continue(record: Record, line: str) -> None:
    """Frames say nothing, but a message may go on below, as klog's `err=<` and Rust's causes do."""
    if record.text.endswith(": <"):
        record.text = record.text.removesuffix("<") + line.strip()
    elif record.raised == "Caused by:":
        record.raised = line.strip()


def _record(line: str) -> Record:
    if line.startswith("{") and (fields := _json_fields(line)):
        return _structured(None, "", fields)
    if header := _KLOG.match(line):
        level, rest = _LEVELS[header[1].lower()], line[header.end() :]
        if message := _STRING.match(rest):
            return _structured(level, _unquoted(message[0]), _pairs(rest[message.end() :]))
        return Record(level, rest)
    if _FATAL.match(line):
        return Record("fatal", line)
    if "=" in line and (fields := _pairs(line)).keys() & {"level", "lvl", "msg"}:
        if _PAIR.match(line):
            return _structured(None, "", fields)
    if word := _LEVEL_WORD.search(line, 0, 120):
        return _after_level(_LEVELS[word[1].lower()], line[word.end() :])
    return Record("error" if _EXCEPTION.match(line) else None, line)


def _after_level(level: Level, rest: str) -> Record:
    """zap's console form has tabs between the logger, the caller, the message and the fields."""
    *columns, last = rest.split("\t")
    if columns and last.startswith("{") and (fields := _json_fields(last)):
        return _structured(level, columns[-1], fields)
    logger = _LOGGER.match(last)
    return Record(level, last[logger.end() if logger else 0 :])


def _structured(level: Level | None, message: str, fields: dict[str, str]) -> Record:
    def first(keys: tuple[str, ...]) -> str:
        return next(filter(None, map(fields.get, keys)), "")

    error = first(_ERROR_KEYS)
    if "\n" in error and (inner := records_of(error)):
        error = inner[-1].words
    level = level or _LEVELS.get(first(_LEVEL_KEYS).lower())
    parts = (message or first(_MESSAGE_KEYS) or fields.get("fields.message"), error)
    return Record(level, ": ".join(filter(None, parts)), fields=fields)


def _json_fields(text: str) -> dict[str, str]:
    try:
        return dict(_flattened(msgspec.json.decode(text, type=dict[str, Any])))
    except (msgspec.DecodeError, RecursionError):
        return {}


def _flattened(node: dict[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in node.items():
        if isinstance(value, dict) and not above:
            yield from _flattened(value, f"{key.lower()}.")
        elif isinstance(value, str | int):
            yield above + key.lower(), str(value)


def _pairs(text: str) -> dict[str, str]:
    return {key.lower(): _unquoted(value) for key, value in _PAIR.findall(text)}


def _unquoted(value: str) -> str:
    try:
        return msgspec.json.decode(value, type=str)
    except msgspec.DecodeError:
        return value.removeprefix('"').removesuffix('"')
