"""Leases, by which controllers elect their leader."""

from datetime import datetime, timedelta

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape

_CLOCK_SKEW = timedelta(seconds=10)  # renewTime comes from the holder's clock


class LeaseSpec(Shape, frozen=True):
    holder_identity: str = ""
    lease_duration_seconds: int = 15
    renew_time: datetime | None = None


class Lease(KubeObject, frozen=True):
    stored_as = "Lease"
    spec: LeaseSpec = LeaseSpec()

    @property
    def written(self) -> datetime | None:
        """By the server's clock."""
        return self.metadata.last_write

    @property
    def lasts(self) -> timedelta:
        return timedelta(seconds=self.spec.lease_duration_seconds) + _CLOCK_SKEW


LEASES = Objects("leases.coordination.k8s.io", Lease)
