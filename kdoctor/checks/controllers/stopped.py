"""Operators that are scaled to zero, though people still create objects for them."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.checks.controllers import operators
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.health import why_down
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO, Workload, pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, paired
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_key, by_resource

_SETTLING = timedelta(seconds=30)


def stopped_operators(snapshot: Snapshot) -> list[tuple[Workload, Cause]]:
    """To stop one is no fault as long as nothing new waits for it."""
    sets = pod_sets(snapshot, snapshot.options.namespace, operators.PURPOSE)
    stopped = [e for e in sets if e.state == SCALED_TO_ZERO and operators.is_operator(snapshot, e)]
    waiting = paired(lambda each: list(_waiting_for(snapshot, each)), stopped)
    return [(each, _cause(snapshot, each, refs)) for each, refs in waiting]


def _cause(snapshot: Snapshot, operator: Workload, waiting: list[ObjectRef]) -> Cause:
    says = f"{SCALED_TO_ZERO}, so nothing has looked at {some(waiting, 1)}"
    evidence = ("that was created after it had stopped, and has no status",)
    return Cause(says, why_down(snapshot, operator.ref).advice, evidence=evidence)


def _waiting_for(snapshot: Snapshot, operator: Workload) -> Iterator[ObjectRef]:
    snapshot.need(SWEEP)
    entry = by_key(snapshot).get(operator.ref.key)
    if not (stopped_at := entry.metadata.last_write if entry else None):
        return
    rights = [each for each in grants.own_rights(snapshot, operator.identity) if each.writes]
    ready = {each.ref for each in pod_sets(snapshot, None, operators.PURPOSE) if each.ready}
    for resource in snapshot.discovery.resources:
        peers = operators.by_group(snapshot).get(resource.group, ())
        if operator.ref not in peers or not ready.isdisjoint(peers):
            continue
        homes = {each.namespace for each in rights if each.allows(resource)}
        for each in by_resource(snapshot).get(resource.name, ()):
            meta = each.metadata
            created = meta.creation_timestamp or snapshot.now
            is_new = created >= stopped_at and snapshot.age(created) >= _SETTLING
            has_a_status = any(writer.subresource for writer in meta.managed_fields)
            if is_new and not has_a_status and not homes.isdisjoint((None, meta.namespace)):
                yield each.ref
