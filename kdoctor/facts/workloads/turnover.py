"""Pods that the kubelet evicts or rejects one after another, while each successor looks well."""

import re
from datetime import datetime, timedelta

from kdoctor.facts.objects.remarks import LIFE_OF_AN_EVENT, events_of_kind
from kdoctor.facts.workloads.own_pods import has_ended, pods_of, revision_of
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import distinct
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, quoted, show_duration
from kdoctor.resources.events import Event, ends_a_pod
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.pod_start import NEEDS
from kdoctor.resources.sweep import metadata_of

_SHORTEST_CALM = timedelta(minutes=1)
_RANDOM = 5  # characters at the end of a generated name


@derived
def turnover(snapshot: Snapshot, ref: ObjectRef) -> Cause | None:
    """It completes "Deployment ops/operator ...". Only Events tell of pods that were deleted."""
    pods = pods_of(snapshot, ref)
    if not _may_have_lost_any(snapshot, ref, pods):
        return None
    live = [pod for pod in pods if not has_ended(pod)]
    losses = _losses(snapshot, ref, live or pods)
    # A DaemonSet leaves a failed pod only where one node keeps failing it.
    is_of_one_node = ref.kind == "DaemonSet" and any(pod.has_finished for pod in pods)
    # Each replica has been lost twice over, and the next loss is not overdue.
    enough = 2 * (1 if is_of_one_node else max(len(live), 1)) + 1
    if len(losses) < enough:
        return None
    last = losses[0]
    calm, since_first = (
        snapshot.age(e.last_seen or snapshot.now) for e in (last, losses[enough - 1])
    )
    if calm > max(since_first - calm, _SHORTEST_CALM):
        return None
    does = "evicts its pods" if last.reason == "Evicted" else f"rejects its pods ({last.reason})"
    selector = f"--field-selector=reason={last.reason}"
    events = snapshot.options.command("kubectl", "get", "events", selector, namespace=ref.namespace)
    lost = f"it has lost {count(len(losses), 'pod')} within the hour"
    return Cause(
        f"does not stay up, since the kubelet {does}: {quoted(last.message.strip())}",
        (Advice("Remove that cause, since each new pod meets it again", events),),
        is_fault=True,
        evidence=(f"{lost}, the last {show_duration(calm)} ago",),
    )


def _may_have_lost_any(snapshot: Snapshot, ref: ObjectRef, pods: list[PodHealth]) -> bool:
    """This spares a healthy workload the Events. Only a Deployment keeps its failed pods."""
    if pods and all(snapshot.age_of(pod.metadata) >= LIFE_OF_AN_EVENT for pod in pods):
        return False
    if ref.kind == "Deployment":
        return any(pod.has_finished for pod in pods)
    return ref.kind in ("StatefulSet", "DaemonSet")


def _losses(snapshot: Snapshot, ref: ObjectRef, pods: list[PodHealth]) -> list[Event]:
    """One for each pod that was named like these, and the latest first."""
    stems = {pod.name[:-_RANDOM] for pod in pods}

    def is_its_own(name: str) -> bool:
        if ref.kind == "StatefulSet":
            return bool(re.fullmatch(rf"{re.escape(ref.name)}-\d+", name))
        return name[:-_RANDOM] in stems

    events = events_of_kind(snapshot, ObjectRef("", "Pod", ref.namespace, ""))
    # Karpenter also says Evicted when it drains a node, but not as a warning.
    ends = (e for e in events if e.type == "Warning" and ends_a_pod("Pod", e.reason))
    own = (each for each in ends if is_its_own(each.involved_object.name))
    losses = distinct(own, lambda each: each.involved_object.uid)
    revised = _revised_at(snapshot, ref, pods) if losses else None
    return [e for e in losses if not (revised and e.last_seen and e.last_seen < revised)]


def _revised_at(snapshot: Snapshot, ref: ObjectRef, pods: list[PodHealth]) -> datetime | None:
    """A new template may be the cure. Only a Deployment's pods get new names with it."""
    if ref.kind == "Deployment" or not (pods and (revision := revision_of(pods[0]))):
        return None
    names = revision, f"{ref.name}-{revision}"  # of a StatefulSet, and of a DaemonSet
    revisions = metadata_of(snapshot, "controllerrevisions.apps", NEEDS)
    own = (each for each in revisions if each.namespace == ref.namespace and each.name in names)
    # A rollback writes to an old revision.
    return max(filter(None, (each.last_write for each in own)), default=None)
