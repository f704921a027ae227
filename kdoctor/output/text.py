"""The report for someone on call."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kdoctor.engine.link import symptoms_by_cause
from kdoctor.engine.urgency import root_causes, urgency, widest_harms
from kdoctor.model.findings import Advice, Fix, LinkedFinding
from kdoctor.model.notes import step_number
from kdoctor.model.report import Report
from kdoctor.model.rules import InBaseline
from kdoctor.model.shell import may_write_unasked
from kdoctor.model.snapshot import Cluster
from kdoctor.model.version import VERSION
from kdoctor.model.words import count
from kdoctor.output.gaps import gap_lines
from kdoctor.output.installations import table
from kdoctor.output.lines import COLUMNS, Line, rows_of
from kdoctor.output.shortening import ends_of, fitted, on_one_row, with_short_names
from kdoctor.output.summary import ROWS, entries_of, entry_of, summary
from kdoctor.output.tree import Tree, folded

_ROWS_OF_A_HARMLESS_CHANGE = 10
ALL_CLEAR = "No problems found."
_NO_ALL_CLEAR = "Nothing was found, but the run is incomplete, so there may be problems."


def where(cluster: Cluster, show: Callable[[str], str] = str) -> str:
    named = (
        f"Context {show(cluster.context)}, server {show(cluster.server)}, {show(cluster.version)}"
    )
    return named if cluster.server else "Offline, with no cluster"


def when(report: Report) -> str:
    seen_at = f" as of {report.seen_at:%Y-%m-%d %H:%M} UTC" if report.seen_at else ""
    return f"Checked by kdoctor {VERSION}{seen_at}"


def heading(cluster: Cluster, *more: str) -> Iterator[Line]:
    yield Line(where(cluster), style="bold")
    yield from (Line(each, style="dim") for each in more)
    yield Line()


def report_lines(report: Report, verbose: bool = False) -> Iterator[Line]:
    tree, tops, asides = _by_root_cause(report, verbose)
    gaps = list(gap_lines(report, True, verbose))
    top, ending = list(heading(report.cluster, when(report))), _ending(report, verdict(report))
    installations = list(table(report.installations or (), verbose))
    in_full = [*installations, *_in_full(report, tree, tops)]
    is_harmless = report.complete and not any(map(_is_alarm, report.findings))
    if report.is_of_a_change and is_harmless and not verbose:
        steps = in_full[:-1] if tops else in_full  # without the empty line
        rows = _ROWS_OF_A_HARMLESS_CHANGE + len(installations)
        if (room := rows - rows_of([*top, *steps, *ending])) > 0:
            return _page(report, top, [*steps, *_at_most(room, asides, gaps)], ending)
    return _page(report, top, [*in_full, *asides, *gaps], ending)


def details(report: Report, with_coverage: bool) -> Iterator[Line]:
    """All of a report but its heading and its ending, for a command that has no -v."""
    tree, tops, asides = _by_root_cause(report, verbose=False)
    gaps = gap_lines(report, with_coverage, in_full="check -v")
    yield from (*_in_full(report, tree, tops), *asides, *gaps)


def page(
    report: Report, tree: Tree, tops: Sequence[LinkedFinding], verdict: str, with_coverage: bool
) -> Iterator[Line]:
    """The details from `tops` down, the gaps, and the summary with this verdict."""
    body = [*_in_full(report, tree, tops), *gap_lines(report, with_coverage, tree.verbose)]
    top = list(heading(report.cluster, when(report)))
    return _page(report, top, body, _ending(report, verdict))


def _page(report: Report, top: list[Line], body: list[Line], ending: list[Line]) -> Iterator[Line]:
    if any(each.short and each.short != each.text for each in body):
        top[1] = replace(top[1], text=f"{top[1].text}; -v shows more")
    yield from (*top, *body)
    if fits([*body, *ending]) or not (entries := entries_of(report.findings)):
        yield from ending
        return
    if any(map(_has_steps, report.findings)) and not report.next_command:
        ending = [*ending, Line("The numbered steps above say what to do.", style="bold")]
    ending = [*ending[:1], *about_next(report), *ending[1:]]
    yield from [Line()] if body[-1].text else []
    yield from summary(title("Summary", report.cluster), entries, ending)


def about_next(report: Report) -> list[Line]:
    """What the next command changes, since the details that say so have scrolled away."""
    if not (report.next_command and may_write_unasked(report.next_command)):
        return []
    cures: list[Advice | Fix] = [each for finding in report.findings for each in finding.advice]
    cures += [finding.fix for finding in report.findings if finding.fix]
    said = next((each.summary for each in cures if each.command == report.next_command), None)
    line = Line(label="First: ", style="bold")
    return [fitted(line, 3, lambda room: ends_of(f"{said}.", room))] if said else []


def fits(lines: Sequence[Line]) -> bool:
    """Whether all is on the screen anyway, also through a pipe, so that it needs no summary."""
    return len(lines) <= ROWS and rows_of(replace(each, short="") for each in lines) <= ROWS


def title(word: str, cluster: Cluster) -> str:
    return f"{word} for the context {cluster.context}:" if cluster.server else f"{word}:"


def _by_root_cause(report: Report, verbose: bool) -> tuple[Tree, list[LinkedFinding], list[Line]]:
    """The tree of symptoms, the root causes to show in full, and a line for each that is news."""
    symptoms, roots = symptoms_by_cause(report.findings), root_causes(report.findings)
    ids = {finding.id for finding in roots}
    tree = Tree(
        lambda f: [e for e in symptoms.get(f.id, ()) if e.id not in ids], "Blocks: ", verbose
    )
    roots = tree.news(roots)
    if verbose:
        return tree, roots, []
    tops = [each for each in roots if _is_alarm(each) or _has_steps(each)]
    in_full = {each.id for each in tops}
    rest = (e for e in roots if e.id not in in_full and not (e.minor and e.severity == "info"))
    of_the_change = {check.name for check in report.checks if check.implied_by}
    news = sorted(
        rest, key=lambda e: (e.severity == "info", not e.comes_first, e.check not in of_the_change)
    )
    return tree, tops, list(map(_aside, folded(news)))


def _in_full(report: Report, tree: Tree, tops: Sequence[LinkedFinding]) -> Iterator[Line]:
    harms = widest_harms(report.findings)

    def place(finding: LinkedFinding) -> tuple[object, ...]:
        """Lost data, then the worst, and the steps to follow at the end."""
        severity, is_later, narrowness = urgency(finding, harms)
        return is_later, severity, _has_steps(finding), narrowness

    return tree.lines(sorted(tree.news(tops), key=place))


def _aside(alike: Sequence[LinkedFinding]) -> Line:
    entry = entry_of(alike, widest_harms(alike[:1]))
    line = Line(entry.subject + entry.cause + entry.ending, 0, entry.label, entry.style)
    if alike[0].severity != "info":
        return replace(line, short=entry.line(2).text)
    return on_one_row(line, entry.ending)


def _at_most(room: int, asides: list[Line], gaps: list[Line]) -> list[Line]:
    """Info findings and gaps share the rows, and one last line counts what is left out."""
    if rows_of([*asides, *gaps]) > room:
        gaps = [each for each in gaps if each.label != "Examined: "]
    if rows_of([*asides, *gaps]) <= room:
        return [*asides, *gaps]
    room = max(room - 1, 0)
    kept, shown = list(gaps), list(asides)
    while kept and rows_of(kept) > max(room - rows_of(asides[:room]), room // 2):
        kept.pop()
    del shown[room:]
    while shown and rows_of([*shown, *kept]) > room:
        shown.pop()
    left = {"more finding": len(asides) - len(shown), "more note": len(gaps) - len(kept)}
    counts = " and ".join(count(number, noun) for noun, number in left.items() if number)
    return [*shown, *kept, Line(f"-v shows {counts}.", style="dim")]


def _is_alarm(finding: LinkedFinding) -> bool:
    return finding.severity == "error" or (finding.severity == "warning" and not finding.minor)


def _has_steps(finding: LinkedFinding) -> bool:
    return any(map(step_number, finding.fix.notes if finding.fix else ()))


def _ending(report: Report, verdict: str) -> list[Line]:
    return [verdict_line(verdict), *next_lines(report.next_command)]


def verdict_line(verdict: str) -> Line:
    return Line(with_short_names(verdict, 3 * COLUMNS), style="bold")


def next_lines(command: str | None, label: str = "Next: ") -> list[Line]:
    return [Line(command, label=label, style="bold", whole=True)] if command else []


def verdict(report: Report) -> str:
    found, caveat = _found(report), report.caveat
    if caveat and found.startswith("No "):
        return f"{found.removesuffix('.')}, but {caveat}."
    return f"{found} {caveat[0].upper()}{caveat[1:]}." if caveat else found


def count_alarms(tally: Mapping[Any, int]) -> list[str]:
    """Such as `2 errors` and `1 warning`."""
    return [count(tally[each], each) for each in ("error", "warning") if tally.get(each)]


def _found(report: Report) -> str:
    counts = count_alarms(Counter(finding.severity for finding in report.findings))
    is_old = any(isinstance(r, InBaseline) and f.severity != "info" for f, r in report.ignored)
    if not counts and report.complete and is_old:
        return "No new problems found."
    if not counts:
        return ALL_CLEAR if report.complete else _NO_ALL_CLEAR
    return f"Found {' and '.join(counts)}{'' if report.complete else '; the run is incomplete'}."
