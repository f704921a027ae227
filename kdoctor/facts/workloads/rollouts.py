"""A rollout whose new pods fail, and the way back to the template that worked."""

from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.facts.workloads.own_pods import has_ended, is_ready, pods_of, revision_of
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.readiness import Readiness, readiness


def way_back(snapshot: Snapshot, ref: ObjectRef) -> Advice | None:
    """For a workload that is known to fail. None unless that began with its last rollout."""
    resource = snapshot.discovery.of(ref) if ref.group == "apps" else None
    found = snapshot.objects(readiness(resource.name, ref.namespace, ref.name)) if resource else ()
    if not (found and _is_half_done(ref.kind, found[0])):
        return None
    own = found[0]
    pods = [pod for pod in pods_of(snapshot, ref) if not has_ended(pod)]
    unready = [pod for pod in pods if not is_ready(pod)]
    if not unready or own.metadata.owner_references:
        return None  # an operator would set the template back
    revisions = [*dict.fromkeys(map(revision_of, reversed(pods)))]  # the oldest first
    if any(revision_of(pod) != (own.stated.revision or revisions[-1]) for pod in unready):
        return None  # an older pod fails, so this rollout may be the cure
    counts = own.stated.counts
    if len(revisions) == 1 and counts.get("currentReplicas") == counts.get("updatedReplicas", 0):
        return None  # a StatefulSet with no rollout, whose terminating pod is not counted
    summary = (
        "If that takes time, undo its last rollout, with which this began, unless the new version "
        "has changed stored data"
    )
    command = snapshot.options.kubectl("rollout undo", ref)
    if ref.kind == "StatefulSet":  # which does not replace a pod that is not ready
        summary += (
            f". Pod {unready[0].name} must then be deleted. Its claims stay, and its emptyDir goes"
        )
        command += f" && {snapshot.options.kubectl('delete', unready[0].object)}"
    reverted = (each.removesuffix(".") for each in may_be_reverted_by(own.metadata, "undo that"))
    return Advice(". ".join((summary, *reverted)), command)


def _is_half_done(kind: str, workload: Readiness) -> bool:
    stated = workload.stated

    def number(key: str) -> int:
        return stated.counts.get(key, 0)

    if workload.metadata.generation < 2 or stated.updates_by_hand or stated.is_paused:
        return False
    if kind == "DaemonSet":
        return 0 < number("updatedNumberScheduled") < number("currentNumberScheduled")
    if kind == "StatefulSet":  # pods count as current until a whole rollout has succeeded
        return number("updatedReplicas") > 0 and number("currentReplicas") < number("replicas")
    return 0 < number("updatedReplicas") < number("replicas")
