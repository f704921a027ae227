"""The footnotes of a report as lines of text, each as short as what it says allows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.model.findings import Unread, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.report import Report
from kdoctor.model.words import count, some
from kdoctor.output.footnotes import CURES, footnotes, not_read
from kdoctor.output.lines import Line
from kdoctor.output.shortening import fitted, on_one_row, start_of

_ENDINGS = {  # where the reason or its cure would not do for one row
    "forbidden": "(forbidden). `kdoctor rbac` prints the role.",
    "discovery": "(the API fails). Repair it, or --exclude it.",
}
_LONGEST_CURE = 40
_WITH_INSTRUCTIONS = ("unrendered", "undecided", "unknown")  # on how to get a change judged
_NEVER_CUT = ("Passed", "Note")


def gap_lines(
    report: Report, with_coverage: bool, verbose: bool = False, in_full: str = "-v"
) -> Iterator[Line]:
    """`in_full` is what to type for the reasons that are left out."""
    if verbose:
        yield from (_line(*each) for each in footnotes(report, with_coverage, verbose))
        return
    for gaps in grouped(report.unread, lambda each: each.reason).values():
        yield from _unread(report, gaps, in_full)
    if minor := [each for each in report.untested if each.minor]:
        yield _minor(minor, f"; {in_full} says why.")
    yield from (_with_command(each) for each in report.untested if each.command)
    others = tuple(each for each in report.untested if not (each.minor or each.command))
    rest = replace(report, unread=(), untested=others, old_causes=())
    for label, sentence in footnotes(rest, with_coverage):
        line = _line(label, sentence)
        if label == "Examined":
            most_telling = sorted(report.examined, key=lambda each: each.startswith("0 "))
            yield on_one_row(line, text=", ".join(most_telling))
        else:
            yield line if label in _NEVER_CUT else on_one_row(line)
    for each in report.old_causes:
        yield _line("Note", each.summary)
        yield from [Line(each.command, 2, whole=True)] if each.command else ()


def _with_command(gap: Untested) -> Line:
    """On a terminal, the words before the command are cut, and the command is not."""
    what = gap.message.partition(f"see `{gap.command}")[0].rstrip(" ;").replace(" (", ": ", 1)
    short = f"{start_of(what, 66)}; see {gap.command}"
    return replace(_line("Not tested", gap.message), short=short, whole=True)


def _line(label: str, sentence: str) -> Line:
    return Line(sentence, label=f"{label}: ", style="yellow" if label == "Not read" else "dim")


def _unread(report: Report, gaps: Sequence[Unread], in_full: str) -> Iterator[Line]:
    """On a terminal, failed reads share a row, and only the first instructions stay whole."""
    reason = gaps[0].reason
    if reason in _WITH_INSTRUCTIONS:
        yield _line("Not read", *not_read(report, gaps[:1]))
        for each in not_read(report, gaps[1:]) if gaps[1:] else ():
            yield on_one_row(_line("Not read", each), f" {in_full} says more.")
        return
    cure = CURES.get(reason, "")
    cure = cure if 0 < len(cure) <= _LONGEST_CURE else f"{in_full} says why."
    ending = _ENDINGS.get(reason, f"({reason}). {cure}")
    more = f" +{len(gaps) - 1:,}" if len(gaps) > 1 else ""
    line = _line("Not read", "; ".join(not_read(report, gaps)))
    yield on_one_row(line, f"{more} {ending}", gaps[0].resource)


def _minor(gaps: Sequence[Untested], hint: str) -> Line:
    """One row in a pipe too, since nothing can be done about them."""
    refs = list(dict.fromkeys(each.object for each in gaps if each.object))
    questions = [each.message.partition(" (")[0] for each in gaps if not each.object]
    kinds = grouped(refs, lambda each: each.kind).items()
    things = [*(count(len(those), kind) for kind, those in kinds), *questions]
    more = f" and {len(things) - 1:,} more" if len(things) > 1 else ""

    def wording(room: int) -> str:
        choices = (f"{each}{hint}" for each in (some([*refs, *questions]), some(things)))
        cut = start_of(things[0].removesuffix("."), room - len(more + hint)) + more + hint
        return next((each for each in choices if len(each) <= room and not questions), cut)

    return fitted(_line("Not tested", ""), 1, wording)
