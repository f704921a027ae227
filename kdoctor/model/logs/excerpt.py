"""Choose the lines of a log that are kept. Claims are read before redaction can garble them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice, pairwise

from msgspec import Struct

from kdoctor.model.grouping import grouped
from kdoctor.model.logs.blame import Blame, blame_of
from kdoctor.model.logs.claims import Claim, claims_in
from kdoctor.model.logs.records import Record
from kdoctor.model.logs.subjects import (
    fingerprint,
    is_about_any_object,
    is_of_a_reconciliation,
    object_of,
)
from kdoctor.model.redaction import REDACTED, hidden_variables, redact
from kdoctor.model.words import shortened

MOST_LINES = 3
_MOST_CLAIMS = 20
_MOST_ERRORS = 300
_LONGEST = 1000
_LAST_FEW = 5
_MOST_SETBACKS = 8
_REPEATED = 3
_LASTING = timedelta(seconds=15)
_LATENESS = timedelta(seconds=10)
# What a program says when it has waited in vain, or on its way out. The cause stands above it.
_IN_VAIN = re.compile(
    r"(?i)caches? to (?:sync|be synced)|failed waiting for|leader ?election lost|context cancel"
    r"|error received after stop|failed to (?:renew lease|release lock)|event runner on failed"
)
_LEAVING = re.compile(
    r"(?i)[^:]{0,60}(?:exit|shut|stop|terminat|clos(?:ed|ing)|finished|wait completed)[^:]{0,80}"
)
_WATCHES = re.compile(r"(?i)failed to (?:list|watch)|before calling Start|get informer|be served")
_RETRIES = re.compile(rf"{_WATCHES.pattern}|retry|try again|requeu|Reconciler error")
# Clients print the server's message, and then all of its Status once more.
_STATUS_DUMP = re.compile(r"(?s)(?: Received status: |, \{'kind': 'Status').*")
_DOES_WITHOUT = re.compile(r"(?i)\b(?:skip|disabl|optional|ignor|will not|won't|falling back)")
_DEPRECATED = re.compile(r"([a-z0-9.]{1,60}/v\d\w{0,8} [A-Z]\w{1,60}) is deprecated in v1\.")


class LogLine(Struct, frozen=True, omit_defaults=True):
    """An error, which stands for those that differ from it only in their numbers."""

    text: str  # empty if only its claims are kept
    count: int = 1
    last_at: datetime | None = None
    claims: tuple[Claim, ...] = ()
    is_fatal: bool = False  # it ended the program, and is no mere aftermath
    persists: bool = False  # the program keeps trying
    does_without: bool = False  # it says that it goes on
    is_of_a_watch: bool = False
    variables: tuple[str, ...] = ()  # of the container, whose values were redacted from the text
    blame: Blame | None = None
    is_mild: bool = False  # it was logged below the level error
    is_retried: bool = False  # it was to come again soon, unless the next attempt went well
    due_by: datetime | None = None

    def goes_on(self, now: datetime) -> bool:
        """It has come again and again, and the next time is not overdue."""
        return bool(self.due_by and now <= self.due_by)

    def is_from_before(self, moment: datetime | None) -> bool:
        return bool(self.last_at and moment and self.last_at < moment)


class Setback(Struct, frozen=True):
    """The latest error about an object. It may quote that object's Secrets, so it has no text."""

    subject: int  # its `fingerprint`
    line: LogLine


class Excerpt(Struct, frozen=True, omit_defaults=True):
    """The latest first."""

    errors: tuple[LogLine, ...] = ()
    claiming: tuple[LogLine, ...] = ()
    setbacks: tuple[Setback, ...] = ()
    apis: tuple[str, ...] = ()  # each `apiVersion kind` that the API server has warned it of


def excerpt_of(records: Sequence[Record], has_ended: bool, are_chosen: bool = False) -> Excerpt:
    """The errors that are about no one object, unless they `are_chosen`. Call it while `hiding`."""
    errors = [each for each in records if each.is_error and each.words][-_MOST_ERRORS:]
    if are_chosen:
        telling = errors[:1] + [
            b for a, b in pairwise(errors) if _is_in_vain(a) or not _is_in_vain(b)
        ]
        return Excerpt(tuple(_line(each) for each in _folded(telling)[:MOST_LINES]))
    last = _last_words(records) if has_ended else None
    general = [each for each in errors if each is not last and not is_about_any_object(each)]
    chosen = _folded([*general, last] if last else general)[:MOST_LINES]
    lines = tuple(_line(each, each[-1] is last) for each in chosen)
    setbacks = tuple(islice(_setbacks(errors), _MOST_SETBACKS))
    return Excerpt(lines, _claiming(errors), setbacks, _deprecated_apis(records))


def _deprecated_apis(records: Sequence[Record]) -> tuple[str, ...]:
    texts = (e.text[:_LONGEST] for e in records if e.warns_of_an_api)
    apis = {redact(found[1]) for text in texts if (found := _DEPRECATED.search(text))}
    return tuple(sorted(apis)[:_MOST_CLAIMS])


def _setbacks(errors: Sequence[Record]) -> Iterator[Setback]:
    """The objects with the most errors first."""
    by_object = grouped(reversed(errors), object_of)
    for subject, own in sorted(by_object.items(), key=lambda each: -len(each[1])):
        if subject:
            yield Setback(fingerprint(*subject), _line(_folded(own[::-1])[0], with_text=False))


def _due_by(alike: Sequence[Record]) -> datetime | None:
    """When an error that has lasted comes again at the latest. A back-off doubles each pause."""
    if len(alike) < _REPEATED or not (first := alike[0].time):
        return None
    times = [each.time or first for each in alike[-_LAST_FEW:]]
    if times[-1] - first < _LASTING and len(alike) < _MOST_ERRORS // 3:
        return None
    return times[-1] + 2.2 * max(b - a for a, b in pairwise(times)) + _LATENESS


def _last_words(records: Sequence[Record]) -> Record | None:
    """The error that it ended on. A program with no logger prints just its reason, or its usage."""
    ending: list[Record] = []
    for each in reversed(records):
        if each.is_error and not _is_aftermath(each):
            ending.append(each)
        if sum(other.level is not None for other in ending) >= _LAST_FEW:
            break
        if each.level and not each.is_error and not _is_aftermath(each):
            break  # it went on working after whatever stands above
    fatal = (each for each in ending if each.level == "fatal")
    # Its very last line may well name an object, such as a ConfigMap that it starts with.
    final = (
        each for each in ending[:1] if each is records[-1] and not is_of_a_reconciliation(each)
    )
    general = (each for each in ending if not is_about_any_object(each))
    bare = (each for each in records[-1:] if each.level is None and not _is_aftermath(each))
    return next(chain(fatal, final, general, bare), None)


def _is_in_vain(record: Record) -> bool:
    return bool(_IN_VAIN.search(record.words))


def _is_aftermath(record: Record) -> bool:
    return _is_in_vain(record) or bool(_LEAVING.fullmatch(record.words))


def _folded(records: Sequence[Record]) -> list[list[Record]]:
    """Like ones together, the latest group first."""
    groups = grouped(reversed(records), lambda each: re.sub(r"\w*\d\w*", "", each.words[:_LONGEST]))
    return [alike[::-1] for alike in groups.values()]


def _claims_of(record: Record) -> tuple[Claim, ...]:
    return tuple(claims_in(f"{record.whole} {record.words}"))


def _line(alike: Sequence[Record], is_last: bool = False, with_text: bool = True) -> LogLine:
    latest = alike[-1]
    says_it_retries = bool(_RETRIES.search(latest.words))
    due_by = _due_by(alike)
    does_without = bool(_DOES_WITHOUT.search(latest.words))
    text = _text(latest) if with_text else ""
    return LogLine(
        text=text,
        count=len(alike),
        last_at=latest.time,
        claims=_claims_of(latest),
        is_fatal=is_last or (latest.level == "fatal" and not _is_aftermath(latest)),
        persists=(len(alike) > 1 or says_it_retries) and not does_without,
        does_without=does_without,
        is_of_a_watch=bool(_WATCHES.search(latest.words)),
        variables=hidden_variables(latest.words, text) if REDACTED in text else (),
        blame=blame_of(latest.words),
        is_mild=latest.level in ("info", "warning"),
        is_retried=says_it_retries or bool(due_by),
        due_by=due_by,
    )


def _text(record: Record) -> str:
    redacted = _STATUS_DUMP.sub("", redact(record.words))
    return shortened("".join(each if each.isprintable() else " " for each in redacted), _LONGEST)


def _claiming(errors: Sequence[Record]) -> tuple[LogLine, ...]:
    """A line about an object may quote that object's Secrets, so only its claims are kept."""
    by_claims = grouped(reversed(errors), _claims_of)
    groups = [alike[::-1] for claims, alike in by_claims.items() if claims][:_MOST_CLAIMS]
    return tuple(_line(each, with_text=not is_about_any_object(each[-1])) for each in groups)
