"""The types that a controller needs, and that the server does not serve."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.facts.workloads import grants
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.logs.claims import Unserved
from kdoctor.model.refs import BUILT_IN_GROUPS, crd_ref
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.resources.crds import CRDS

_WATCHING = frozenset(["*", "watch"])
AGGREGATED_GROUPS = {"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"}


def is_served(snapshot: Snapshot, claim: Unserved) -> bool:
    """A group whose discovery fails has a finding of its own."""
    snapshot.need(replace(CRDS, optional="whether a controller's CRDs exist"))  # discovery lags
    discovery = snapshot.discovery
    return bool(claim.group and discovery.group_failure(claim.group)) or any(
        claim.group in (None, each.group)
        and claim.version in (None, *each.versions)
        and claim.name in (None, each.kind, each.plural)
        for each in discovery.resources
    )


@derived
def watched_by_role(snapshot: Snapshot, account: str) -> list[str]:
    """Types of add-ons only: roles keep the names of removed built-in types for years."""
    own = grants.own_rights(snapshot, account)
    watching = (each for each in own if _WATCHING.intersection(each.rule.verbs))
    return list(dict.fromkeys(name for each in watching for name in _unserved(snapshot, each)))


def _unserved(snapshot: Snapshot, grant: grants.Grant) -> Iterator[str]:
    groups, discovery = grant.rule.api_groups, snapshot.discovery
    if {"*", *BUILT_IN_GROUPS, *AGGREGATED_GROUPS}.intersection(groups):
        return
    if any(map(discovery.group_failure, groups)):
        return
    for plural in (each for each in grant.rule.resources if "/" not in each):
        # A rule pairs every group with every resource, and one pair that exists is enough.
        if plural == "*":
            exists = not discovery.groups.isdisjoint(groups)
        else:
            exists = any(discovery.named(f"{plural}.{group}") for group in groups)
        if not exists:
            yield from (f"{plural}.{group}" for group in groups[:1])


def is_essential(snapshot: Snapshot, account: str, claim: Unserved) -> bool:
    """Whether it is of the only API group in which its role lets it update anything that exists.

    A type of another group may belong to an integration that it can do without.
    """
    rules = (each.rule for each in grants.own_rights(snapshot, account) if each.writes)
    whole = (rule for rule in rules if any("/" not in each for each in rule.resources))
    written = {group for rule in whole for group in rule.api_groups} - BUILT_IN_GROUPS
    return claim.group in written and written & snapshot.discovery.groups <= {claim.group}


def named_by_role(snapshot: Snapshot, account: str, text: str) -> list[Unserved]:
    """For an error in words that no pattern knows: its role's missing types that it mentions."""
    types = (name.partition(".") for name in watched_by_role(snapshot, account))
    return [Unserved(plural, group) for plural, _, group in types if _mentions(text, plural, group)]


def _mentions(text: str, plural: str, group: str) -> bool:
    return group in text and plural.removesuffix("s").removesuffix("ie") in text.lower()


def cause_of(
    snapshot: Snapshot, account: str, missing: Sequence[Unserved]
) -> tuple[Cause, list[str]]:
    """And the names of the CRDs, as far as they can be told."""
    crds = list(dict.fromkeys(filter(None, (_crd_of(snapshot, account, each) for each in missing))))
    first = missing[0]
    says = f"needs {some(missing)}, which the server does not serve"
    summary = "Apply the CRDs that belong to this version of the controller"
    if first.group in BUILT_IN_GROUPS or _is_built_in(snapshot, first):
        summary = "Run a version of the controller that supports this version of Kubernetes"
        return Cause(says, (Advice(summary),)), []
    if first.group in AGGREGATED_GROUPS:
        return Cause(says, (Advice(f"Install what provides {first.group}"),)), []
    if crds and (live := snapshot.discovery.named(crds[0])):
        says = f"needs {first}, but the CRD {crds[0]} has only {some(live.versions)}"
    elif crds:
        noun, verb = ("CRD", "is") if len(crds) == 1 else ("CRDs", "are")
        kinds = [each.name for each in missing if each.name and not each.name.islower()]
        use = f" for {some(dict.fromkeys(kinds))}" if kinds else ""
        says = f"needs the {noun} {some(crds)}{use}, which {verb} missing"
        summary = f"Apply the {noun} {some(crds)} that came with this version of the controller"
    elif first.name and first.group:
        says = f"needs the CRD for {some(missing)}, which is missing"
    confirm = _confirmation(snapshot, first, crds)
    summary += ", and confirm it" if confirm else ""
    evidence = (f"the server does not serve {some(missing)}",) if crds else ()
    blockers = tuple(Blocker(crd_ref(name)) for name in crds)
    return Cause(says, (Advice(summary, confirm),), evidence=evidence, blocked_by=blockers), crds


def _confirmation(snapshot: Snapshot, claim: Unserved, crds: Sequence[str]) -> str | None:
    if claim.group and claim.version and not (claim.name or "").islower():
        flags = [f"--require-api={claim.group}/{claim.version}/{claim.name or ''}".rstrip("/")]
    else:
        flags = [f"--require-crd={each}" for each in crds]
    return snapshot.options.command("kdoctor", "check", "controllers", *flags) if flags else None


def _is_built_in(snapshot: Snapshot, claim: Unserved) -> bool:
    """client-go gives only the kind and the version of a built-in type that it cannot list."""
    resources = snapshot.discovery.resources
    return not claim.group and any(each.built_in and each.kind == claim.name for each in resources)


def _crd_of(snapshot: Snapshot, account: str, claim: Unserved) -> str | None:
    if claim.name and claim.name.islower() and claim.group:
        return f"{claim.name}.{claim.group}"
    if claim.name and claim.group and (live := snapshot.discovery.of_kind(claim.group, claim.name)):
        return live.name
    stem = (claim.name or "").lower()
    plurals = (f"{stem}s", f"{stem}es", f"{stem[:-1]}ies", stem)
    for name in watched_by_role(snapshot, account):
        plural, _, group = name.partition(".")
        if claim.group in (None, group) and plural != "*" and (not stem or plural in plurals):
            return name
    return None
