"""Single causes that keep all pods from starting. Ordinary workloads are only their symptoms."""

from dataclasses import replace

from kdoctor.checks.controllers.blocked import admission, network, nodes, schedulers, taints
from kdoctor.checks.controllers.blocked.blockage import (
    CODES,
    Blockage,
    findings_of,
    waiting_pods,
    workloads_of,
)
from kdoctor.model.findings import Finding, Result
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of

__all__ = ["CODES", "with_blockages"]
_KINDS = (taints, network, nodes, schedulers, admission)


def _blockages(snapshot: Snapshot) -> list[Blockage]:
    return all_of(each.blockages(snapshot) for each in _KINDS)


def with_blockages(snapshot: Snapshot, others: list[Result]) -> list[Result]:
    """`why` is told only of those that keep its subject from starting."""
    subject = snapshot.options.inquiry.subject
    if subject is None:
        return list(findings_of(_blockages(snapshot), others))
    if not any(isinstance(e, Finding) and e.object.key == subject.key for e in others):
        return others
    hit = {ref.key for ref in (subject, *_workload_of_pod(snapshot, subject))}
    own = (each for each in _blockages(snapshot) if any(ref.key in hit for ref in each.victims))
    return list(findings_of([replace(each, victims=[subject]) for each in own], others))


def _workload_of_pod(snapshot: Snapshot, ref: ObjectRef) -> list[ObjectRef]:
    pods = waiting_pods(snapshot) if ref.kind == "Pod" else ()
    return workloads_of(snapshot, (pod for pod in pods if pod.ref("", "Pod").key == ref.key))
