"""Why something is stuck or down, and what to do about it."""

from dataclasses import KW_ONLY, dataclass

from kdoctor.model.findings import Advice, Blocker, Fix
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot


@dataclass(frozen=True)
class Cause:
    says: str = ""  # a clause for the headline; empty if the cluster gives no reason
    advice: tuple[Advice, ...] = ()
    _: KW_ONLY
    is_fault: bool = False  # it will not pass with time, nor when something else recovers
    evidence: tuple[str, ...] = ()
    blocked_by: tuple[Blocker, ...] = ()

    @property
    def details(self) -> dict[str, str]:
        return {"cause": self.says} if self.says else {}

    def manual_fix(self, *notes: str) -> Fix | None:
        """Its first advice, for a fault that kdoctor has no operation for."""
        return next((Fix.manual(each.summary, each.command, notes) for each in self.advice), None)


def combined(*causes: Cause | None) -> Cause:
    """The first that says something leads. What the others say becomes evidence."""
    known = [each for each in causes if each]
    said = [each.says for each in known if each.says]
    return Cause(
        says=said[0] if said else "",
        is_fault=any(each.is_fault for each in known),
        evidence=(*said[1:], *(line for each in known for line in each.evidence)),
        blocked_by=tuple(blocker for each in known for blocker in each.blocked_by),
        advice=next((each.advice for each in known if each.advice), ()),
    )


def waiting_for(snapshot: Snapshot, refs: list[ObjectRef], says: str) -> Cause:
    """For a deletion that cannot finish before these others."""
    advice = Advice(f"Fix what holds {refs[0]}", snapshot.options.why(refs[0]))
    return Cause(says, (advice,), blocked_by=tuple(map(Blocker, refs)))


def logs_command(snapshot: Snapshot, workload: ObjectRef) -> str:
    if workload.kind == "CronJob":
        return snapshot.options.kubectl("describe", workload)
    return snapshot.options.kubectl("logs", workload, "--all-containers", "--tail=100")
