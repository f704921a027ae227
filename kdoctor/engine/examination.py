"""Run checks against a source, and the upstream checks of those that find something."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from msgspec import json

from kdoctor.engine.gather import gather
from kdoctor.engine.ignores import rule_for
from kdoctor.engine.link import link, reach
from kdoctor.engine.registry import Registry, describe
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import RANK, Finding, Unread
from kdoctor.model.options import Ignore
from kdoctor.model.queries import Query, checked_query
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source

T = TypeVar("T")


@dataclass(frozen=True)
class Examination:
    """All that was found, before it is narrowed to what was asked for."""

    snapshot: Snapshot
    checks: dict[str, Check]  # those that ran
    findings: dict[str, Finding]
    gaps: tuple[Unread, ...]  # checks that failed, and what checks said that they could not judge
    examined: tuple[str, ...]

    @cached_property
    def ignored(self) -> dict[str, Ignore]:
        rules = ((name, rule_for(self.snapshot, each)) for name, each in self.findings.items())
        return {name: rule for name, rule in rules if rule}

    def own(self, names: Sequence[str]) -> list[Finding]:
        """The findings of the named checks, or of all, that lie within `-n`."""
        namespace = self.snapshot.options.namespace
        return [
            finding
            for finding in self.findings.values()
            if finding.check in (names or self.checks)
            if namespace in (None, finding.object.namespace)
            or finding.object.key == namespace_ref(namespace or "").key
            or self.checks[finding.check].narrows_itself
        ]

    def with_causes(self, findings: Iterable[Finding]) -> list[Finding]:
        """In order. An ignored finding stays in, but brings no causes of its own."""
        names = {finding.id for finding in findings}
        wanted = names | reach(names - self.ignored.keys(), lambda n: self.findings[n].caused_by)
        return [finding for name, finding in self.findings.items() if name in wanted]


@dataclass
class _Guard:
    """One check's crash makes the run incomplete, and leaves the others to do their work."""

    failures: dict[str, Unread] = field(default_factory=dict)

    def call(self, check: Check, work: Callable[[], Iterable[T]]) -> list[T]:
        if check.name in self.failures:
            return []
        try:
            with redirect_stdout(sys.stderr):
                return list(work())
        except KdoctorError:
            raise
        except (Exception, SystemExit) as error:
            message = f"the check {check.name} crashed: {describe(error)}"
            self.failures[check.name] = Unread(f"check:{check.name}", "crashed", message)
            return []

    def follow_up(self, check: Check, snapshot: Snapshot) -> list[Query]:
        return self.call(check, lambda: map(checked_query, check.follow_up(snapshot)))

    def run(self, check: Check, snapshot: Snapshot) -> list[Finding | Unread]:
        return self.call(check, lambda: map(_valid_result, check.run(snapshot)))

    def examined(self, check: Check, snapshot: Snapshot) -> list[str]:
        return self.call(check, lambda: filter(None, [str(check.examined(snapshot))]))


def examine(
    source: Source, snapshot: Snapshot, registry: Registry, names: Sequence[str]
) -> Examination:
    """`names` empty means all. `snapshot` is what `source.open` gave, or a fuller one."""
    skip = snapshot.options.skip
    guard = _Guard({name: gap for name, gap in registry.broken.items() if name not in skip})
    available = {name: check for name, check in registry.checks.items() if name not in skip}
    results: dict[str, list[Finding | Unread]] = {}
    due = [check for name, check in available.items() if name in (names or available)]
    while due:
        snapshot = gather(source, snapshot, due, guard.follow_up)
        results |= {check.name: guard.run(check, snapshot) for check in due}
        upstream = {name for check in due if results[check.name] for name in check.upstream}
        due = [available[name] for name in available if name in upstream and name not in results]
    ran = {name: check for name, check in available.items() if name in results}
    found = {name: [each for each in results[name] if isinstance(each, Finding)] for name in ran}
    said = [each for result in results.values() for each in result if isinstance(each, Unread)]
    examined = [phrase for check in ran.values() for phrase in guard.examined(check, snapshot)]
    gaps = (*guard.failures.values(), *said)
    return Examination(snapshot, ran, link(found, ran), gaps, tuple(examined))


def _valid_result(result: Finding | Unread) -> Finding | Unread:
    if isinstance(result, Unread):
        return result
    if not isinstance(result, Finding) or not isinstance(result.object, ObjectRef):
        raise TypeError("it returned something that is not a Finding about an ObjectRef")
    if result.severity not in RANK:
        raise ValueError(f"{result.severity!r} is not a severity")
    if result.fix and result.fix.safety not in ("routine", "risky", "manual"):
        raise ValueError(f"{result.fix.safety!r} is not a safety grade")
    json.encode(result.details)
    return result
