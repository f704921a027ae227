"""The sweep that a repair needs for its reach, where the checks have read less."""

from dataclasses import replace

from kdoctor.facts.objects.deletion_state import DELETION_INPUTS
from kdoctor.model.queries import Objects, Sweep
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import entries_of, plan_sweep, unswept

PURPOSE = "what else a repair would delete"


@derived
def swept(snapshot: Snapshot, namespace: str | None) -> Snapshot:
    """The snapshot, or a copy with a sweep of its own, which no check's result depends on."""
    if snapshot.asked(Sweep(whole_cluster=namespace is None)):
        return snapshot
    snapshot.need(*(replace(each, optional=PURPOSE) for each in DELETION_INPUTS))
    lists = [
        (kind, replace(each, optional=PURPOSE)) for kind, each in plan_sweep(snapshot, namespace)
    ]
    snapshot.need(*(query for _, query in lists))
    return _with_sweep(snapshot, lists)


@derived
def widened(snapshot: Snapshot, namespace: str) -> Snapshot:
    """The whole cluster; but just the namespace, for a type that may be listed only there."""
    whole, at_home = swept(snapshot, None), dict(swept(snapshot, namespace).swept)
    lists = [(k, at_home.get(k, q) if k in unswept(whole) else q) for k, q in whole.swept]
    return _with_sweep(whole, lists)


def _with_sweep(snapshot: Snapshot, lists: list[tuple[Resource, Objects[KubeObject]]]) -> Snapshot:
    swept = replace(snapshot, swept=lists)
    return replace(swept, entries=entries_of(swept))
