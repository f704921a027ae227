"""The workloads that may be a finalizer's controller, and how good the case for each is."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase

from kdoctor.evidence import grants
from kdoctor.evidence.catalogue import look_up
from kdoctor.evidence.claims import Claim, phrases, within
from kdoctor.evidence.workloads import Workload
from kdoctor.model.options import KnownFinalizer
from kdoctor.model.snapshot import Snapshot

_CONTROLLER_WORDS = {"operator", "controller", "manager", "provider"}
_SIDEKICK_WORDS = {"webhook", "admission", "metric", "exporter", "ui", "dashboard"}


class Case(IntEnum):
    """Only the suspects with the strongest case count."""

    DOUBTFUL = 0  # too weak for "running", too strong for "gone"
    NAME_ONLY = 1
    RIGHTS = 2
    RIGHTS_AND_FIELD_MANAGER = 3
    CATALOGUE = 4
    CATALOGUE_AND_RIGHTS = 5


@dataclass(frozen=True)
class Suspect:
    workload: Workload
    case: Case
    reason: str
    only_in: frozenset[str] = frozenset()  # the namespaces to which its case is confined


def suspects(
    snapshot: Snapshot, claim: Claim, rivals: tuple[Claim, ...], workloads: Iterable[Workload]
) -> list[Suspect]:
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    found = []
    for workload in workloads:
        if not workload.is_kdoctor and not is_sibling(known, workload.ref.name):
            rights = grants.of_account(snapshot, workload.ref.namespace, workload.account)
            suspect = _Inquiry(claim, known, workload, _names(workload), rights).suspect(rivals)
            found += [suspect] if suspect else []
    return found


def is_sibling(known: KnownFinalizer | None, name: str) -> bool:
    """A part of the same product that has the controller's rights, but not its job."""
    return known is not None and any(fnmatchcase(name, glob) for glob in known.siblings)


def speaks_for(grant: grants.Grant, claim: Claim) -> bool:
    """Whether a rule is about the finalizer's own API group.

    Nearly every operator may update built-in kinds, so for those the finalizer's domain decides.
    """
    if claim.resource.built_in:
        return any(claim.domain_names(group) for group in grant.rule.api_groups)
    return claim.resource.group in grant.rule.api_groups


@dataclass(frozen=True)
class _Inquiry:
    claim: Claim
    known: KnownFinalizer | None
    workload: Workload
    names: frozenset[str]
    rights: list[grants.Grant]

    def suspect(self, rivals: tuple[Claim, ...]) -> Suspect | None:
        claim, workload = self.claim, self.workload
        named = [grant for grant in self.rights if speaks_for(grant, claim)]
        runs_as = self.known.runs_as if self.known else ()
        if any(fnmatchcase(workload.ref.name, glob) for glob in runs_as) and not workload.batch:
            case = Case.CATALOGUE_AND_RIGHTS if named else Case.CATALOGUE
            return Suspect(workload, case, "the catalogue names it as the controller")
        if rival := next(filter(self._is_named_for, rivals), None):
            if named and not self._works_apart(rival):
                reason = f"it has the rights, though it is named for {rival.finalizer}"
                return Suspect(workload, Case.DOUBTFUL, reason)
            return None
        return self._by_rights(named) if named else self._by_name(bool(runs_as))

    def _by_rights(self, named: list[grants.Grant]) -> Suspect:
        claim, resource = self.claim, self.claim.resource
        tied = self._named_like(claim.firm_stems)
        fitting = [
            grant
            for grant in named
            if (resource.built_in or grant.allows(resource)) and (tied or not grant.is_for_people)
        ]
        if not fitting and not tied:
            return Suspect(self.workload, Case.DOUBTFUL, f"{named[0].role} covers its API group")
        what = f"what {claim.domain} names" if resource.built_in else resource.name
        reason = f"{fitting[0].role} lets it update {what}" if fitting else "it manages its group"
        by_manager = self._named_like(claim.manager_stems)
        case = Case.RIGHTS_AND_FIELD_MANAGER if by_manager else Case.RIGHTS
        confined = not tied and not resource.built_in and all(g.namespace for g in fitting)
        only_in = frozenset(grant.namespace or "" for grant in fitting if confined)
        return Suspect(self.workload, case if fitting else Case.NAME_ONLY, reason, only_in)

    def _by_name(self, usual_name_is_known: bool) -> Suspect | None:
        claim, workload = self.claim, self.workload
        if workload.batch or claim.resource.group in set(workload.owner_groups) - {"", "apps"}:
            return None  # a hook, or what the operator runs: both bear its name and are not it
        tie = self._tie()
        if tie and (broad := [grant for grant in self.rights if grant.allows(claim.resource)]):
            reason = f"{tie}, and {broad[0].role} lets it update the object"
            return Suspect(workload, Case.RIGHTS, reason)
        if tie and not usual_name_is_known and self._passes_for_a_controller():
            reason = f"{tie}, though no role lets it update the object"
            return Suspect(workload, Case.NAME_ONLY, reason)
        return None

    def _tie(self) -> str | None:
        claim = self.claim
        if self._named_like(claim.manager_stems):
            return f"it is named like the field manager {', '.join(claim.managers)}"
        if self._named_like(claim.stems | claim.loose_stems):
            return "it is named like the finalizer"
        group = self._group_of(claim)
        return group and f"it manages {group}"

    def _passes_for_a_controller(self) -> bool:
        claim = self.claim
        if self._named_like(_SIDEKICK_WORDS - claim.firm_stems):
            return False
        loosely = self._named_like(claim.loose_stems) and self._named_like(_CONTROLLER_WORDS)
        return loosely or self._named_like(claim.firm_stems)

    def _is_named_for(self, rival: Claim) -> bool:
        """By the words that tell two finalizers apart."""
        ours, theirs = self.claim.firm_stems, rival.firm_stems
        return self._named_like(theirs - ours) and not self._named_like(ours - theirs)

    def _works_apart(self, rival: Claim) -> bool:
        """Whether more than a name says that it is the other finalizer's controller only."""
        two_writers = self.claim.added_by and rival.added_by
        return bool(two_writers or self._group_of(rival) not in (None, self.claim.resource.group))

    def _group_of(self, claim: Claim) -> str | None:
        """An API group in a finalizer's domain that the workload may update."""
        groups = (group for grant in self.rights for group in grant.rule.api_groups)
        return next(
            (group for group in groups if "." in group and within(claim.domain, group)), None
        )

    def _named_like(self, stems: Iterable[str]) -> bool:
        return not self.names.isdisjoint(stems)


def _names(workload: Workload) -> frozenset[str]:
    label = workload.labels.get("app.kubernetes.io/name", "")
    names = (workload.ref.name, workload.account, label, *workload.images)
    return frozenset().union(*map(phrases, names))
