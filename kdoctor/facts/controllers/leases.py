"""Leader-election Leases: the trace of a controller that may run anywhere."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from kdoctor.facts.controllers.identity import FinalizerIdentity, names, other_products
from kdoctor.facts.objects.names import POD_SUFFIX, phrases
from kdoctor.facts.workloads.workloads import Workload, pod_sets, running_pods
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration
from kdoctor.resources.leases import LEASES, Lease

_BETWEEN_RENEWALS = timedelta(seconds=12)  # most holders renew every 2 s, and slow ones every 10


class HeldLease(NamedTuple):
    lease: Lease
    evidence: str
    runs_out: datetime


@derived
def held_leases(snapshot: Snapshot, identity: FinalizerIdentity) -> list[HeldLease]:
    """Leases that are tied to the finalizer, and that someone still renews."""
    tied = (
        lease
        for lease in snapshot.objects(LEASES)
        if lease.metadata.namespace != "kube-node-lease" and lease.spec.holder_identity
        if _is_tied(snapshot, lease, identity)
    )
    return [held for lease in tied for held in _if_held(snapshot, lease)]


def holder_of(snapshot: Snapshot, lease: Lease) -> Workload | None:
    """The pod, or else the ready workload, that holds the Lease; None if it is not in sight."""
    holder = lease.spec.holder_identity.partition("_")[0]
    by_name = (pod for pod in running_pods(snapshot) if pod.ref.name == holder)
    by_set = (
        each
        for each in pod_sets(snapshot)
        if each.ready and re.fullmatch(re.escape(each.ref.name) + POD_SUFFIX, holder)
    )
    return next(by_name, None) or next(by_set, None)


def renewals(snapshot: Snapshot) -> dict[str, str]:
    """What a later look compares with."""
    leases = snapshot.objects(LEASES) if snapshot.asked(LEASES) else ()
    return {_mark(each): str(each.spec.renew_time) for each in leases}


def _if_held(snapshot: Snapshot, lease: Lease) -> Iterator[HeldLease]:
    ref, renewed = lease.ref("", "Lease"), lease.spec.renew_time
    if renewed is None:
        return
    if renewed + lease.lasts > snapshot.now:
        age = show_duration(snapshot.age(renewed))
        yield HeldLease(lease, f"{ref} was renewed {age} ago", renewed + lease.lasts)
        return
    # The holder's clock may be slow, so see whether the value moves.
    written = lease.written or snapshot.now
    moved = snapshot.earlier.get(_mark(lease), str(renewed)) != str(renewed)
    if not moved and lease.written and snapshot.age(written) < _BETWEEN_RENEWALS:
        again = replace(
            LEASES,
            not_before=snapshot.now + _BETWEEN_RENEWALS,
            optional="whether a Lease is renewed from a slow clock",
        )
        moved = any(
            each.metadata.uid == lease.metadata.uid and each.spec.renew_time != renewed
            for each in snapshot.objects(again)
        )
    if moved and written + lease.lasts > snapshot.now:
        yield HeldLease(
            lease, f"{ref} was renewed while kdoctor was running", written + lease.lasts
        )


def _mark(lease: Lease) -> str:
    return f"lease {lease.metadata.uid}"


def _is_tied(snapshot: Snapshot, lease: Lease, identity: FinalizerIdentity) -> bool:
    # Kubebuilder names a Lease `<hash>.<the project's domain>`.
    domain = lease.name.partition(".")[2]
    if "." in domain and domain not in ("k8s.io", "x-k8s.io"):
        group = identity.resource.group if identity.on_own_type else ""
        if names(identity.domain, domain) or names(group, domain):
            return True
    writers = (writer.manager for writer in lease.metadata.managed_fields)
    words = frozenset().union(*map(phrases, (lease.name, lease.spec.holder_identity, *writers)))
    loosely = words & identity.loose_stems and not words & other_products(snapshot, identity)
    return bool(words & identity.firm_stems or loosely)
