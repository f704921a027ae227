"""A full quota is no obstacle, since the pod that leaves frees its share. An overdrawn one is."""

from decimal import Decimal

from kdoctor.facts.workloads.scheduling import amount_of, request_of
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.drains import QUOTAS, DrainPod, Quota


def fits_once_evicted(pod: DrainPod, asked: dict[str, tuple[str, ...]]) -> bool:
    """`asked` is from the server's refusal, which counted the old pod too."""
    return all(
        amount_of(used) - _share(pod, name) + amount_of(new) <= amount_of(hard)
        for name, (new, used, hard) in asked.items()
    )


def overdrawn(snapshot: Snapshot, pod: DrainPod) -> Cause | None:
    home = pod.metadata.namespace
    for quota in _quotas(snapshot).get(home, ()):
        for name, hard in quota.status.hard.items():
            used = quota.status.used.get(name, "0")
            if amount_of(used) > amount_of(hard) and _share(pod, name):
                look = snapshot.options.command("kubectl", "describe", "quota", namespace=home)
                says = f"ResourceQuota {quota.name} allows {hard} of {name}, and {used} is in use"
                return Cause(says, (Advice("Raise the quota", look),), is_fault=True)
    return None


@derived
def _quotas(snapshot: Snapshot) -> dict[str | None, list[Quota]]:
    """Only the server knows which pods a scope takes in."""
    plain = (e for e in snapshot.objects(QUOTAS) if not (e.spec.scopes or e.spec.scope_selector))
    return grouped(plain, lambda each: each.metadata.namespace)


def _share(pod: DrainPod, name: str) -> Decimal:
    if name in ("pods", "count/pods"):
        return Decimal(1)
    if name.startswith("limits."):
        return request_of(pod.spec, name.removeprefix("limits."), "limits")
    return request_of(pod.spec, name.removeprefix("requests."))
