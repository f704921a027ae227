"""The result of a run of checks."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any, Literal, TypeVar, get_args

from msgspec import Struct, structs

from kdoctor.model.check import Check
from kdoctor.model.findings import RANK, Advice, LinkedFinding, Question, Unread, Untested
from kdoctor.model.grouping import distinct, grouped
from kdoctor.model.rules import Ignore
from kdoctor.model.snapshot import Cluster

T = TypeVar("T")
FailOn = Literal["error", "warning", "never"]

State = Literal["error", "unread", "warning", "ok"]
VERDICTS: tuple[State, ...] = get_args(State)  # the worst first

CLEAN, FINDINGS, BAD_INPUT, INCOMPLETE = 0, 1, 2, 3

_OUR_WORDS = ("code", "check", "severity", "harm", "safety", "reason", "action", "verdict")
_GIVEN = ("cluster", "skipped", "excluded", "caveat")  # parts that no value of a chart reaches


def _now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


class Verdict(Struct, frozen=True, kw_only=True, rename="camel"):
    """What a change to a GitOps repository does to one installation. A count is null if unknown."""

    installation: str
    cluster: str | None = None  # its folder, where the checkout has several clusters
    action: Literal["install", "upgrade", "remove"]
    old_version: str | None = None
    new_version: str | None = None
    added: int | None = None
    changed: int | None = None
    deleted: int | None = None
    verdict: State


@dataclass(frozen=True, kw_only=True)
class Report:
    cluster: Cluster
    seen_at: datetime | None = None  # by the server's clock; for a snapshot, when it was taken
    generated_at: datetime = field(default_factory=_now)
    findings: tuple[LinkedFinding, ...] = ()  # root causes first
    ignored: tuple[tuple[LinkedFinding, Ignore], ...] = ()
    unread: tuple[Unread, ...] = ()
    untested: tuple[Untested, ...] = ()
    checks: tuple[Check, ...] = ()
    skipped: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    examined: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    old_causes: tuple[Advice, ...] = ()  # of new findings, which the baseline hides
    target_minor: int | None = None
    questions: tuple[Question, ...] = ()  # if it judges the upgrade of a whole cluster
    installations: tuple[Verdict, ...] | None = None  # `preflight gitops`
    is_of_a_change: bool = False  # it judges manifests or an uninstall
    caveat: str = ""  # what the verdict must not be read without, as a clause
    next_command: str | None = None
    later_command: str | None = None  # `fix`: what repairs the rest, if `next_command` does not
    elsewhere: tuple[LinkedFinding, ...] = ()  # `fix`: found outside what it was asked to repair
    not_done: tuple[str, ...] = ()  # by `fix`, as sentences
    waits_for: tuple[str, ...] = ()  # `why`: what a deletion that is under way needs to finish

    @property
    def complete(self) -> bool:
        return not self.unread


def together(reports: Sequence[Report]) -> Report:
    """The first, with what the others say. A fault that several have counts once, at its worst."""
    alike = grouped((f for each in reports for f in each.findings), lambda f: f.id).values()
    tables = [each.installations for each in reports if each.installations is not None]
    return replace(
        reports[0],
        findings=tuple(max(those, key=lambda each: RANK[each.severity]) for those in alike),
        ignored=tuple(pair for each in reports for pair in each.ignored),
        unread=_once_each(each.unread for each in reports),
        untested=_once_each(each.untested for each in reports),
        checks=tuple(distinct((c for each in reports for c in each.checks), lambda c: c.name)),
        skipped=_once_each(each.skipped for each in reports),
        excluded=_once_each(each.excluded for each in reports),
        passed=tuple(e for e in reports[0].passed if all(e in each.passed for each in reports)),
        notes=_once_each(each.notes for each in reports),
        old_causes=_once_each(each.old_causes for each in reports),
        installations=tuple(row for each in tables for row in each) if tables else None,
        caveat=next(filter(None, (each.caveat for each in reports)), ""),
        next_command=next(filter(None, (each.next_command for each in reports)), None),
    )


def _once_each(lists: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(each for those in lists for each in those))


def reworded(report: Report, change: Callable[[str], str], spared: Collection[str] = ()) -> Report:
    """With all its text changed, except kdoctor's fixed words and the fields that are spared."""
    kept = {*_OUR_WORDS, *spared}

    def within(node: Any) -> Any:
        if isinstance(node, Struct):
            fields = (each for each in node.__struct_fields__ if each not in kept)
            return structs.replace(node, **{each: within(getattr(node, each)) for each in fields})
        if isinstance(node, dict):
            return {key: within(each) for key, each in node.items()}
        if type(node) in (list, tuple):
            return type(node)(map(within, node))
        return change(node) if isinstance(node, str) else node

    parts = (each for each in vars(report) if each not in (*_GIVEN, *kept))
    return replace(report, **{each: within(getattr(report, each)) for each in parts})


@dataclass(frozen=True)
class Fleet:
    """The result of checking several contexts."""

    reports: tuple[Report, ...]
    unreachable: dict[str, str]  # why, by context
    generated_at: datetime = field(default_factory=_now)


@dataclass(frozen=True)
class Gate:
    """What makes a report fail."""

    fail_on: FailOn = "error"
    allow_incomplete: bool = False

    def fails(self, finding: LinkedFinding) -> bool:
        return self.fail_on != "never" and RANK[finding.severity] >= RANK[self.fail_on]

    def exit_code(self, report: Report) -> int:
        if any(map(self.fails, report.findings)):
            return FINDINGS
        return CLEAN if report.complete or self.allow_incomplete else INCOMPLETE

    def fleet_exit_code(self, fleet: Fleet) -> int:
        """A cluster that was not checked at all is more than `allow_incomplete` allows."""
        codes = set(map(self.exit_code, fleet.reports))
        if FINDINGS in codes:
            return FINDINGS
        return INCOMPLETE if fleet.unreachable or INCOMPLETE in codes else CLEAN
