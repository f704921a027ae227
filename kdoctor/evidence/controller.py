"""Is a finalizer's controller there? docs/explanation/verdicts.md gives the reasoning."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from kdoctor.evidence import grants
from kdoctor.evidence.catalogue import look_up
from kdoctor.evidence.claims import Claim
from kdoctor.evidence.leases import LEASES, held_leases
from kdoctor.evidence.suspects import Suspect, belongs_to_rival, is_tied, speaks_for, suspects
from kdoctor.evidence.workloads import POD_SETS, PODS, pod_sets, running_pods
from kdoctor.model.queries import Objects, Query
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration, some

_INPUTS: tuple[Objects[Any], ...] = (*grants.ROLES, *grants.BINDINGS, *POD_SETS.values(), LEASES)
_CONTROL_PLANE = {"kube-apiserver", "kube-controller-manager", "cloud-controller-manager", "k3s"}
_MOST_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    state: Literal["running", "down", "gone", "unknown"]
    evidence: tuple[str, ...]
    workloads: tuple[ObjectRef, ...] = ()
    settles_by: datetime | None = None  # its last traces may be gone by then


def verdict_inputs(snapshot: Snapshot, held: Iterable[tuple[Entry, str]]) -> Iterator[Query]:
    """Pods are many, so they are read only if some controller is not plainly running."""
    for entry, finalizer in held:
        if not snapshot.asked(*_INPUTS):
            yield from _INPUTS
            return
        verdict = verdict_on(snapshot, entry, finalizer)
        if verdict.state != "running" or not verdict.workloads:
            yield PODS
            return


def verdict_on(snapshot: Snapshot, entry: Entry, finalizer: str) -> Verdict:
    claim = Claim.of(entry, finalizer)
    others = (Claim.of(entry, other) for other in entry.metadata.finalizers if other != finalizer)
    return _verdict(snapshot, claim, tuple(filter(claim.rivals, others)))


@derived
def _verdict(snapshot: Snapshot, claim: Claim, rivals: tuple[Claim, ...]) -> Verdict:
    everyone = suspects(snapshot, claim, pod_sets(snapshot))
    best, siblings = _sift(snapshot, claim, rivals, everyone)
    if not any(suspect.workload.ready for suspect in best) and snapshot.has(PODS):
        everyone += suspects(snapshot, claim, running_pods(snapshot))
        best, siblings = _sift(snapshot, claim, rivals, everyone)
    if ready := [suspect for suspect in best if suspect.workload.ready]:
        return _seen("running", ready)
    for lease, runs_out in held_leases(snapshot, claim):
        if not lease.spec.holder_identity.startswith(tuple(s.workload.ref.name for s in siblings)):
            age = show_duration(snapshot.age(lease.spec.renew_time or snapshot.now))
            renewed = f"{lease.ref('', 'Lease')} was renewed {age} ago"
            return Verdict("running", (renewed,), settles_by=runs_out)
    if best:
        return _seen("down", best)
    if doubt := _doubt(snapshot, claim, siblings):
        return Verdict("unknown", (doubt,))
    return Verdict("gone", tuple(_absence(snapshot, claim)))


def _sift(
    snapshot: Snapshot, claim: Claim, rivals: tuple[Claim, ...], everyone: list[Suspect]
) -> tuple[list[Suspect], list[Suspect]]:
    """The likeliest controllers, and the same product's other workloads."""
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    likely: list[Suspect] = []
    siblings: list[Suspect] = []
    for suspect in everyone:
        workload = suspect.workload
        if suspect.by_catalogue:
            likely.append(suspect)
        elif known and known.runs_as and is_tied(claim, workload):
            siblings.append(suspect)
        elif not any(belongs_to_rival(claim, rival, workload) for rival in rivals):
            likely.append(suspect)
    top = max((suspect.rank for suspect in likely), default=0)
    return [suspect for suspect in likely if suspect.rank == top], siblings


def _seen(state: Literal["running", "down"], found: list[Suspect]) -> Verdict:
    evidence = (f"{s.workload.ref} {s.workload.state}; {s.reason}" for s in found[:_MOST_NAMED])
    leaving = [suspect.workload.leaves_by for suspect in found if suspect.workload.leaves_by]
    settles_by = max(leaving) if len(leaving) == len(found) else None
    return Verdict(state, tuple(evidence), tuple(s.workload.ref for s in found), settles_by)


def _doubt(snapshot: Snapshot, claim: Claim, siblings: list[Suspect]) -> str | None:
    if unread := [query.resource for query in (*_INPUTS, PODS) if not snapshot.has(query)]:
        return f"no controller was found, but {some(unread)} could not be read"
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    if known and known.out_of_sight:
        return "no controller was found, but managed control planes run this one out of sight"
    if writers := _CONTROL_PLANE.intersection(claim.added_by):
        return f"{min(writers)} added the finalizer, and runs out of sight"
    for subject, grant in grants.of_outsiders(snapshot):
        about_group = claim.resource.group in grant.rule.api_groups and not claim.resource.built_in
        if grant.is_a_controllers and (about_group or speaks_for(grant, claim)):
            return f"{subject} has a controller's rights ({grant.role}), and may run elsewhere"
    if able := [sibling.workload.ref for sibling in siblings if sibling.rank > 1]:
        return f"the usual controller is missing, but {some(able)} could be it under another name"
    return None


def _absence(snapshot: Snapshot, claim: Claim) -> Iterator[str]:
    group = claim.domain if claim.resource.built_in else claim.resource.name
    rights = f"has rights on {group} or " if group else ""
    yield f"no workload or pod {rights}is named like the finalizer, and no Lease of its is renewed"
    leftovers = [
        subject
        for subject, held in grants.by_subject(snapshot).items()
        if subject.startswith("ServiceAccount ") and any(speaks_for(each, claim) for each in held)
    ]
    if leftovers:
        yield f"RBAC for it is left over: {some(leftovers)}"
