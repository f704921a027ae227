"""The reports of several contexts, with one overview."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from kdoctor.model.findings import LinkedFinding, Unread, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.report import Fleet, Report, together
from kdoctor.model.shell import Flags, command_line
from kdoctor.model.snapshot import Cluster
from kdoctor.model.words import count, some
from kdoctor.output.footnotes import not_tested
from kdoctor.output.lines import Line, rows_of
from kdoctor.output.shortening import with_short_names
from kdoctor.output.summary import ROWS, Entry, entries_of, summary
from kdoctor.output.text import (
    about_next,
    count_alarms,
    fits,
    next_lines,
    report_lines,
    verdict_line,
)

_ROWS_OF_A_SMALL_OVERVIEW = 7  # it stays on the screen, above the summary

# In the order of the overview, each with its words in the verdict and its style.
_STATES = {
    "ERROR": ("with errors", "bold red"),
    "FAILED": ("not checked", "bold red"),
    "WARN": ("with warnings", "bold yellow"),
    "UNREAD": ("incomplete", "bold yellow"),
    "ok": ("with no problems", "green"),
}


class Row(NamedTuple):
    state: str
    context: str
    result: str


def fleet_lines(fleet: Fleet, flags: Flags, verbose: bool = False) -> Iterator[Line]:
    """The reports that need attention, the overview, and the root causes of all contexts."""
    shown = [each for each in fleet.reports if verbose or needs_attention(each)]
    body = [line for each in shown for line in (*report_lines(each, verbose), Line(), Line())]
    table = [Line("Overview", style="bold")]
    for state, context, result in overview(fleet):
        table.append(Line(f"{context}: {result}", label=f"{state:7}", style=_STATES[state][1]))
    table.append(Line())
    ending = [verdict_line(fleet_verdict(fleet))]
    if not verbose and any(not needs_attention(e) and _asides(e) for e in fleet.reports):
        one = command_line(flags, "kdoctor", ("check", "--context", "NAME"), None)
        hint = f"For one context in full, run `{one}` with the same flags."
        ending.append(Line(hint, style="dim"))
    ending += _next_lines(fleet)
    yield from (*body, *table)
    if fits([*body, *table, *ending]):
        yield from ending
    elif rows_of(table) <= _ROWS_OF_A_SMALL_OVERVIEW:
        yield from summary("Summary:", _causes(fleet), ending, room=ROWS - rows_of(table))
    else:
        yield from summary("Summary:", _with_gaps(_causes(fleet), fleet), ending)


def _causes(fleet: Fleet) -> list[Entry]:
    """The widest harm first. A fault that several contexts have in the same words is one entry."""
    pairs = [(r.cluster.context, each) for r in fleet.reports for each in entries_of(r.findings)]
    pairs.sort(key=lambda pair: pair[1].urgency)
    entries = []
    for same in grouped(pairs, lambda pair: (pair[1].subject, pair[1].cause)).values():
        contexts, first = some(dict.fromkeys(context for context, _ in same), 1), same[0][1]
        where = with_short_names(f"In {contexts}: ", 0)
        number = sum(each.number for _, each in same)
        entries.append(dataclasses.replace(first, opening=where + first.opening, number=number))
    return entries


def _with_gaps(causes: list[Entry], fleet: Fleet) -> list[Entry]:
    """For an overview that has scrolled away. A context that was not checked may hide anything."""
    gaps = [
        Entry(
            label=f"{state:7}",
            style=_STATES[state][1],
            subject=some((row.context for row in rows), 2),
            cause=f": {rows[0].result}",
            noun="context",
            number=len(rows),
            most_rows=2,
        )
        for state, rows in grouped(overview(fleet), lambda row: row.state).items()
        if state in ("FAILED", "UNREAD")
    ]
    errors = [each for each in causes if each.noun == "error"]
    return [*errors, *gaps, *causes[len(errors) :]]


def _next_lines(fleet: Fleet) -> list[Line]:
    firsts = [(e.urgency, r) for r in fleet.reports for e in entries_of(r.findings)[:1]]
    if not firsts:
        return []
    _, report = min(firsts, key=lambda pair: pair[0])
    return [*about_next(report), *next_lines(report.next_command)]


def needs_attention(report: Report) -> bool:
    return _row(report).state != "ok"


def overview(fleet: Fleet) -> list[Row]:
    rows = [*map(_row, fleet.reports), *(Row("FAILED", *e) for e in fleet.unreachable.items())]
    return sorted(rows, key=lambda row: (list(_STATES).index(row.state), row.context))


def fleet_verdict(fleet: Fleet) -> str:
    tally = Counter(row.state for row in overview(fleet))
    parts = [f"{tally[state]} {words}" for state, (words, _) in _STATES.items() if tally[state]]
    found, caveat = f"{count(tally.total(), 'context')}: {', '.join(parts)}", _caveat(fleet)
    return f"{found}; {caveat}." if caveat else f"{found}."


def _caveat(fleet: Fleet) -> str:
    contexts = grouped((each for each in fleet.reports if each.caveat), lambda each: each.caveat)
    return "; ".join(
        f"in {some(each.cluster.context for each in reports)}, {caveat}"
        for caveat, reports in contexts.items()
    )


def _row(report: Report) -> Row:
    tally = Counter(each.severity for each in report.findings)
    alarms = count_alarms(tally)
    if not report.complete:
        alarms.append("incomplete")
    state = "ERROR" if tally["error"] else "WARN" if tally["warning"] else "UNREAD"
    result = ", ".join([*(alarms or ["no problems"]), *_asides(report)])
    return Row(
        state if alarms else "ok", report.cluster.context, f"{result} ({report.cluster.version})"
    )


def _asides(report: Report) -> list[str]:
    numbers = {
        "info": sum(each.severity == "info" for each in report.findings),
        "ignored": len(report.ignored),
        "not tested": len(not_tested(report)),
    }
    return [f"{number:,} {what}" for what, number in numbers.items() if number]


def merged(fleet: Fleet) -> Report:
    """For a format with room for one report. Whatever is in it names its context."""
    unread = (Unread(f"context {c}", "unreachable", why) for c, why in fleet.unreachable.items())
    own = Report(cluster=Cluster("", "", ""), unread=tuple(unread), caveat=_caveat(fleet))
    return together([own, *map(_with_its_context, fleet.reports)])


def _with_its_context(report: Report) -> Report:
    name = report.cluster.context
    return dataclasses.replace(
        report,
        findings=tuple(_in(name, each) for each in report.findings),
        ignored=tuple((_in(name, each), rule) for each, rule in report.ignored),
        unread=tuple(replace(e, resource=f"{e.resource} in {name}") for e in report.unread),
        untested=tuple(Untested(None, "untested", f"in {name}, {e}") for e in not_tested(report)),
    )


def _in(context: str, finding: LinkedFinding) -> LinkedFinding:
    return replace(
        finding,
        id=f"{context}|{finding.id}",
        message=f"In {context}: {finding.message}",
        caused_by=tuple(f"{context}|{each}" for each in finding.caused_by),
    )
