"""What both questions about a drain do with their results."""

from collections.abc import Iterable

from kdoctor.facts.workloads.drained import draining
from kdoctor.model.findings import RANK, Finding, Result, Untested
from kdoctor.model.snapshot import Snapshot


def is_clear(results: Iterable[Result]) -> bool:
    """Whether they leave room for a pass."""
    return not any(
        isinstance(each, Untested) or (isinstance(each, Finding) and each.severity != "info")
        for each in results
    )


def one_for_each(results: Iterable[Result]) -> list[Result]:
    """A workload has pods on many nodes, and in a rollout two ReplicaSets. The worst counts."""
    worst: dict[object, Finding] = {}
    others: list[Result] = []
    for each in results:
        if not isinstance(each, Finding):
            others.append(each)
            continue
        key = each.object.key, each.part or each.code
        worst[key] = max(worst.get(key, each), each, key=lambda e: (RANK[e.severity], not e.minor))
    return [*worst.values(), *others]


def scope(snapshot: Snapshot) -> str:
    """What a pass covers, if that is less than the cluster."""
    return " in this drain" if draining(snapshot) else ""
