"""Leader-election Leases: the trace of a controller that may run anywhere."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kdoctor.evidence.claims import Claim, phrases, within
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot

_CLOCK_SKEW = timedelta(seconds=10)  # renewTime comes from the holder's clock


class LeaseSpec(Shape, frozen=True):
    holder_identity: str = ""
    lease_duration_seconds: int = 15
    renew_time: datetime | None = None


class Lease(KubeObject, frozen=True):
    spec: LeaseSpec = LeaseSpec()


LEASES = Objects("leases.coordination.k8s.io", Lease)


def held_leases(snapshot: Snapshot, claim: Claim) -> Iterator[tuple[Lease, datetime]]:
    """Tied Leases that have not run out, each with the time at which it would."""
    for lease in snapshot.objects(LEASES):
        spec = lease.spec
        if lease.metadata.namespace == "kube-node-lease" or not spec.renew_time:
            continue
        runs_out = spec.renew_time + timedelta(seconds=spec.lease_duration_seconds) + _CLOCK_SKEW
        if spec.holder_identity and runs_out > snapshot.now and _is_tied(lease, claim):
            yield lease, runs_out


def _is_tied(lease: Lease, claim: Claim) -> bool:
    names = phrases(lease.name) | phrases(lease.spec.holder_identity)
    names = names.union(*(phrases(writer.manager) for writer in lease.metadata.managed_fields))
    # Kubebuilder names a Lease `<hash>.<the project's domain>`.
    domain = lease.name.partition(".")[2]
    return not names.isdisjoint(claim.stems | claim.loose_stems | claim.manager_stems) or (
        "." in domain and domain not in ("k8s.io", "x-k8s.io") and within(claim.domain, domain)
    )
