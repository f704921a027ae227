"""Workloads that the upgrade of their Helm release has broken. Helm calls it deployed."""

from collections.abc import Iterator

from kdoctor.checks.controllers import operators
from kdoctor.checks.controllers.suspects import namespaces_with_unready_pods
from kdoctor.facts.workloads.health import CRASHES, why_down
from kdoctor.facts.workloads.logs import live_pods
from kdoctor.facts.workloads.own_pods import is_ready
from kdoctor.facts.workloads.rollouts import way_back
from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.snapshot import Snapshot, all_of, where

CODES = {
    "release-rollout-failing": Code(
        "A workload of a Helm release has not finished its rollout, since its new pods crash or "
        "cannot start. Without --wait, Helm reports such an upgrade as deployed.",
        "Fix what the finding names, or go back to the pod template from before the upgrade.",
    )
}
_MOST_WORKLOADS = 20


def findings(snapshot: Snapshot) -> list[Finding]:
    if snapshot.options.inquiry.subject:
        return []
    homes = set(namespaces_with_unready_pods(snapshot))
    sets = pod_sets(snapshot, snapshot.options.namespace, operators.PURPOSE)
    nearby = [each for each in sets if each.release and each.ref.namespace in homes]
    late = where(lambda each: _is_late(snapshot, each), nearby)
    return all_of(_broken(snapshot, each) for each in late[:_MOST_WORKLOADS])


def _is_late(snapshot: Snapshot, workload: Workload) -> bool:
    """An operator has a finding of its own."""
    unready = (pod for pod in live_pods(snapshot, workload.ref) if not is_ready(pod))
    return (
        any(snapshot.age_of(pod.metadata) >= snapshot.options.stuck_after for pod in unready)
        and not operators.is_operator(snapshot, workload)
        and way_back(snapshot, workload.ref) is not None
    )


def _broken(snapshot: Snapshot, workload: Workload) -> Iterator[Finding]:
    ref, cause = workload.ref, why_down(snapshot, workload.ref)
    if cause.is_fault:
        cures = dict.fromkeys((*cause.advice, way_back(snapshot, ref)))
        yield Finding(
            code="release-rollout-failing",
            severity="warning",
            object=ref,
            part=CRASHES,
            message=f"The Helm release {workload.release} has not finished its rollout: "
            f"{cause.says}.",
            evidence=cause.evidence,
            details={"cause": cause.says},
            blocked_by=cause.blocked_by,
            advice=tuple(filter(None, cures)),
        )
