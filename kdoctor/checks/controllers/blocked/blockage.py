"""One cause, and the workloads whose pods it keeps from starting."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from msgspec import structs

from kdoctor.facts.workloads.ancestry import first_owner, workload_behind
from kdoctor.facts.workloads.progress import scaling_for
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Result, Severity
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import count
from kdoctor.resources.scheduling import PendingPod, pending_pods

TAINT, OTHER, _SYMPTOM = "taint-not-lifted", "pods-cannot-start", "pods-kept-out"
CODES = {
    TAINT: Code(
        "Nodes have a taint that an agent should remove, such as that of a network plugin or a "
        "storage driver. The agent is gone, does not run, or has not removed it.",
        "Get the agent running. If it was uninstalled on purpose, remove the taint from the nodes, "
        "and from the configuration of their pool.",
    ),
    OTHER: Code(
        "One cause keeps pods from starting: every node is cordoned or not ready, the network "
        "plugin, the container runtime, a scheduler or kube-controller-manager does not work, an "
        "admission policy is broken, or a PriorityClass or a RuntimeClass is gone. Or a node is "
        "down, and with it the pods of operators; that is a warning while each has a ready one.",
        "Restore what the finding names. Controllers try again by themselves, within 17 minutes.",
    ),
    _SYMPTOM: Code(
        "This workload's pods cannot start, for a cause that has a finding of its own.",
        "Remove that cause.",
    ),
}
PATIENCE = timedelta(minutes=1)
_MOST_ASKED = 3  # pods, for an autoscaler's Events


@dataclass(frozen=True, kw_only=True)
class Blockage:
    object: ObjectRef
    reason: str  # for scripts
    cause: Cause
    victims: Sequence[ObjectRef]
    stops_all: bool
    code: str = OTHER
    notes: tuple[str, ...] = ()
    nodes: Sequence[str] = ()
    effect: str = ""  # by default, that pods cannot start
    severity: Severity | None = None


def findings_of(
    blockages: list[Blockage], others: list[Result], subject: ObjectRef | None = None
) -> Iterator[Result]:
    """Each cause and its symptoms. A workload that has one of the `others` needs no second."""
    # What should lift a cause may be kept out by it, and would then be its own cause.
    agents = {blocker.object.key for each in blockages for blocker in each.cause.blocked_by}
    hit = [(each, [subject] if subject else each.victims) for each in blockages]
    victims = {ref.key: ref for _, refs in hit for ref in refs if ref.key not in agents}
    causes: dict[Key, tuple[Blocker, ...]] = defaultdict(tuple)
    for blockage, refs in hit:
        yield _finding(blockage)
        for key in victims.keys() & {ref.key for ref in refs}:
            causes[key] += (Blocker(blockage.object, blockage.reason),)
    for each in others:
        if isinstance(each, Finding) and each.object.key in causes and _is_unstarted(each):
            victims.pop(each.object.key, None)
            yield structs.replace(each, blocked_by=causes[each.object.key], symptom=True)
        else:
            yield each
    yield from (_symptom(ref, causes[key]) for key, ref in victims.items())


def _is_unstarted(finding: Finding) -> bool:
    return finding.code.endswith("not-ready")


def _finding(blockage: Blockage) -> Finding:
    cause, hit = blockage.cause, len(blockage.victims)
    effect = f"The pods of {count(hit, 'workload')} cannot start" if hit else "Nodes take no pods"
    if blockage.stops_all:
        effect = "No new pod can start"
    return Finding(
        code=blockage.code,
        severity=blockage.severity or ("error" if blockage.stops_all or hit else "warning"),
        object=blockage.object,
        part=blockage.reason,
        harm="pods" if blockage.stops_all else "component",
        message=f"{blockage.effect or effect}: {cause.says}.",
        evidence=cause.evidence,
        details={"reason": blockage.reason, "cause": cause.says}
        | ({"nodes": list(blockage.nodes)} if blockage.nodes else {}),
        blocked_by=cause.blocked_by,
        reaches_namespace=blockage.stops_all,
        fix=cause.manual_fix(*blockage.notes),
    )


def _symptom(workload: ObjectRef, causes: tuple[Blocker, ...]) -> Finding:
    return Finding(
        code=_SYMPTOM,
        severity="error",
        object=workload,
        message=f"{workload} cannot start{'' if workload.kind == 'Pod' else ' a pod'}.",
        blocked_by=causes,
        symptom=True,
    )


@derived
def waiting_pods(snapshot: Snapshot) -> list[PendingPod]:
    return [
        pod
        for pod in snapshot.objects(pending_pods(snapshot.options.namespace))
        if pod.status.phase == "Pending" and not pod.metadata.deletion_timestamp
    ]


def unscheduled_pods(snapshot: Snapshot) -> list[PendingPod]:
    pods = waiting_pods(snapshot)
    return [pod for pod in pods if not (pod.spec.node_name or pod.spec.scheduling_gates)]


def workloads_of(snapshot: Snapshot, pods: Iterable[PendingPod]) -> list[ObjectRef]:
    owners = (first_owner(pod.ref("", "Pod"), pod.metadata.owner_references) for pod in pods)
    return sorted({workload_behind(snapshot, each) for each in owners}, key=str)


def has_lasted(snapshot: Snapshot, since: datetime | None, times: int = 1) -> bool:
    """Longer than a node may take to start."""
    return since is None or snapshot.age(since) >= snapshot.options.stuck_after * times


def has_waited(snapshot: Snapshot, obj: KubeObject, times: int = 1) -> bool:
    """Since its creation, longer than anything that works would take to attend to it."""
    since = obj.metadata.creation_timestamp
    return has_lasted(snapshot, since) or snapshot.age(since or snapshot.now) >= PATIENCE * times


def is_scaling_up(snapshot: Snapshot, pods: list[PendingPod]) -> bool:
    """Whether an autoscaler is adding nodes for them, as when a pool starts from zero."""
    oldest = sorted(pods, key=lambda each: each.metadata.creation_timestamp or snapshot.now)
    said = for_each(
        lambda pod: scaling_for(snapshot, pod.ref("", "Pod"), pod.metadata.creation_timestamp),
        oldest[:_MOST_ASKED],
    )
    return any(each and each.is_under_way for each in said)


def because(says: str, cause: Cause, *evidence: str) -> Cause:
    return replace(cause, says=f"{says}, and {cause.says}", evidence=(*evidence, *cause.evidence))
