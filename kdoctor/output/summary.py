"""The last screen of a report: a line for each root cause, and then what to make of them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kdoctor.engine.commands import is_repairable
from kdoctor.engine.link import symptoms_by_cause
from kdoctor.engine.urgency import root_causes, urgency, widest_harms
from kdoctor.model.findings import Harm, LinkedFinding
from kdoctor.model.words import count, some
from kdoctor.output.lines import Line, printable, rows_of
from kdoctor.output.shortening import ends_of, fitted, start_of
from kdoctor.output.tree import LABELS, folded

ROWS = 22  # of 24, so that a prompt of two lines fits too
_ROWS_OF_AN_ENTRY = (5, 4, 3, 2)
_MOST_OF_A_KIND = 3  # before other kinds of fault get their turn
_SUBJECT = 56  # characters that it keeps, however long the cause is
_LONGEST = 2000
_LAST_CLAUSES = r"[,;] (?=.{0,90}$)"
_NOUNS = {"error": "error", "warning": "warning", "info": "info finding"}
_INHERITED: dict[Harm, str] = {
    "pods": "Pods cannot start: ",
    "namespaces": "Namespaces cannot be deleted: ",
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A line of the summary. Where room is short, its subject is cut before its cause."""

    label: str
    style: str
    opening: str = ""  # never cut
    subject: str
    cause: str = ""  # with the punctuation that joins it to the subject
    ending: str = ""  # never cut
    extra: str = ""  # left out unless all fits
    noun: str  # what it is counted as, if there is no room for it
    number: int = 1
    kind: Hashable = None
    urgency: tuple[int, bool, int] = (0, False, 0)
    most_rows: int = _ROWS_OF_AN_ENTRY[0]

    def line(self, rows: int) -> Line:
        return fitted(
            Line(label=self.label, style=self.style), min(rows, self.most_rows), self._wording
        )

    def _wording(self, room: int) -> str:
        room -= len(self.opening + self.ending)
        if len(whole := self.subject + self.cause) + len(self.extra) <= room:
            return self.opening + whole + self.ending + self.extra
        if not self.cause:
            return self.opening + ends_of(self.subject, room) + self.ending
        subject = start_of(self.subject, max(room - len(self.cause), min(_SUBJECT, room // 2)))
        return self.opening + subject + ends_of(self.cause, room - len(subject)) + self.ending


def entries_of(findings: Sequence[LinkedFinding], with_info: bool = False) -> list[Entry]:
    """The root causes, the widest harm first."""
    harms = widest_harms(findings)
    roots = [each for each in root_causes(findings) if with_info or each.severity != "info"]

    # A webhook's line says what is wrong with its backend, which has a finding of its own too.
    told = {(each.severity, f"{each.details.get('cause')}."): each for each in roots}
    roots = [each for each in roots if told.get((each.severity, each.message), each) is each]

    def place(finding: LinkedFinding) -> tuple[object, ...]:
        return urgency(finding, harms), not is_repairable(finding)  # as `Next:` chooses

    groups = sorted(folded(sorted(roots, key=place)), key=lambda alike: place(alike[0]))
    symptoms = symptoms_by_cause(findings)
    entries = [replace(entry_of(each, harms), extra=_blocked(each, symptoms)) for each in groups]
    return list(_joined(groups, entries))


def _joined(groups: Sequence[list[LinkedFinding]], entries: Sequence[Entry]) -> Iterator[Entry]:
    """A finding that an earlier one has as its evidence is that one's cause, as a crash may be."""
    alone = {e[0].message.removesuffix("."): at for at, e in enumerate(groups) if len(e) == 1}
    told: set[int] = set()
    for at, (alike, entry) in enumerate(zip(groups, entries, strict=True)):
        said = next((each for each in alike[0].evidence if alone.get(each, -1) > at), None)
        if said and at not in told:
            told.add(alone[said])
            cause = ends_of(f"{entry.cause.removesuffix('.')}: {said}.", _LONGEST)
            yield replace(entry, cause=cause)
        elif at not in told:
            yield entry


def _blocked(alike: Sequence[LinkedFinding], symptoms: Mapping[str, list[LinkedFinding]]) -> str:
    """Their direct symptoms, which are often what someone came to ask about."""
    objects = dict.fromkeys(e.object for each in alike for e in symptoms.get(each.id, ()))
    return printable(f" Blocks {some(objects, 1)}.") if objects else ""


def entry_of(alike: Sequence[LinkedFinding], harms: Mapping[str, Harm]) -> Entry:
    finding, harm, number = alike[0], harms[alike[0].id], len(alike)
    subject, cause = _subject_and_cause(finding)
    label, style = LABELS[finding.severity]
    return Entry(
        label=label,
        style=style,
        opening=_INHERITED.get(harm, "") if harm != finding.harm else "",
        subject=subject,
        urgency=urgency(finding, harms),
        cause=cause,
        ending=others(number),
        noun=_NOUNS[finding.severity],
        number=number,
        kind=finding.code,
        most_rows=2 if finding.severity == "info" else _ROWS_OF_AN_ENTRY[0],
    )


def others(number: int) -> str:
    return f" (+{number - 1:,} like it)" if number > 1 else ""


def _subject_and_cause(finding: LinkedFinding) -> tuple[str, str]:
    text = printable(finding.brief or finding.message)
    cause = printable(str(finding.details.get("cause") or ""))
    joint = re.search(r": ", text) or re.search(_LAST_CLAUSES, text) or re.search(", ", text)
    if cause and (start := text.find(cause)) > 0:
        subject = text[:start].rstrip(" :,")
    elif joint:
        subject = text[: joint.start()]
    elif not finding.brief and (why := _reason_in_evidence(finding) or cause) not in text:
        return text.removesuffix("."), ends_of(f": {why.removesuffix('.')}.", _LONGEST)
    else:
        subject = text
    return subject, ends_of(text[len(subject) :], _LONGEST)


def _reason_in_evidence(finding: LinkedFinding) -> str:
    """The evidence on a manifest is why it fails. On a live object it is what was seen."""
    return finding.evidence[0] if finding.is_particular and finding.evidence else ""


def summary(
    title: str,
    entries: Sequence[Entry],
    ending: Sequence[Line],
    rest: str = "above",
    room: int = ROWS,
) -> Iterator[Line]:
    """As many entries as leave room for the whole ending."""
    head = fitted(Line(style="bold"), 1, lambda room: ends_of(title, room))
    if entries:
        yield from (head, *within(room - 1 - rows_of(ending), entries, rest))
    yield from ending


def within(room: int, entries: Sequence[Entry], rest: str) -> list[Line]:
    """`rest` says where those are that have no room."""
    for rows in _ROWS_OF_AN_ENTRY if len(entries) <= room else ():
        lines = [each.line(rows) for each in entries]
        if rows_of(lines) <= room:
            return _filled(room, lines, entries, rows + 1)
    shown: dict[int, Line] = {}
    for index in _by_claim(entries):
        # The widest harm's cause is worth more than one more line at the bottom.
        line = entries[index].line(2 if shown or room < 5 else 4)
        if shown and rows_of([*shown.values(), line]) >= room:
            break
        shown[index] = line
    left = (each for index, each in enumerate(entries) if index not in shown)
    return [*(shown[index] for index in sorted(shown)), *_folded(left, rest)]


def _filled(room: int, lines: list[Line], entries: Sequence[Entry], rows: int) -> list[Line]:
    """Rows that are left over go to the first entries."""
    for index, entry in enumerate(entries):
        longer = [*lines[:index], entry.line(rows), *lines[index + 1 :]]
        if rows_of(longer) <= room:
            lines = longer
    return lines


def _by_claim(entries: Sequence[Entry]) -> list[int]:
    """Their order, but many of one kind must not crowd out another that is as severe."""
    seen: Counter[Hashable] = Counter()
    grades: dict[str, int] = {}
    claims = []
    for index, each in enumerate(entries):
        seen[each.kind] += 1
        grade = grades.setdefault(each.label, len(grades))
        claims.append((grade, seen[each.kind] > _MOST_OF_A_KIND, index))
    return [index for *_, index in sorted(claims)]


def _folded(entries: Iterable[Entry], rest: str) -> Iterator[Line]:
    tally: Counter[str] = Counter()
    for each in entries:
        tally[each.noun] += each.number
    if tally:
        counts = ", ".join(count(number, f"more {noun}") for noun, number in tally.items())
        text = f"And {counts}; see {rest}."
        yield fitted(Line(style="dim"), 1, lambda room: start_of(text, room))
