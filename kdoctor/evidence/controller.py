"""Is a finalizer's controller there? docs/explanation/verdicts.md gives the reasoning."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from kdoctor.evidence import grants
from kdoctor.evidence.catalogue import look_up
from kdoctor.evidence.claims import CONTROL_PLANE, Claim
from kdoctor.evidence.holds import holds
from kdoctor.evidence.leases import LEASES, held_leases
from kdoctor.evidence.suspects import Case, Suspect, is_sibling, speaks_for, suspects
from kdoctor.evidence.workloads import POD_SETS, PODS, pod_sets, running_pods
from kdoctor.model.queries import Objects, Query
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration, some

_INPUTS: tuple[Objects[Any], ...] = (*grants.ROLES, *grants.BINDINGS, *POD_SETS.values(), LEASES)
_MOST_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    state: Literal["running", "down", "gone", "unknown"]
    evidence: tuple[str, ...]
    workloads: tuple[ObjectRef, ...] = ()
    settles_by: datetime | None = None  # its last traces may be gone by then
    only_in: frozenset[str] = frozenset()  # the namespaces in which it holds, if not in all


def verdict_inputs(snapshot: Snapshot) -> Iterator[Query]:
    """Pods are many, so they are read only if some controller is not plainly running."""
    held = [hold for hold in holds(snapshot) if not hold.by_kubernetes]
    if not snapshot.asked(*_INPUTS):
        yield from _INPUTS if held else ()
    elif not snapshot.asked(PODS):
        verdicts = (verdict_on(snapshot, hold.entry, hold.finalizer) for hold in held)
        if any(verdict.state != "running" or not verdict.workloads for verdict in verdicts):
            yield PODS


def verdict_on(snapshot: Snapshot, entry: Entry, finalizer: str) -> Verdict:
    claim = Claim.of(entry, finalizer)
    others = (Claim.of(entry, other) for other in entry.metadata.finalizers if other != finalizer)
    verdict = _verdict(snapshot, claim, tuple(filter(claim.rivals, others)))
    if verdict.only_in and entry.metadata.namespace not in verdict.only_in:
        confined = (
            f"{some(verdict.workloads)} has the rights only in {some(sorted(verdict.only_in))}"
        )
        return Verdict("unknown", (confined,))
    return verdict


@derived
def _verdict(snapshot: Snapshot, claim: Claim, rivals: tuple[Claim, ...]) -> Verdict:
    found = suspects(snapshot, claim, rivals, pod_sets(snapshot))
    if not any(suspect.workload.ready for suspect in _likeliest(found)) and snapshot.has(PODS):
        found += suspects(snapshot, claim, rivals, running_pods(snapshot))
    likeliest = _likeliest(found)
    if ready := [suspect for suspect in likeliest if suspect.workload.ready]:
        return _seen("running", ready)
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    for lease, runs_out in held_leases(snapshot, claim):
        if not is_sibling(known, lease.spec.holder_identity):
            age = snapshot.age(lease.spec.renew_time or snapshot.now)
            renewed = f"{lease.ref('', 'Lease')} was renewed {show_duration(age)} ago"
            # A pod that is shutting down goes on renewing it.
            last_renewal = max(_leaves_by(likeliest) or snapshot.now, snapshot.now)
            return Verdict(
                "running", (renewed,), settles_by=runs_out + (last_renewal - snapshot.now)
            )
    if likeliest:
        return _seen("down", likeliest)
    if doubt := next(_doubts(snapshot, claim, found), None):
        return Verdict("unknown", (doubt,))
    return Verdict("gone", tuple(_absence(snapshot, claim)))


def _likeliest(found: list[Suspect]) -> list[Suspect]:
    best = max([Case.NAME_ONLY, *(suspect.case for suspect in found)])
    return [suspect for suspect in found if suspect.case == best]


def _leaves_by(found: list[Suspect]) -> datetime | None:
    leaving = [suspect.workload.leaves_by for suspect in found if suspect.workload.leaves_by]
    return max(leaving) if leaving and len(leaving) == len(found) else None


def _seen(state: Literal["running", "down"], found: list[Suspect]) -> Verdict:
    evidence = (f"{s.workload.ref} {s.workload.state}; {s.reason}" for s in found[:_MOST_NAMED])
    scopes = [suspect.only_in for suspect in found]
    only_in = frozenset().union(*scopes) if all(scopes) else frozenset()
    workloads = tuple(suspect.workload.ref for suspect in found)
    return Verdict(state, tuple(evidence), workloads, _leaves_by(found), only_in)


def _doubts(snapshot: Snapshot, claim: Claim, doubtful: list[Suspect]) -> Iterator[str]:
    if unread := [query.resource for query in (*_INPUTS, PODS) if not snapshot.has(query)]:
        yield f"no controller was found, but {some(unread)} could not be read"
    known = look_up(claim.finalizer, snapshot.options.finalizers)
    if known and known.out_of_sight:
        yield "no controller was found, but this one is known to run out of sight at times"
    for writer in sorted(CONTROL_PLANE.intersection(claim.added_by)):
        yield f"{writer} added the finalizer, and runs out of sight"
    for subject, grant in grants.of_outsiders(snapshot):
        if grant.is_a_controllers and speaks_for(grant, claim):
            yield f"{subject} has a controller's rights ({grant.role}), and may run elsewhere"
    for suspect in doubtful:
        yield f"no controller was found, unless it is {suspect.workload.ref}: {suspect.reason}"


def _absence(snapshot: Snapshot, claim: Claim) -> Iterator[str]:
    yield "no workload, pod or Lease can be its controller, by RBAC, name or field manager"
    in_use = {f"ServiceAccount {each.ref.namespace}/{each.account}" for each in pod_sets(snapshot)}
    leftovers = [
        subject
        for subject, held in grants.by_subject(snapshot).items()
        if subject.startswith("ServiceAccount ") and subject not in in_use
        if any(speaks_for(each, claim) for each in held)
    ]
    if leftovers:
        yield f"RBAC for it is left over: {some(leftovers)}"
