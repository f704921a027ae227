"""The workloads that may be a finalizer's controller, and how good the case for each is."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from kdoctor.evidence import grants
from kdoctor.evidence.catalogue import look_up
from kdoctor.evidence.claims import Claim, phrases, within
from kdoctor.evidence.workloads import Workload
from kdoctor.model.snapshot import Snapshot

_CONTROLLER_WORDS = {"operator", "controller", "manager", "provider"}
_SIDEKICK_WORDS = {"webhook", "admission", "metric", "exporter", "ui", "dashboard"}


@dataclass(frozen=True)
class Suspect:
    workload: Workload
    reason: str
    rank: int  # where there are several, only the highest rank counts
    by_catalogue: bool = False


def suspects(snapshot: Snapshot, claim: Claim, workloads: Iterable[Workload]) -> list[Suspect]:
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    runs_as = known.runs_as if known else ()
    found = (_suspect(snapshot, claim, each, runs_as) for each in workloads if not each.is_kdoctor)
    return [suspect for suspect in found if suspect]


def is_tied(claim: Claim, workload: Workload) -> bool:
    return not _names(workload).isdisjoint(claim.firm_stems)


def belongs_to_rival(claim: Claim, rival: Claim, workload: Workload) -> bool:
    """Whether, by the words that tell two finalizers apart, it is named like the other one."""
    names = _names(workload)
    ours, theirs = claim.firm_stems - rival.firm_stems, rival.firm_stems - claim.firm_stems
    return names.isdisjoint(ours) and not names.isdisjoint(theirs)


def speaks_for(grant: grants.Grant, claim: Claim) -> bool:
    """Whether a rule is about the finalizer's own API group.

    Nearly every operator may update built-in kinds, so for those the finalizer's domain decides.
    """
    if claim.resource.built_in:
        return any(claim.domain_names(group) for group in grant.rule.api_groups)
    return grant.names(claim.resource)


def _suspect(
    snapshot: Snapshot, claim: Claim, workload: Workload, runs_as: tuple[str, ...]
) -> Suspect | None:
    if any(fnmatchcase(workload.ref.name, name) for name in runs_as) and not workload.batch:
        return Suspect(workload, "the catalogue names it as the controller", 4, by_catalogue=True)
    rights = grants.of_account(snapshot, workload.ref.namespace, workload.account)
    names = _names(workload)
    by_manager = not names.isdisjoint(claim.manager_stems)
    if named := next((grant for grant in rights if speaks_for(grant, claim)), None):
        what = f"what {claim.domain} names" if claim.resource.built_in else claim.resource.name
        return Suspect(workload, f"{named.role} lets it update {what}", 3 if by_manager else 2)
    if workload.batch or claim.resource.group in set(workload.owner_groups) - {"", "apps"}:
        return None  # a hook, or what the operator runs: both bear its name and are not it
    tie = _tie(claim, names, rights)
    if tie is None:
        return None
    if broad := next((grant for grant in rights if grant.allows(claim.resource)), None):
        return Suspect(workload, f"{tie}, and {broad.role} lets it update the object", 2)
    if _passes_for_a_controller(claim, names):
        return Suspect(workload, f"{tie}, though no role lets it update the object", 1)
    return None


def _tie(claim: Claim, names: frozenset[str], rights: list[grants.Grant]) -> str | None:
    if not names.isdisjoint(claim.manager_stems):
        return f"it is named like the field manager {', '.join(claim.managers)}"
    if not names.isdisjoint(claim.stems | claim.loose_stems):
        return "it is named like the finalizer"
    groups = {group for grant in rights for group in grant.rule.api_groups if "." in group}
    if own := sorted(group for group in groups if within(claim.domain, group)):
        return f"it manages {own[0]}"
    return None


def _passes_for_a_controller(claim: Claim, names: frozenset[str]) -> bool:
    if not names.isdisjoint(_SIDEKICK_WORDS - claim.firm_stems):
        return False
    if not names.isdisjoint(claim.firm_stems):
        return True
    return not names.isdisjoint(claim.loose_stems) and not names.isdisjoint(_CONTROLLER_WORDS)


def _names(workload: Workload) -> frozenset[str]:
    label = workload.labels.get("app.kubernetes.io/name", "")
    names = (workload.ref.name, workload.account, label, *workload.images)
    return frozenset().union(*map(phrases, names))
