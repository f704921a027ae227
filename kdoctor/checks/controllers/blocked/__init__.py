"""Single causes that keep all pods from starting. Ordinary workloads are only their symptoms."""

from collections.abc import Sequence

from kdoctor.checks.controllers.blocked import admission, control_plane, network, nodes, taints
from kdoctor.checks.controllers.blocked.blockage import (
    CODES,
    Blockage,
    findings_of,
    waiting_pods,
    workloads_of,
)
from kdoctor.facts.workloads.ancestry import workload_behind
from kdoctor.model.findings import Finding, Result
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of

__all__ = ["CODES", "read_ahead", "with_blockages"]
_KINDS = (taints, network, nodes, control_plane, admission)


def read_ahead(snapshot: Snapshot) -> Sequence[Result]:
    """It finds nothing yet, but its rounds are then those of the other parts."""
    if snapshot.options.inquiry.subject is None:
        _blockages(snapshot)
    return ()


def _blockages(snapshot: Snapshot) -> list[Blockage]:
    return all_of(each.blockages(snapshot) for each in _KINDS)


def with_blockages(snapshot: Snapshot, others: list[Result]) -> list[Result]:
    """`why` is told only of those that keep its subject from starting."""
    subject = snapshot.options.inquiry.subject
    if subject is None:
        return list(findings_of([*_blockages(snapshot), *nodes.outages(snapshot, others)], others))
    own = [e for e in others if isinstance(e, Finding) and e.object.key == subject.key]
    if subject.key[:2] == ("", "Node"):
        found = [each for each in _blockages(snapshot) if subject.name in each.nodes]
        found = [each for each in found if each.reason != "no-node"]  # which only sums nodes up
    elif own:
        hit = {link for each in own for link in each.details.get("chain", ())}
        above = workload_behind(snapshot, subject), *_workload_of_pod(snapshot, subject)
        hit |= {str(ref) for ref in (subject, *above)}
        found = [each for each in _blockages(snapshot) if hit.intersection(map(str, each.victims))]
    else:
        return others
    return list(findings_of(found, others, subject))


def _workload_of_pod(snapshot: Snapshot, ref: ObjectRef) -> list[ObjectRef]:
    pods = waiting_pods(snapshot) if ref.kind == "Pod" else ()
    return workloads_of(snapshot, (pod for pod in pods if pod.ref("", "Pod").key == ref.key))
