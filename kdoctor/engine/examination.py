"""Run checks against a source, and the upstream checks of those that find something."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kdoctor.engine.gather import answered
from kdoctor.engine.ignores import rule_for
from kdoctor.engine.link import link
from kdoctor.engine.reach import with_reach
from kdoctor.engine.registry import Registry
from kdoctor.engine.rounds import Rounds
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding, LinkedFinding, Passed, Question, Unread, Untested
from kdoctor.model.grouping import reach
from kdoctor.model.queries import Digest, Metric, Objects, RecordDigest
from kdoctor.model.refs import namespace_ref
from kdoctor.model.rules import Ignore
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source


@dataclass(frozen=True)
class Examination:
    """All that was found, before it is narrowed to what was asked for."""

    snapshot: Snapshot
    checks: dict[str, Check]  # those that ran
    findings: dict[str, LinkedFinding]
    gaps: tuple[Unread, ...]  # checks that failed, and what checks said that they could not judge
    untested: tuple[Untested, ...]
    examined: tuple[str, ...]
    passed: tuple[str, ...]
    questions: tuple[Question, ...]

    @cached_property
    def ignored(self) -> dict[str, Ignore]:
        rules = ((name, rule_for(self.snapshot, each)) for name, each in self.findings.items())
        return {name: rule for name, rule in rules if rule}

    def own(self, names: Sequence[str]) -> list[LinkedFinding]:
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

    def with_causes(self, findings: Iterable[LinkedFinding]) -> list[LinkedFinding]:
        """In order. An ignored finding stays in, but brings no causes of its own."""
        names = {finding.id for finding in findings}
        wanted = names.union(
            reach(names - self.ignored.keys(), lambda n: self.findings[n].caused_by)
        )
        return [finding for name, finding in self.findings.items() if name in wanted]


def examine(
    source: Source, snapshot: Snapshot, registry: Registry, names: Sequence[str]
) -> Examination:
    """`names` empty means all. `snapshot` is what `source.open` gave, or a fuller one."""
    options, skip = snapshot.options, snapshot.options.skip
    if names and options.namespace and not options.inquiry.subject:
        # Only symptoms show which cluster-wide findings block the namespace.
        names = [*names, *registry.downstream_of(tuple(names))]
    available = {name: check for name, check in registry.checks.items() if name not in skip}
    if options.change.offline:  # every cause lies in a cluster
        available = {name: check for name, check in available.items() if name in names}
    snapshot, attempts = answered(source, snapshot, Rounds(available, names or available).run)
    snapshot = _with_needs(snapshot, {key for each in attempts.values() for key in each.lacked})
    results = {name: each.results for name, each in attempts.items()}
    ran = {name: available[name] for name in attempts}
    found = {name: [each for each in results[name] if isinstance(each, Finding)] for name in ran}
    said = [each for result in results.values() for each in result]
    examined = filter(None, (attempts[name].examined for name in ran))
    broken = (gap for name, gap in registry.broken.items() if name not in skip)
    gaps = (*broken, *(each for each in said if isinstance(each, Unread)))
    untested = tuple(
        each
        for name, result in results.items()
        for each in result
        if isinstance(each, Untested) and (name in (names or ran) or not each.causes_nothing)
    )
    passed = tuple(each.sentence for each in said if isinstance(each, Passed))
    questions = tuple(each for each in said if isinstance(each, Question))
    linked = link(found, ran)
    snapshot, findings = answered(source, snapshot, lambda each: with_reach(each, linked))
    return Examination(snapshot, ran, findings, gaps, untested, tuple(examined), passed, questions)


def _with_needs(snapshot: Snapshot, lacked: Collection[str]) -> Snapshot:
    """What any check needed is not optional, though another may have asked first, optionally."""
    queries = tuple(
        replace(query, optional="")
        if query.key in lacked and isinstance(query, Objects | Digest | RecordDigest | Metric)
        else query
        for query in snapshot.queries
    )
    return replace(snapshot, queries=queries) if queries != snapshot.queries else snapshot
