"""What a finalizer waits for, in one form for every way of finding that out."""

from dataclasses import dataclass

from kdoctor.model.findings import Advice, Blocker


@dataclass(frozen=True, kw_only=True)
class Cause:
    says: str = ""  # a clause for the headline
    is_fault: bool = False  # the deletion will not finish by itself, whatever its other causes do
    evidence: tuple[str, ...] = ()
    blocked_by: tuple[Blocker, ...] = ()
    advice: tuple[Advice, ...] = ()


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
