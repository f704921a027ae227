"""Whether an object is ready, by its own status. Kinds that count pods have rules of their own."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import count
from kdoctor.resources.readiness import Readiness, Stated, StatedCondition

NOT_READY, FAILED = "is not ready", "has failed"

_SUMMARIES = ("Ready", "Available", "Healthy", "Succeeded", "Successful")  # the first sums up
_MUST_HOLD = re.compile(
    r"(?!Not|Un)\w*Ready|Synced|Reconciled|Accepted|Programmed|ResolvedRefs|Valid|Established"
    r"|AbleToScale|ScalingActive"
)
_MUST_NOT_HOLD = re.compile(
    r"(?!No[A-Z])\w*(Failed|Failure|Error|Pressure|Unavailable)|NotReady|Stalled|Degraded|Unhealthy"
)
_OUTLASTS_READY = re.compile(r"Synced|Stalled|Degraded|\w+Pressure")
_DONE = re.compile(r"(?i)succeeded|completed?|finished")
_BAD_PHASE = re.compile(
    r"(?i)fail|error|degraded|unhealthy|unsuccess|invalid|crash|lost|missing|^red$"
)
_EARLY_PHASE = re.compile(
    r"(?i)pending|(not.?|un)(ready|available|running|healthy)|unknown|waiting|creating|starting"
    r"|provisioning|initiali[sz]ing|progressing|setting up|installing|deploying"
)
_GOOD_PHASE = re.compile(r"(?i)ready|running|healthy|active|available|bound|green|success|ok$")


class State(NamedTuple):
    words: str  # completes "Widget shop/a ..."
    detail: str = ""  # a clause
    condition: str = ""  # the one that says so
    is_idle: bool = False  # on purpose
    is_unseen: bool = False  # its controller has not looked at it as it is now


READY = State("is ready")
_Rule = Callable[[Stated], State]


def state_of(ref: ObjectRef, obj: Readiness) -> State | None:
    """None if its status does not tell."""
    rule = _RULES.get((ref.group, ref.kind))
    state = rule(obj.stated) if rule else _of_any(obj.stated)
    seen = obj.stated.counts.get("observedGeneration")
    if seen is None:
        seen = max((each.generation or 0 for each in obj.stated.conditions), default=0) or None
    is_behind = seen is not None and seen < obj.metadata.generation
    if not is_behind or ref.kind == "Pod" or (state and state.is_idle):
        return state
    since = "since its last change" if seen and seen > 0 else "yet"
    behind = f"its controller has not reported on it {since}"
    if state in (None, READY):
        return State(NOT_READY, behind, is_unseen=True)
    return state  # many controllers record a generation only once it has succeeded


def _of_any(stated: Stated) -> State | None:
    if _DONE.fullmatch(stated.phase):
        return READY
    summaries = (each for name in _SUMMARIES for each in stated.conditions if each.type == name)
    summary = next(summaries, None)
    faults = [each for each in stated.conditions if _is_fault(each)]
    if summary and summary.status == "True":
        lasting = (each for each in faults if _OUTLASTS_READY.fullmatch(each.type))
        return next((_by_condition(each, "reports a failure") for each in lasting), READY)
    if summary or faults:
        return _by_condition(summary or faults[0], NOT_READY)
    if _BAD_PHASE.search(stated.phase) or _EARLY_PHASE.search(stated.phase):
        return State(FAILED if stated.phase == "Failed" else NOT_READY, f"it is {stated.phase}")
    if stated.ready is False:
        return State(NOT_READY, "its status.ready is false")
    if stated.replicas and stated.counts.get("readyReplicas", stated.replicas) < stated.replicas:
        return _lacking(stated.counts["readyReplicas"], stated.replicas)
    holds = any(_MUST_HOLD.fullmatch(each.type) for each in stated.conditions)
    return READY if holds or stated.ready or _GOOD_PHASE.search(stated.phase) else None


def _is_fault(condition: StatedCondition) -> bool:
    pattern = _MUST_NOT_HOLD if condition.status == "True" else _MUST_HOLD
    return bool(pattern.fullmatch(condition.type))


def _by_condition(condition: StatedCondition, words: str) -> State:
    return State(words, f"its condition {condition.type} is {condition.status}", condition.type)


def _lacking(ready: int, wanted: int, condition: str = "") -> State:
    return State(NOT_READY, f"it has {ready} of {wanted} pods ready", condition)


def _old_pods(number: int) -> str:
    return f"it still has {count(number, 'old pod')}"


def _of_pod(stated: Stated) -> State:
    if stated.phase == "Failed":
        return State(FAILED)
    is_ready = stated.phase in ("Succeeded", "") or stated.state_of("Ready") == "True"
    return READY if is_ready else State(NOT_READY, condition="Ready")


def _of_replicas(stated: Stated) -> State:
    wanted = 1 if stated.replicas is None else stated.replicas
    if not wanted:
        return State("is scaled to zero", is_idle=True)
    ready = stated.counts.get("readyReplicas", 0)
    return _lacking(ready, wanted) if ready < wanted else READY


def _of_deployment(stated: Stated) -> State:
    state = _of_replicas(stated)
    if state != READY or "observedGeneration" not in stated.counts:
        return state
    new, total = (stated.counts.get(key, 0) for key in ("updatedReplicas", "replicas"))
    if new >= total:
        return READY
    if stated.is_paused:
        return State("is paused in the middle of a rollout", is_idle=True)
    condition = "Progressing" if stated.state_of("Progressing") == "False" else ""
    return State("has not finished its rollout", _old_pods(total - new), condition)


def _of_daemon_set(stated: Stated) -> State:
    wanted, ready, new = (
        stated.counts.get(key, 0)
        for key in ("desiredNumberScheduled", "numberReady", "updatedNumberScheduled")
    )
    if ready < wanted:
        return _lacking(ready, wanted)
    if "observedGeneration" not in stated.counts:
        return READY
    if not wanted:
        return State("has no node that its selector and tolerations allow", is_idle=True)
    if new < wanted and not stated.updates_by_hand:
        return State("has not finished its rollout", _old_pods(wanted - new))
    return READY


def _of_job(stated: Stated) -> State:
    # Both conditions have one message, and it is quoted as that of the earlier.
    for condition in ("FailureTarget", "Failed"):
        if stated.state_of(condition) == "True":
            return State(FAILED, condition=condition)
    if "True" in map(stated.state_of, ("Complete", "SuccessCriteriaMet")):
        return READY
    if stated.is_paused:
        return State("is suspended", is_idle=True)
    # Before Kubernetes 1.24, a Job does not count its ready pods.
    runs = stated.counts.get("ready", stated.counts.get("active", 0))
    return READY if runs else State(NOT_READY, "none of its pods is ready")


def _of_node(stated: Stated) -> State:
    state = _of_any(stated) or State(NOT_READY, "its kubelet has never reported")
    return State("is cordoned", is_idle=True) if state == READY and stated.is_cordoned else state


_RULES: dict[tuple[str, str], _Rule] = {
    ("", "Pod"): _of_pod,
    ("", "Node"): _of_node,
    ("", "ReplicationController"): _of_replicas,
    ("apps", "Deployment"): _of_deployment,
    ("apps", "ReplicaSet"): _of_replicas,
    ("apps", "StatefulSet"): _of_replicas,
    ("apps", "DaemonSet"): _of_daemon_set,
    ("batch", "Job"): _of_job,
}


def has_pods(ref: ObjectRef) -> bool:
    return (ref.group, ref.kind) in _RULES and ref.kind != "Node"
