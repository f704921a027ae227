"""Give every fix its reach, whichever check proposed it."""

from collections.abc import Mapping

from msgspec.structs import replace

from kdoctor.engine.link import symptoms_by_cause
from kdoctor.facts.deletion.reach import cascade
from kdoctor.facts.deletion.stakes import graded
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.grouping import reach
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, for_each


def with_reach(
    snapshot: Snapshot, findings: Mapping[str, LinkedFinding]
) -> dict[str, LinkedFinding]:
    """That can make a fix risky, and it decides whether the fix can be undone."""
    operations = (each.fix.operation for each in findings.values() if each.fix)
    removed = frozenset(each.target for each in operations if each and each.removes_object)
    effects = symptoms_by_cause(findings.values())

    def held_up_by(cause: LinkedFinding) -> tuple[ObjectRef, ...]:
        """The deletions that have no fault of their own, and so need only this fix."""
        names = reach([cause.id], lambda n: (e.id for e in effects.get(n, ()) if e.symptom))
        return tuple(findings[name].object for name in names if name != cause.id)

    def completed(finding: LinkedFinding) -> LinkedFinding:
        if not (finding.fix and finding.fix.operation):
            return finding
        found = cascade(snapshot, finding.fix.operation, held_up_by(finding), removed)
        return replace(finding, fix=graded(finding.fix, finding.fix.operation, found))

    return {each.id: each for each in for_each(completed, findings.values())}
