"""What a report leaves out and what it covers, with what to do about each gap."""

from collections.abc import Iterator, Sequence

from kdoctor.checks import BUILT_IN
from kdoctor.model.findings import Unread, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.report import Report
from kdoctor.model.words import some

_MOST_UNREAD = 8
_API_CHECK = next(check.name for check in BUILT_IN if check.explains_discovery)
_SLOW = "Try again, or raise --request-timeout."
CURES = {
    "forbidden": "`kdoctor rbac` prints the role that you need (with -n, for one namespace), "
    "or --exclude leaves a type out.",
    "discovery": f"`kdoctor check {_API_CHECK}` says why, or --exclude leaves the API out.",
    "timeout": _SLOW,
    "throttled": _SLOW,
    "unavailable": "Try again.",
    "connection": "Try again.",
    "unauthorized": "Log in again.",
    "crashed": "Please report this. Until it is fixed, leave the check out with --skip.",
    "plugin-failed": "Repair or uninstall the plugin, or leave it out with --skip.",
}


def footnotes(
    report: Report, with_coverage: bool = True, verbose: bool = False
) -> Iterator[tuple[str, str]]:
    """As (label, sentence)."""
    for gaps in grouped(report.unread, lambda each: each.reason).values():
        yield from (("Not read", each) for each in not_read(report, gaps, verbose))
    untested = _each_untested(report) if verbose else not_tested(report)
    yield from (("Not tested", each) for each in untested)
    for reason, ignored in grouped(report.ignored, lambda each: each[1].reason).items():
        objects = dict.fromkeys(each.object for each, _ in ignored)
        yield "Ignored", f"{some(objects, len(objects)) if verbose else some(objects)} ({reason})"
    yield from (("Passed", each) for each in report.passed)
    examined = report.examined if with_coverage else ()
    lists = {"Skipped": report.skipped, "Excluded": report.excluded, "Examined": examined}
    yield from ((label, ", ".join(names)) for label, names in lists.items() if names)
    yield from (("Note", note) for note in notes(report))


def notes(report: Report) -> list[str]:
    old_causes = (f"{each.summary} {each.command or ''}".strip() for each in report.old_causes)
    return [*report.notes, *old_causes]


def not_tested(report: Report) -> list[str]:
    """Sentences that complete "Not tested: "."""
    on_objects = (each for each in report.untested if each.object)
    alike = grouped(on_objects, lambda each: each.summary or each.reason)
    return [*map(_untested, alike.values()), *(e.message for e in report.untested if not e.object)]


def _each_untested(report: Report) -> Iterator[str]:
    for summary, alike in grouped(report.untested, lambda each: each.summary).items():
        for each in alike:
            yield f"{each.object} ({each.message or each.reason})." if each.object else each.message
        if summary:
            objects = dict.fromkeys(each.object for each in alike)
            yield summary.replace("{objects}", some(objects, len(objects)))


def not_read(report: Report, gaps: Sequence[Unread], verbose: bool = False) -> list[str]:
    """Sentences that complete "Not read: ", for gaps with one reason. The last has the cure."""
    reason = gaps[0].reason
    *others, last = (f"{each.resource} ({each.message or reason})" for each in gaps)
    if not verbose and (len(gaps) > _MOST_UNREAD or reason == "forbidden"):
        others, last = [], f"{some((each.resource for each in gaps), _MOST_UNREAD)} ({reason})"
    return [*others, f"{last}. {cure}" if (cure := _cure(report, reason)) else last]


def _cure(report: Report, reason: str) -> str:
    shown = [*report.findings, *(finding for finding, _ in report.ignored)]
    is_explained = any(each.object.is_api_service and not each.location for each in shown)
    if reason == "discovery" and is_explained:
        return "Repair the API, or leave it out with --exclude."
    return CURES.get(reason, "")


def _untested(alike: Sequence[Untested]) -> str:
    first, objects = alike[0], some(dict.fromkeys(each.object for each in alike))
    if first.summary:
        return first.summary.replace("{objects}", objects)
    others = len({each.message for each in alike}) - 1
    more = f" There {'is' if others == 1 else 'are'} {others} more like it; see -o json."
    return f"{objects} ({first.message or first.reason}).{more if others else ''}"
