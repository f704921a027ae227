"""Run checks against a source, and the upstream checks of those that find something."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from kdoctor.checks import BUILT_IN
from kdoctor.engine.gather import gather
from kdoctor.engine.ignores import rule_for
from kdoctor.engine.link import link, reach
from kdoctor.engine.registry import Registry, describe, printed, valid_query
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Finding, Unread
from kdoctor.model.operations import Operation
from kdoctor.model.options import Ignore
from kdoctor.model.queries import Query, Sweep
from kdoctor.model.refs import namespace_ref
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source

T = TypeVar("T")

_MOST_FOLLOW_UPS = 10  # of a plugin; fewer than the rounds after which `gather` ends the run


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
        """The findings of the named checks, or of all, that lie in `-n` or block what does."""
        namespace = self.snapshot.options.namespace
        inside = [
            finding
            for finding in self.findings.values()
            if namespace in (None, finding.object.namespace)
            or finding.object.key == namespace_ref(namespace or "").key
            or finding.reaches_namespace
            or self.checks[finding.check].narrows_itself
        ]
        return [each for each in self.with_causes(inside) if each.check in (names or self.checks)]

    def with_causes(self, findings: Iterable[Finding]) -> list[Finding]:
        """In order. An ignored finding stays in, but brings no causes of its own."""
        names = {finding.id for finding in findings}
        wanted = names | reach(names - self.ignored.keys(), lambda n: self.findings[n].caused_by)
        return [finding for name, finding in self.findings.items() if name in wanted]


@dataclass
class _Guard:
    """One check's crash makes the run incomplete, and leaves the others to do their work."""

    failures: dict[str, Unread] = field(default_factory=dict)
    prints: dict[str, Unread] = field(default_factory=dict)
    _follow_ups: Counter[str] = field(default_factory=Counter)

    def call(self, check: Check, work: Callable[[], Iterable[T]]) -> list[T]:
        if check.name in self.failures:
            return []
        try:
            with redirect_stdout(StringIO()) as output:
                results = list(work())
        except (Exception, SystemExit) as error:
            if isinstance(error, KdoctorError) and check in BUILT_IN:
                raise  # bad input, such as an unknown release
            message = f"the check {check.name} crashed: {describe(error)}"
            self.failures[check.name] = Unread(f"check:{check.name}", "crashed", message)
            return []
        if output.getvalue():
            self.prints.setdefault(check.name, printed(check.name, output.getvalue()))
        return results

    def follow_up(self, check: Check, snapshot: Snapshot) -> list[Query]:
        if check in BUILT_IN:
            return self.call(check, lambda: check.follow_up(snapshot))
        return self.call(check, lambda: self._bounded_follow_up(check, snapshot))

    def _bounded_follow_up(self, check: Check, snapshot: Snapshot) -> list[Query]:
        queries = [valid_query(query) for query in check.follow_up(snapshot)]
        if not snapshot.asked(*(query for query in queries if not isinstance(query, Sweep))):
            self._follow_ups[check.name] += 1
        if self._follow_ups[check.name] > _MOST_FOLLOW_UPS:
            raise RuntimeError("it keeps asking for more")
        return queries

    def run(self, check: Check, snapshot: Snapshot) -> list[Finding | Unread]:
        if check in BUILT_IN:
            return self.call(check, lambda: check.run(snapshot))
        return self.call(check, lambda: map(_valid_result, check.run(snapshot)))

    def examined(self, check: Check, snapshot: Snapshot) -> list[str]:
        return self.call(check, lambda: filter(None, [str(check.examined(snapshot))]))


def examine(
    source: Source, snapshot: Snapshot, registry: Registry, names: Sequence[str]
) -> Examination:
    """`names` empty means all. `snapshot` is what `source.open` gave, or a fuller one."""
    skip = snapshot.options.skip
    if names and snapshot.options.namespace:  # only symptoms show what blocks the namespace
        names = [*names, *registry.downstream_of(tuple(names))]
    guard = _Guard()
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
    broken = {name: gap for name, gap in registry.broken.items() if name not in skip}
    gaps = (*(guard.prints | broken | guard.failures).values(), *said)
    return Examination(snapshot, ran, link(found, ran), gaps, tuple(examined))


def _valid_result(result: object) -> Finding | Unread:
    """A struct takes any value for a field; decoding a copy is what checks them."""
    if isinstance(result, Unread):
        return json.decode(json.encode(result), type=Unread)
    if not isinstance(result, Finding):
        raise TypeError(f"it returned a {type(result).__name__}, which is not a Finding")
    copy = json.decode(json.encode(result), type=Finding)
    # Decoding forgets which operation each one is.
    operation = result.fix.operation if result.fix else None
    if not all(isinstance(each, Operation | None) for each in (operation, result.nudge)):
        raise TypeError("it returned a fix whose operation is not one of kdoctor's")
    fix = replace(copy.fix, operation=operation) if copy.fix else None
    return replace(copy, fix=fix, nudge=result.nudge)
