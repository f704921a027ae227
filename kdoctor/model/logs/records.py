"""Split a log into records, whatever wrote it. A traceback belongs to the line above it.

Every pattern takes linear time, since a log may hold anything.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import dropwhile
from typing import Any, Literal

import msgspec

Level = Literal["info", "warning", "error", "fatal"]

_LONGEST_LINE = 16_000
_SPELLINGS: dict[Level, str] = {
    "info": "i inf info information notice d dbg dbug debug trc trce trace fine 10 20 30",
    "warning": "w wrn warn warning 40",
    "error": "e err erro error fail severe dpanic 50",
    "fatal": "c f ftl fata fatal crit critical panic emerg alert 60",
}
_LEVELS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
_LEVEL_KEYS = ("level", "severity", "lvl", "levelname", "log.level", "loglevel", "@level", "l")
_MESSAGE_KEYS = ("msg", "message", "@message", "fields.message", "event", "m")
_ERROR_KEYS = (
    "error",
    "err",
    "error.message",
    "err.message",
    "error.error",
    "exception",
    "exc_info",
    "thrown",
)

_KUBELET_TIME = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) ")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffd]")
_KLOG = re.compile(r"([IWEF])\d{4} [\d:.]{8,18} {1,8}\d{1,8} \S{1,200}\] ")
_PAIR = re.compile(r'(?<![^ ])"?([\w.@-]{1,40})"?=("(?:[^"\\]|\\.)*"|[^\s"]*)')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_LEVEL_WORD = re.compile(
    r"(?<![^\s\[(<|:-])(TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERRO?R?|SEVERE|CRITICAL|FATAL?|D?PANIC"
    r"|INF|WRN|DBG|FTL|(?<=\d )[CEWID](?= \| )"
    r"|(?<=[\t\[])(?:debug|info|warn|error|fatal|panic)(?=[\t\]]))"
    r"(?:\[\d{1,9}\]| {0,8}[\])>]|(?=[\s:|]))[\s:|-]{0,9}"
)
_DOTNET = re.compile(r"(trce|dbug|info|warn|fail|crit): \S{1,300}\[\d{1,9}\] ?")
_LOGGER = re.compile(
    r"(?:\[[^\]]{1,80}\] {1,9}){0,2}[\w.$]{1,200}(?::\d{1,6})? {1,9}[-:] "
    r"|\w{1,80}(?:::\w{1,80}){1,9}[:\]] "
)
_PREAMBLE = re.compile(r"^(?:[\d/-]{10}[ T][\d:.,]{8,18}Z? )?(?:\S{1,200}\.go:\d{1,6}: )?")
_FATAL = re.compile(
    r"panic: |fatal error: |Exception in thread |Unhandled exception|thread '.{0,80} panicked at "
)
_LOST_A_RACE = "the object has been modified"  # routine, and retried at once
_API_WARNING = " is deprecated in v1."  # the server's, which clients print at any level
_TRACEBACK = "Traceback (most recent call last)"
_EXCEPTION = re.compile(
    r"(?:Caused by: )?(?:[\w$]{1,80}\.){0,20}\w{1,80}(?:Error|Exception)\w{0,20}"
    r"(?: \[\w{1,80}\])?(?::|$)|[Cc]aused by:"
)
# Clients print the server's answer below their exception, which itself may say only "403".
_ANSWER = re.compile(r"(?:Reason|Message|Body|Headers|HTTP response \w{1,10}): |\}$")
_ITS_MESSAGE = re.compile(rf'^\s+message: (.+)|"message": ?({_STRING.pattern})')
_FRAME = re.compile(r'\n[ \t]{1,20}(?:at |File ")')
_FAILED_TASK = re.compile(r"(?m)^fatal: \[.*")  # amid all that an Ansible run has printed
_CONTINUES = re.compile(
    r"\s(?!INFO|WARN)|goroutine \d|created by |\[signal |During handling of"
    r"|The above exception|note: run with"
    r"|--- End of |Node\.js v\d"
    r"|stack backtrace:|exit status \d|[\w.@%/-]{1,300}\.(?:\(\*?\S{1,200}|\w\S{0,200}\(.*\))$"
    r"|[\w.-]{1,80}/[\w.@%/-]{1,300}\.[\w.\[\]]{1,200}$|(?:main|runtime)\.[\w.]{1,80}$|panic\("
)
# After the kubelet's time: JSON with its level among the first keys, or klog.
_ROUTINE = re.compile(
    r'\S{20,40} (?:\{(?:"\w{1,20}": ?(?:"[^"\\]*"|[\d.]+), ?){0,3}"level": ?"(?:info|debug)"'
    r"|I\d{4} [\d:.]{8,18} {1,8}\d{1,8} \S{1,200}\] )"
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
    stamp: str = ""  # the kubelet's
    raised: str = ""  # the exception that its traceback ends in

    @property
    def time(self) -> datetime | None:
        try:
            return msgspec.convert(self.stamp, datetime)
        except msgspec.ValidationError:
            return None

    @property
    def words(self) -> str:
        message = self.raised.partition(": ")[2] or self.raised
        if message and " " not in message and self.text.endswith(f": {message}"):
            return self.text.removesuffix(message) + self.raised  # such as a KeyError's bare key
        if message in self.text:
            return self.text
        return f"{self.text.rstrip(':.')}: {self.raised}" if self.text else self.raised

    @property
    def is_error(self) -> bool:
        if self.level in ("error", "fatal") or self.raised:
            return _LOST_A_RACE not in self.text
        if self.level == "info":
            return any(self.fields.get(key) for key in _ERROR_KEYS) and self._sounds_bad
        return self._sounds_bad

    @property
    def warns_of_an_api(self) -> bool:
        return _API_WARNING in self.text

    @property
    def _sounds_bad(self) -> bool:
        return bool(_TROUBLE.search(self.text)) and _LOST_A_RACE not in self.text


def records_of(log: str) -> list[Record]:
    records: list[Record] = []
    in_traceback = False  # Python's, whose first line that is not indented is the exception
    wraps_the_cause = False
    for stamp, line in _lines(log):
        last = records[-1] if records else None
        if line.startswith(_TRACEBACK):
            in_traceback = True
            if not (last and last.is_error):  # nothing has caught it
                records.append(Record("fatal", "", stamp=stamp))
        elif last and (_CONTINUES.match(line) or (last.is_error and _ANSWER.match(line))):
            wraps_the_cause |= line.startswith("The above exception")
            _continue(last, line)
        elif last and (in_traceback or _is_its_exception(last, line)):
            if not (wraps_the_cause and last.raised):
                last.raised = line.removeprefix("Caused by: ")
            last.whole, in_traceback = _cut(f"{last.whole} {line}"), False
        else:
            records.append(record := _record(line))
            record.stamp, record.whole, wraps_the_cause = stamp, _cut(line), False
    return records


def errors_in(log: str) -> list[Record]:
    """And warnings about APIs. Of each run of routine lines, only the last is parsed.

    That one may go on below.
    """
    lines = log.split("\n")
    routine = [*map(_is_routine, lines), False]
    kept = (line for n, line in enumerate(lines) if not (routine[n] and routine[n + 1]))
    return [each for each in records_of("\n".join(kept)) if each.is_error or each.warns_of_an_api]


def _is_routine(line: str) -> bool:
    lower = line.lower()
    may_have_an_error_key = "err" in lower or "exc" in lower or "thrown" in lower
    return not (may_have_an_error_key or _API_WARNING in line) and bool(_ROUTINE.match(line))


def _cut(text: str) -> str:
    """Between two words, since half of a secret value would not be recognised."""
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE].rpartition(" ")[0]


def _is_its_exception(record: Record, line: str) -> bool:
    is_a_panics = record.level == "fatal" and record.words.endswith(":")  # as Rust prints it
    return is_a_panics or bool(_EXCEPTION.match(line) and record.is_error)


def _lines(log: str) -> Iterator[tuple[str, str]]:
    for line in log.split("\n"):
        stamp = _KUBELET_TIME.match(line)
        text = _COLOUR.sub("", line[stamp.end() if stamp else 0 :]).rstrip()
        text = text if text.startswith("{") else _cut(text)  # JSON is of use only as a whole
        if text and not _NOT_TEXT.search(text):
            yield stamp[1] if stamp else "", text


def _continue(record: Record, line: str) -> None:
    """Frames say nothing, but a message may go on below, as klog's `err=<` and Rust's causes do."""
    words = _cut(line.strip())
    if record.text.endswith(": <") or (not record.text and _DOTNET.fullmatch(record.whole)):
        record.text = record.text.removesuffix("<") + words
    elif record.raised == "Caused by:" or (not record.raised and _is_its_exception(record, words)):
        record.raised = words
    elif record.is_error and (found := _ITS_MESSAGE.search(line)):
        message = found[1] or _unquoted(found[2])
        if message not in record.words:
            record.raised = _cut(f"{record.raised.rstrip(' {')}: {message}".removeprefix(": "))


def _record(line: str) -> Record:
    if line.startswith("{") and (fields := _json_fields(line)):
        return _structured(None, "", fields)
    line = _cut(line)
    if header := _DOTNET.match(line):
        return Record(_LEVELS[header[1]], line[header.end() :])
    if header := _KLOG.match(line):
        level, rest = _LEVELS[header[1].lower()], line[header.end() :]
        if message := _STRING.match(rest):
            return _structured(level, _unquoted(message[0]), _pairs(rest[message.end() :]))
        if '"msg"=' in rest:  # as klogr writes it
            return _structured(level, "", _pairs(rest))
        return Record(level, _PREAMBLE.sub("", rest))
    if _FATAL.match(line):
        return Record("fatal", line)
    if _PAIR.match(line) and (fields := _pairs(line)).keys() & {"level", "lvl", "msg"}:
        return _structured(None, "", fields)
    if word := _LEVEL_WORD.search(line, 0, 120):
        return _after_level(_LEVELS[word[1].lower()], line[word.end() :])
    return Record("error" if _EXCEPTION.match(line) else None, _PREAMBLE.sub("", line))


def _after_level(level: Level, rest: str) -> Record:
    """zap's console form has tabs between the logger, the caller, the message and the fields."""
    *columns, last = rest.split("\t")
    if columns and last.startswith("{") and (fields := _json_fields(last)):
        return _structured(level, columns[-1], fields)
    text = "\t".join([*dropwhile(lambda each: " " not in each, columns), last])
    logger = _LOGGER.match(text)
    errors = {key: value for key, value in _pairs(text).items() if key in _ERROR_KEYS}
    return Record(level, text[logger.end() if logger else 0 :], fields=errors)


def _structured(level: Level | None, message: str, fields: dict[str, str]) -> Record:
    def first(keys: tuple[str, ...]) -> str:
        return next(filter(None, map(fields.get, keys)), "")

    level = level or _LEVELS.get(first(_LEVEL_KEYS).lower())
    parts = (message or first(_MESSAGE_KEYS), first(_ERROR_KEYS))
    return Record(level, ": ".join(_gist(each) for each in parts if each), fields=fields)


def _gist(text: str) -> str:
    """A field may hold a traceback, or all the output of a program."""
    text = _COLOUR.sub("", text)
    if "\n" in text and (failed := _FAILED_TASK.findall(text)):
        text = failed[-1]
    elif _FRAME.search(text) and (inner := records_of(text)):
        text = inner[-1].words
    return _PREAMBLE.sub("", _cut(text))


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
