"""Is a finalizer's controller there? docs/explanation/verdicts.md gives the reasoning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any, Literal

from kdoctor.facts.admission.registrations import REGISTRATION_INPUTS, registrations
from kdoctor.facts.controllers.activity import second_look_failed, seen_at_work
from kdoctor.facts.controllers.candidates import Candidate, WorkloadIndex, candidates, is_sibling
from kdoctor.facts.controllers.evidence import Evidence
from kdoctor.facts.controllers.identity import (
    FinalizerIdentity,
    Rivals,
    domain_of,
    identity_of,
    names,
)
from kdoctor.facts.controllers.leases import held_leases, holder_of
from kdoctor.facts.installations import field_managers
from kdoctor.facts.objects.catalogue import is_among, known_on
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.stray_pods import lists_of_strays, stray_pods
from kdoctor.facts.workloads.workloads import Workload, lists_inside, pod_sets, running_pods
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import some
from kdoctor.resources.leases import LEASES, Lease
from kdoctor.resources.namespaces import is_terminating
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS
from kdoctor.resources.rbac import BINDINGS, ROLES

_INPUTS: tuple[Objects[Any], ...] = (*ROLES, *BINDINGS, *POD_SETS.values(), LEASES)
_MOST_NAMED = 3
_Reader = Callable[..., list[Workload]]


@dataclass(frozen=True)
class Verdict:
    state: Literal["running", "down", "gone", "unknown"]
    evidence: tuple[str, ...]
    workloads: tuple[ObjectRef, ...] = ()
    settles_by: datetime | None = None  # its last traces may be gone by then
    suspects: tuple[ObjectRef, ...] = ()  # if unknown: workloads that may be it, the best first


def verdict_on(snapshot: Snapshot, entry: Entry, finalizer: str) -> Verdict:
    need_verdict_inputs(snapshot)
    identity = identity_of(snapshot, entry, finalizer)
    others = (identity_of(snapshot, entry, f) for f in entry.metadata.finalizers if f != finalizer)
    rivals = tuple(filter(identity.rivals, others))
    return _verdict(snapshot, identity, rivals, entry.metadata.namespace)


def operator_of(snapshot: Snapshot, entry: Entry) -> Verdict:
    """The controller of a custom object. With no finalizer of its own, its API group stands in."""
    group = entry.resource.group
    own = (each for each in entry.metadata.finalizers if names(domain_of(each), group))
    return verdict_on(snapshot, entry, next(own, f"{group}/{entry.resource.plural}"))


@derived
def need_verdict_inputs(snapshot: Snapshot) -> None:
    snapshot.need(*_INPUTS)


@derived
def _verdict(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, namespace: str | None
) -> Verdict:
    found: list[Candidate] = []
    for these in _sets_then_pods(snapshot, identity, rivals, namespace):
        found += [e for e in these if not _cannot_write(snapshot, identity, e.workload, namespace)]
        likeliest = _likeliest(snapshot, found, namespace)
        if ready := [each for each in likeliest if each.workload.ready]:
            return _seen("running", ready)
    if leased := _by_lease(snapshot, identity, likeliest, namespace):
        return leased
    doubt = next(_doubts(snapshot, identity, found), None)
    decisive = not (likeliest or doubt)
    if not _leaves_by(likeliest or found) and (
        activity := seen_at_work(snapshot, identity.finalizer, identity.resource, decisive)
    ):
        return Verdict("running", (activity,))
    if likeliest:
        return _seen("down", likeliest)
    # An uninstall deletes the roles at once, which leaves a pod that is going doubtful.
    settles_by = None if any(_doubts(snapshot, identity, [])) else _leaves_by(found)
    doubt = doubt or _why_absence_is_unproven(snapshot, identity, rivals, namespace)
    if not doubt:
        return _gone(snapshot, identity)
    found.sort(key=lambda each: each.standing != "named-only")
    return Verdict("unknown", (doubt,), (), settles_by, tuple(each.workload.ref for each in found))


def _sets_then_pods(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, namespace: str | None
) -> Iterator[list[Candidate]]:
    """Pods are many, so they are read only if the controller is not plainly running."""
    among = partial(_candidates, snapshot, identity, rivals)
    yield among(pod_sets)
    if None in (homes := _homes_of_pods(snapshot, identity, rivals, namespace)):
        yield among(running_pods)
    else:
        parts = for_each(partial(among, running_pods), homes)
        yield [*among(stray_pods), *chain(*parts)]


@derived
def _homes_of_pods(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, namespace: str | None
) -> list[str | None]:
    """Where pods are read besides the strays. None is everywhere.

    A pod that has a workload matters only if that has a case, or the pod may have the rights.
    """
    listed = {query.namespace for query in lists_of_strays(snapshot)}
    homes = {e.workload.ref.namespace for e in _candidates(snapshot, identity, rivals, pod_sets)}
    homes |= {
        home for home, reach in _with_rights(snapshot, identity) if reach in (None, namespace)
    }
    return [None] if None in listed | homes else sorted(homes - listed, key=str)


@derived
def _with_rights(
    snapshot: Snapshot, identity: FinalizerIdentity
) -> set[tuple[str | None, str | None]]:
    """Where pods may have rights on the object, and where those hold. None is everywhere."""
    return {(home, e.namespace) for home, e in grants.of_pods(snapshot) if identity.is_served_by(e)}


@derived
def _candidates(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, read: _Reader, *inside: object
) -> list[Candidate]:
    return candidates(snapshot, identity, rivals, _index(snapshot, read, *inside))


@derived
def _index(snapshot: Snapshot, read: _Reader, *inside: object) -> WorkloadIndex:
    return WorkloadIndex(snapshot, read(snapshot, *inside))


def _likeliest(
    snapshot: Snapshot, found: list[Candidate], namespace: str | None
) -> list[Candidate]:
    def rank(each: Candidate) -> tuple[int, ...]:
        return each.reaches(namespace), *each.rank

    likely = [each for each in found if each.is_likely_in(namespace)]
    # A namespace that is being emptied loses its RoleBindings before its finalized objects.
    likely = likely or [
        replace(each, reason=f"{each.reason} since its namespace began to be emptied")
        for each in found
        if each.standing == "named-only"
        if any(is_terminating(snapshot, name) for name in (namespace, each.workload.ref.namespace))
    ]
    best = max(map(rank, likely), default=None)
    return [each for each in likely if rank(each) == best]


def _is_uninstalled(snapshot: Snapshot, identity: FinalizerIdentity) -> bool:
    """Whether the user says that its controller ran in this cluster, and was removed."""
    given = snapshot.options.controller_removed
    return is_among(snapshot, given, identity.resource, identity.finalizer)


def _cannot_write(
    snapshot: Snapshot, identity: FinalizerIdentity, workload: Workload, namespace: str | None
) -> bool:
    """After an uninstall: it leaves without its rights, or is an install for other namespaces."""
    if not _is_uninstalled(snapshot, identity):
        return False
    rights = grants.of_account(snapshot, workload.ref.namespace, workload.account)
    homes = {grant.namespace for grant in rights if grant.allows(identity.resource)}
    return bool(homes or workload.leaves_by) and homes.isdisjoint([None, namespace])


def _leaves_by(found: list[Candidate]) -> datetime | None:
    leaving = [each.workload.leaves_by for each in found if each.workload.leaves_by]
    return max(leaving) if leaving and len(leaving) == len(found) else None


def _seen(state: Literal["running", "down"], found: list[Candidate]) -> Verdict:
    evidence = (f"{c.workload.ref} {c.workload.state}; {c.reason}" for c in found[:_MOST_NAMED])
    workloads = tuple(each.workload.ref for each in found)
    return Verdict(state, tuple(evidence), workloads, _leaves_by(found))


def _by_lease(
    snapshot: Snapshot,
    identity: FinalizerIdentity,
    likeliest: list[Candidate],
    namespace: str | None,
) -> Verdict | None:
    for lease, evidence, runs_out in held_leases(snapshot, identity):
        holder = holder_of(snapshot, lease)
        if holder and _cannot_write(snapshot, identity, holder, namespace):
            continue
        if not _is_someone_elses(snapshot, lease, identity, likeliest):
            # A pod that is shutting down goes on renewing it.
            shutdown = max(_leaves_by(likeliest) or snapshot.now, snapshot.now) - snapshot.now
            return Verdict("running", (evidence,), settles_by=runs_out + shutdown)
    return None


def _is_someone_elses(
    snapshot: Snapshot, lease: Lease, identity: FinalizerIdentity, likeliest: list[Candidate]
) -> bool:
    """Whether a sibling holds the Lease, or a pod that could not remove the finalizer."""
    known = known_on(snapshot, identity.resource, identity.finalizer)
    if is_sibling(known, lease.spec.holder_identity):
        return True
    holder = holder_of(snapshot, lease)
    if holder is None:
        return False
    if likeliest:
        return not any(each.workload.has_pod(holder.ref, holder.labels) for each in likeliest)
    if _has_another_job(snapshot, identity, holder):
        return True
    rights = grants.of_account(snapshot, holder.ref.namespace, holder.account)
    was_read = snapshot.has(*ROLES, *BINDINGS)
    return was_read and not any(grant.allows(identity.resource) for grant in rights)


def _has_another_job(snapshot: Snapshot, identity: FinalizerIdentity, holder: Workload) -> bool:
    evidence = Evidence(snapshot, identity, (), holder)
    return evidence.only_delegates or evidence.is_the_makers_other_product


@derived
def _unread(snapshot: Snapshot) -> list[str]:
    queries = (*_INPUTS, *lists_of_strays(snapshot))
    return list(dict.fromkeys(query.resource for query in queries if not snapshot.has(query)))


def _doubts(
    snapshot: Snapshot, identity: FinalizerIdentity, doubtful: list[Candidate]
) -> Iterator[str]:
    if unread := _unread(snapshot):
        yield f"no controller was found, but {some(unread)} could not be read"
    known = known_on(snapshot, identity.resource, identity.finalizer)
    may_be_outside = not _is_uninstalled(snapshot, identity)
    if known and known.out_of_sight and may_be_outside:
        yield "no controller was found, but this one sometimes runs outside the cluster"
    for writer in identity.added_by:
        if writer in field_managers.CONTROL_PLANE:
            yield (
                f"{writer} added the finalizer, and runs in the control plane, where kdoctor "
                "cannot see it"
            )
        if field_managers.is_framework(writer) and may_be_outside:
            yield f"an operator built on {writer} added the finalizer, and may run anywhere"
    for subject, grant in grants.of_outside_controllers(snapshot):
        if identity.is_named_in(grant):
            yield f"{subject} has a controller's rights ({grant.role}), and may run elsewhere"
    for each in doubtful:
        where = f" in {some(sorted(each.only_in))}" if each.only_in else ""
        yield f"no controller was found, unless it is {each.workload.ref}: {each.reason}{where}"


def _why_absence_is_unproven(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, namespace: str | None
) -> str | None:
    """A gateway may drop items from a list, so the likely namespaces are read one by one.

    They are those of a registration's Service, and of an account with the rights but no workload.
    """
    if second_look_failed(snapshot):
        return "no controller was found, but the second read, which looks for its writes, failed"
    snapshot.need(*REGISTRATION_INPUTS)
    places = _of_registrations(snapshot), _of_idle_accounts(snapshot, identity, namespace)
    if unread := min(chain(*for_each(partial(_unread_among, snapshot), places)), default=None):
        return f"no controller was found, but it may run in {unread}, which could not be read"
    searched = _homes_of_pods(snapshot, identity, rivals, namespace)
    if not snapshot.has(*(replace(PODS, namespace=home) for home in searched)):
        return "no controller was found, but pods could not be read"
    for homes in places:
        for each in _candidates(snapshot, identity, rivals, _all_inside, homes):
            if not _cannot_write(snapshot, identity, each.workload, namespace):
                where = "though only a second read of its namespace showed it"
                return f"{each.workload.ref} may be the controller, {where}"
    return None


@derived
def _unread_among(snapshot: Snapshot, homes: frozenset[str]) -> list[str]:
    snapshot.need(*(query for home in homes for query in lists_inside(home)))
    return [home for home in homes if not snapshot.has(*lists_inside(home))]


def _all_inside(snapshot: Snapshot, homes: frozenset[str]) -> list[Workload]:
    readers = pod_sets, running_pods
    return [each for home in sorted(homes) for read in readers for each in read(snapshot, home)]


@derived
def _gone(snapshot: Snapshot, identity: FinalizerIdentity) -> Verdict:
    evidence = ["no workload, pod or Lease can be its controller, by RBAC, name or field manager"]
    of_pods = _accounts_of_pods(snapshot)
    leftovers = [
        f"ServiceAccount {account}"
        for account, rights in _idle_accounts(snapshot, identity).items()
        if account not in of_pods  # such as that of the hook in which kdoctor runs
        if any(identity.is_named_in(grant) for grant in rights)
    ]
    if leftovers:
        evidence.append(f"RBAC for it is left over: {some(leftovers)}")
    return Verdict("gone", tuple(evidence))


@derived
def _accounts_of_pods(snapshot: Snapshot) -> set[str]:
    return {each.identity for each in stray_pods(snapshot)}


@derived
def _of_registrations(snapshot: Snapshot) -> frozenset[str]:
    return frozenset(each.service.namespace for each in registrations(snapshot))


def _of_idle_accounts(
    snapshot: Snapshot, identity: FinalizerIdentity, namespace: str | None
) -> frozenset[str]:
    return frozenset(
        account.partition("/")[0]
        for account, rights in _idle_accounts(snapshot, identity).items()
        if any(grant.namespace in (None, namespace) for grant in rights)
    )


@derived
def _idle_accounts(
    snapshot: Snapshot, identity: FinalizerIdentity
) -> dict[str, list[grants.Grant]]:
    """By `namespace/name`, what service accounts that no workload uses may do to the object."""
    fitting = {
        account: list(filter(identity.is_served_by, rights)) for account, rights in _idle(snapshot)
    }
    return {account: rights for account, rights in fitting.items() if rights}


@derived
def _idle(snapshot: Snapshot) -> list[tuple[str, list[grants.Grant]]]:
    in_use = {f"{each.ref.namespace}/{each.account}" for each in pod_sets(snapshot)}
    accounts = grants.of_accounts(snapshot)
    return [(account, rights) for account, rights in accounts if rights and account not in in_use]
