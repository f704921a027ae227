"""Give findings their ids, link symptoms to causes, and put root causes first."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict, replace

from kdoctor.model.check import Check
from kdoctor.model.findings import RANK, Blocker, Finding, LinkedFinding
from kdoctor.model.grouping import by_first, grouped


def link(
    found: Mapping[str, list[Finding]], checks: Mapping[str, Check]
) -> dict[str, LinkedFinding]:
    """`found` is by check name. The result is by id, and no finding precedes one of its causes."""
    findings = _identified(found)
    by_object = grouped(findings.values(), lambda finding: finding.object.key)

    def resolve(finding: LinkedFinding, blockers: Iterable[Blocker]) -> list[str]:
        sources = (finding.check, *checks[finding.check].upstream)
        ids = (
            other.id
            for blocker in blockers
            for other in by_object.get(blocker.object.key, ())
            if other is not finding and other.check in sources
            if blocker.part in (None, other.part or other.code)
        )
        return list(dict.fromkeys(ids))

    linked: dict[str, LinkedFinding] = {}
    depth: dict[str, int] = {}
    possible = {each.id: resolve(each, each.blocked_by) for each in findings.values()}
    for name in _causes_first(possible):
        finding = findings[name]
        # In a cycle, the cause that is not linked yet is dropped, so that the rest forms a tree.
        causes = [linked[cause] for cause in possible[name] if cause in linked]
        severities = [cause.severity for cause in causes]
        if not (finding.symptom and causes):
            severities.append(finding.severity)
        depth[name] = max((depth[cause.id] + 1 for cause in causes), default=0)
        # What gets a single line shows no evidence, and so is folded with its like.
        is_aside = not causes and (finding.minor or finding.severity == "info")
        linked[name] = replace(
            finding,
            severity=max(severities, key=RANK.__getitem__),
            fix=None if finding.symptom and causes else finding.fix,
            advice=() if causes else finding.advice,
            is_particular=bool(finding.location and not is_aside)
            or finding.code in checks[finding.check].particular_codes,
            caused_by=tuple(cause.id for cause in causes),
            prerequisites=tuple(resolve(finding, finding.fix.needs if finding.fix else ())),
        )
    position = {name: index for index, name in enumerate(checks)}

    def place(each: LinkedFinding) -> tuple[object, ...]:
        address = (part or "" for part in each.object.key)
        rank = not each.comes_first, -RANK[each.severity]
        return depth[each.id], rank, position[each.check], *address, each.id

    return {finding.id: finding for finding in sorted(linked.values(), key=place)}


def symptoms_by_cause(findings: Iterable[LinkedFinding]) -> dict[str, list[LinkedFinding]]:
    return by_first((cause, each) for each in findings for cause in each.caused_by)


def _identified(found: Mapping[str, list[Finding]]) -> dict[str, LinkedFinding]:
    uses: Counter[str] = Counter()
    findings = {}
    for check, its_findings in found.items():
        for finding in its_findings:
            ref = finding.object
            kind = f"{ref.kind}.{ref.group}".rstrip(".")
            name = f"{check}:{kind}:{ref.namespace or ''}:{ref.name}:{finding.part or finding.code}"
            uses[name] += 1
            name += f"#{uses[name]}" if uses[name] > 1 else ""
            findings[name] = LinkedFinding(**asdict(finding), check=check, id=name)
    return findings


def _causes_first(causes: Mapping[str, list[str]]) -> list[str]:
    """Depth first without recursion, since chains of owners can be very long."""
    order = []
    seen: set[str] = set()
    stack = [("", iter(sorted(causes)))]
    while stack:
        _, remaining = stack[-1]
        cause = next((each for each in remaining if each not in seen), None)
        if cause is None:
            order.append(stack.pop()[0])
        else:
            seen.add(cause)
            stack.append((cause, iter(causes[cause])))
    return order[:-1]
