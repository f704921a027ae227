"""In which order to dry-run, where a large cluster has more workloads than may be tried."""

from collections.abc import Iterable

from kdoctor.facts.workloads.drained import Replicas
from kdoctor.model.grouping import grouped, in_turn
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import namespaces_by_name

THE_REST = "a run tries only so many; `kdoctor preflight kubectl drain NODE` tries those of a node"


def unlike_first(snapshot: Snapshot, workloads: Iterable[Replicas]) -> list[Replicas]:
    """One of each sort before a second, the rare sorts first, and likewise by namespace."""
    sorts = grouped(workloads, lambda each: _sort_of(snapshot, each)).values()
    spread = (in_turn(grouped(e, lambda each: each.ref.namespace).values()) for e in sorts)
    return in_turn(sorted(spread, key=len))


def _sort_of(snapshot: Snapshot, each: Replicas) -> object:
    """What policies and the selectors of webhooks usually look at."""
    meta, spec = each.pod.metadata, each.pod.spec
    home = namespaces_by_name(snapshot).get(meta.namespace)
    labels = home.metadata.labels if home else {}
    containers = frozenset(
        (
            one.image.partition("/")[0] if "/" in one.image else "",
            one.image.endswith(":latest") or ":" not in one.image,
            one.security_context,
            *one.resources.requests,
            *one.resources.limits,
            bool(one.liveness_probe and one.readiness_probe),
        )
        for one in spec.all_containers
    )
    return (
        each.ref.kind,
        frozenset(label for label in labels.items() if label[1] != meta.namespace),
        frozenset(meta.labels),
        frozenset(meta.annotations),
        containers,
        (spec.security_context, spec.host_network, spec.host_pid, spec.priority_class_name),
        any(volume.host_path for volume in spec.volumes),
    )
