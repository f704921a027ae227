"""Why a pod or a workload has not started or is not ready, apart from crashes and logs."""

import json
import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from msgspec import structs

from kdoctor.facts.objects.remarks import events_about, remarks_on, told
from kdoctor.facts.workloads.missing_inputs import absent_among, exists, missing_input
from kdoctor.facts.workloads.own_pods import has_ended, is_ready, pods_of, revision_of
from kdoctor.facts.workloads.pod_creation import why_not_created
from kdoctor.facts.workloads.progress import is_of_setup, is_pulling, without_preamble
from kdoctor.facts.workloads.scheduling import claim_fault, why_unscheduled
from kdoctor.facts.workloads.turnover import turnover
from kdoctor.facts.workloads.unready import look_at, time_since, why_unready
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.grouping import distinct
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import classify
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived, paired
from kdoctor.model.words import quoted
from kdoctor.resources.nodes import NO_NETWORK, NODES
from kdoctor.resources.pod_health import Detail, PodHealth
from kdoctor.resources.pod_start import NEEDS, PodStart, pod_start
from kdoctor.resources.scheduling import NODE_STATES

_MOST_PODS = 3
_STARTING = ("ContainerCreating", "PodInitializing", "")
_TIMED_OUT = "Unable to attach or mount volumes"
_PULL_PREAMBLE = re.compile(
    r'Back-off pulling image "[^"]*"(: )?|ErrImagePull(: )?|rpc error: code = \w+ desc = '
    r'|(?i:failed to (pull|pull and unpack|resolve) (image|reference) )"[^"]*": '
)
# What only one pod at a time can have: a volume, a port of its node, or a node to itself.
_HOLDERS = re.compile(r"Multi-Attach error .{0,400}already used by pod\(s\) ([\w., -]+)")
_TAKEN = re.compile(r"ReadWriteOncePod|didn't have free ports|pod anti-affinity rules")


class Obstacle(NamedTuple):
    cause: Cause  # it begins with the workload
    aside: str  # the same as evidence, where another cause leads
    has_lasted: bool  # or is a fault
    is_of_a_node: bool = False
    is_of_a_crash: bool = False


def why_not_started(snapshot: Snapshot, ref: ObjectRef) -> Cause | None:
    """It begins with `ref`. Where it is no fault, a container may run, and its log may say more."""
    found = obstacles(snapshot, ref)
    return besides(found[0].cause, found[1:]) if found else None


def besides(cause: Cause, others: list[Obstacle]) -> Cause:
    """One cause leads, and must not hide the others."""
    asides = (each.aside for each in others if each.has_lasted)
    is_fault = cause.is_fault or any(each.cause.is_fault for each in others)
    return replace(cause, is_fault=is_fault, evidence=(*cause.evidence, *asides))


@derived
def obstacles(snapshot: Snapshot, ref: ObjectRef) -> list[Obstacle]:
    """One for each cure. What lasts comes first, and of that the workload's own trouble."""
    pods = pods_of(snapshot, ref)
    unready = [pod for pod in pods if not (is_ready(pod) or has_ended(pod))]
    causes = paired(partial(_of_pod, snapshot), _unlike(snapshot, unready))
    refused = None if ref.kind == "Pod" else _refusal(snapshot, ref, pods)
    losing = turnover(snapshot, ref)
    if not (unready or refused or losing or any(map(is_ready, pods))):
        causes = paired(partial(_of_pod, snapshot), pods[:1])
    found = [_obstacle(snapshot, ref, pod, cause) for pod, cause in causes]
    found.sort(key=lambda each: not each.cause.is_fault)
    if refused:
        says = f"cannot create a pod: {refused.says}"
        cause = replace(refused, says=f"{ref} {says}")
        found.append(Obstacle(cause, f"besides, it {says}", refused.is_fault))
    if losing:
        cause = replace(losing, says=f"{ref} {losing.says}")
        found.append(Obstacle(cause, f"besides, it {losing.says}", has_lasted=True))
    found.sort(key=lambda each: (not each.has_lasted, each.is_of_a_node))
    return distinct(found, lambda each: tuple(advice.summary for advice in each.cause.advice))


def _unlike(snapshot: Snapshot, pods: list[PodHealth]) -> list[PodHealth]:
    """Each takes requests, so only a few are looked into: at least one with each symptom."""
    if len(pods) <= _MOST_PODS:
        return pods
    nodes = snapshot.objects(replace(NODE_STATES, optional=NEEDS))
    down = {each.name for each in nodes if each.status.state_of("Ready") in ("False", "Unknown")}

    def symptom(pod: PodHealth) -> object:
        reasons = frozenset(e.state.waiting.reason for e in pod.containers if e.state.waiting)
        return pod.node in down, bool(pod.node), reasons

    unlike = distinct(pods, symptom)
    return distinct([*unlike, *pods], lambda pod: pod.name)[: max(len(unlike), _MOST_PODS)]


def _obstacle(snapshot: Snapshot, ref: ObjectRef, pod: PodHealth, cause: Cause) -> Obstacle:
    pods, evidence = pods_of(snapshot, ref), list(cause.evidence)
    if ref.kind != "Pod":
        evidence.append(f"this was seen on Pod {pod.name}")
    if any(is_ready(each) and revision_of(each) != revision_of(pod) for each in pods):
        evidence[-1] += ", which is new; pods from before the rollout are still ready"
        if ref.kind == "Deployment" and _is_in_its_own_way(cause, pods):
            cause = _old_pod_first(snapshot, ref, cause)
    waits = (each.state.waiting for each in pod.containers if not each.crash)
    is_stuck = any(each and each.reason not in _STARTING for each in waits)
    return Obstacle(
        replace(cause, says=f"{ref} {cause.says}", evidence=tuple(evidence)),
        f"besides, Pod {pod.name} {cause.says}",
        has_lasted=cause.is_fault or snapshot.age_of(pod.metadata) >= snapshot.options.stuck_after,
        is_of_a_node=bool(_of_node(snapshot, pod.node)),
        is_of_a_crash=any(each.crash for each in pod.containers) and not is_stuck,
    )


def _is_in_its_own_way(cause: Cause, pods: list[PodHealth]) -> bool:
    said = " ".join((cause.says, *cause.evidence))
    if holders := _HOLDERS.search(said):
        return any(pod.name in re.split(r"[, ]+", holders[1]) for pod in pods)
    return bool(_TAKEN.search(said))


def _old_pod_first(snapshot: Snapshot, ref: ObjectRef, cause: Cause) -> Cause:
    surge = {"maxSurge": 0, "maxUnavailable": 1}
    patch = json.dumps({"spec": {"strategy": {"rollingUpdate": surge}}})
    summary = (
        "The new pod needs what an old one holds, and the rollout keeps the old one until the new "
        "one is ready. Let an old pod stop first, in its chart too. With one replica, that is a "
        "short outage"
    )
    advice = Advice(summary, snapshot.options.kubectl("patch", ref, "-p", patch))
    return replace(cause, advice=(advice,))


def _refusal(snapshot: Snapshot, ref: ObjectRef, pods: list[PodHealth]) -> Cause | None:
    """An Event may be from before its pods were created, so it counts only while one is lacking."""
    live = [pod for pod in pods if not has_ended(pod)]
    sets = pod_sets(snapshot, ref.namespace, NEEDS) if pods else []
    is_lacking = not pods or any(
        e.ref.key == ref.key and e.wants_more_than(len(live)) for e in sets
    )
    if is_lacking and pods and ref.kind == "StatefulSet":
        # Its next pod may only wait for its turn. A retry often succeeds within the same second.
        newest = min(snapshot.age_of(pod.metadata) for pod in pods)
        times = (e.last_seen for e in events_about(snapshot, ref) if e.reason == "FailedCreate")
        is_lacking = any(each and snapshot.age(each) < newest for each in times)
    if is_lacking or all(map(is_ready, live)):
        return why_not_created(snapshot, ref, by_events=is_lacking)
    return None


def _of_pod(snapshot: Snapshot, pod: PodHealth) -> Cause | None:
    """It completes "Pod shop/web ...". Without `PodStart`, as in a snapshot, it only quotes."""
    start = next(iter(snapshot.objects(pod_start(pod.metadata.namespace, pod.name))), PodStart())
    if start.status.phase == "Succeeded":
        return None
    if start.status.phase == "Failed":
        return _ended(snapshot, pod, start)
    has_no_node = start.status.phase == "Pending" and not start.spec.node_name
    if has_no_node or pod.status.state_of("PodScheduled") == "False":
        why = why_unscheduled(snapshot, pod, start)
        return _after("cannot be scheduled" if why.is_fault else "has no node yet", why)
    lost = _of_node(snapshot, start.spec.node_name)
    # A node that has no network may be waiting for this very pod.
    if lost and not any(NO_NETWORK in each for each in lost.evidence):
        return _after("is not ready", lost)
    if unstarted := _unstarted(snapshot, pod, start):
        return _after("cannot start" if unstarted.is_fault else "has not started", unstarted)
    unready = why_unready(snapshot, pod, start) or lost
    return unready and _after("is not ready", unready)


def _after(state: str, cause: Cause) -> Cause:
    return replace(cause, says=f"{state}: {cause.says}")


def _ended(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause | None:
    """By the kubelet's or the cluster's decision. Otherwise a container has crashed."""
    disruption = pod.status.condition("DisruptionTarget")
    reason = start.status.reason or disruption.reason
    if not reason:
        return None
    words = (e.text for e in remarks_on(snapshot, pod.object) if e.source == "status.message")
    said = next(words, disruption.message)
    what = "was evicted" if reason == "Evicted" else f"was stopped ({reason})"
    return Cause(
        f"{what}: {quoted(said)}" if said else what,
        look_at(
            snapshot, pod, "Remove that cause. This pod will not run again, so it needs a new one"
        ),
        is_fault=True,
    )


def _of_node(snapshot: Snapshot, name: str) -> Cause | None:
    if not name:
        return None
    ref = ObjectRef("", "Node", None, name)
    for node in snapshot.objects(replace(NODES, name=name, optional=NEEDS)):
        ready = node.status.condition("Ready")
        if ready.status in ("False", "Unknown"):
            state = "is not ready" if ready.status == "False" else "has stopped reporting"
            return Cause(
                f"its node {name} {state}",
                (Advice(f"Bring {ref} back", snapshot.options.kubectl("describe", ref)),),
                is_fault=ready.status == "Unknown" or not _is_new(snapshot, node.metadata),
                evidence=(f"{ref} says {quoted(ready.message)}",) if ready.message else (),
            )
    return None


def _is_new(snapshot: Snapshot, meta: Metadata) -> bool:
    """A node takes a while to join, and the pods of DaemonSets try to start on it meanwhile."""
    return bool(meta.creation_timestamp) and snapshot.age_of(meta) < snapshot.options.stuck_after


def _unstarted(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause | None:
    """What keeps the kubelet from starting a container."""
    waits = {each.name: each.state.waiting for each in pod.containers if each.state.waiting}
    is_untouched = start.status.phase == "Pending" and not pod.containers
    if not (waits or is_untouched):
        return None
    stuck = {name: each for name, each in waits.items() if each.reason not in _STARTING}
    for name, wait in stuck.items():
        if "Image" in wait.reason or wait.reason == "RegistryUnavailable":
            return _pull(snapshot, pod, start, name, wait)
    is_in_setup = not (stuck or start.running or any(each.crash for each in pod.containers))
    has_bad_config = any(each.reason == "CreateContainerConfigError" for each in stuck.values())
    if (is_in_setup or has_bad_config) and (missing := missing_input(snapshot, start)):
        return missing
    for name, wait in stuck.items():
        if wait.reason != "CrashLoopBackOff":
            says = f"{wait.reason} {quoted(wait.message)}" if wait.message else wait.reason
            cure = look_at(snapshot, pod, f"Correct what the container {name} is given")
            return Cause(says, cure, is_fault=True)
    return _in_setup(snapshot, pod, start) if is_in_setup else None


def _pull(snapshot: Snapshot, pod: PodHealth, start: PodStart, name: str, wait: Detail) -> Cause:
    image = next((f" {each.image}" for each in start.spec.all_containers if each.name == name), "")
    # While the kubelet backs off, only an Event may have the registry's answer.
    events = (
        e.text for e in remarks_on(snapshot, pod.object) if e.text.startswith("Failed to pull")
    )
    answers = (_PULL_PREAMBLE.sub("", each) for each in (wait.message, *events))
    said = next(filter(None, answers), wait.message)
    refs = (
        ObjectRef("", "Secret", pod.metadata.namespace, e.name)
        for e in start.spec.image_pull_secrets
    )
    absent = absent_among(snapshot, refs)
    says = f"its image{image} cannot be pulled"
    answer = f"{wait.reason} {quoted(said)}" if said else wait.reason
    if absent:
        return Cause(
            f"{says}, and its pull secret {absent[0].name} does not exist",
            look_at(snapshot, pod, f"Create {absent[0]}, and check the image's name"),
            is_fault=True,
            evidence=(f"the kubelet says {answer}",),
            blocked_by=(Blocker(absent[0]),),
        )
    cure = "Check the image's name and tag, and that the node can reach the registry and log in"
    return Cause(f"{says}: {answer}", look_at(snapshot, pod, cure), is_fault=True)


def _in_setup(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause:
    """Volumes and the network come before any container, and fail only in Events."""
    if claim := claim_fault(snapshot, start):
        return claim
    look = look_at(
        snapshot,
        pod,
        f"Read the pod's Events, and the kubelet's log on {start.spec.node_name or 'its node'}",
    )
    doing = "is still creating its containers" if pod.containers else "has not reported on it"
    if is_pulling(snapshot, pod.object):
        doing = "is still pulling its image"
    else:
        # The kubelet's timeout for all volumes is the latest Event, and says the least.
        for remark in sorted(remarks_on(snapshot, pod.object), key=lambda e: _TIMED_OUT in e.text):
            if is_of_setup(remark.source) and not _is_mended(snapshot, pod, remark.text):
                bare = structs.replace(remark, text=without_preamble(remark.text))
                is_an_agent = any(e.kind == "DaemonSet" for e in pod.metadata.owner_references)
                is_early = is_an_agent and _is_new(snapshot, pod.metadata)
                return Cause(told(bare), look, is_fault=not is_early)
    return Cause(
        f"the kubelet {doing}{time_since(snapshot, pod.metadata.creation_timestamp)}", look
    )


def _is_mended(snapshot: Snapshot, pod: PodHealth, event: str) -> bool:
    """Whether it misses a Secret or a ConfigMap that is there by now."""
    resources = ((snapshot.discovery.spelled(kind), name) for kind, name in classify(event).missing)
    return any(
        exists(snapshot, ObjectRef("", resource.kind, pod.metadata.namespace, name))
        for resource, name in resources
        if resource and resource.name in ("secrets", "configmaps")
    )
