"""Hold what a log claims against RBAC and discovery, and say which rule or CRD is needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kdoctor.facts.workloads import denials, unserved
from kdoctor.model.cause import Cause
from kdoctor.model.logs.claims import Claim, Denied, Unserved
from kdoctor.model.snapshot import Snapshot


class Lack(NamedTuple):
    cause: Cause  # it says "may not list secrets", or "needs the CRD widgets.acme.io, ..."
    claims: tuple[Claim, ...]
    details: dict[str, Any]
    may_do_without: bool = False  # nothing shows that it hurts
    gets_by: bool = False  # and its log shows that it does not mind

    @property
    def is_a_right(self) -> bool:
        return isinstance(self.claims[0], Denied)


def still_holds(snapshot: Snapshot, claim: Claim) -> bool:
    if isinstance(claim, Denied):
        return denials.is_denied(snapshot, claim)
    return not unserved.is_served(snapshot, claim)


def lack_of(snapshot: Snapshot, account: str, claims: Sequence[Claim]) -> Lack | None:
    """Of the claims that hold. No right helps with a type that is not served, so that is first."""
    true = [each for each in dict.fromkeys(claims) if still_holds(snapshot, each)]
    if missing := [each for each in true if isinstance(each, Unserved)]:
        in_full = {each.name for each in missing if each.group}
        missing = [each for each in missing if each.group or each.name not in in_full]
        cause, crds = unserved.cause_of(snapshot, account, missing)
        details: dict[str, Any] = {"apis": [str(each) for each in missing], "crds": crds}
        return Lack(replace(cause, is_fault=True), tuple(missing), details)
    if denied := [each for each in true if isinstance(each, Denied)]:
        own = [each for each in denied if each.account == denied[0].account]
        cause, rules = denials.cause_of(snapshot, own, is_its_own=own[0].account == account)
        details = {"serviceAccount": own[0].account, "rules": rules}
        return Lack(replace(cause, is_fault=True), tuple(own), details)
    return None
