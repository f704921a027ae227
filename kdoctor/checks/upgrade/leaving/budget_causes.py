"""Why a disruption budget allows no eviction. The cause `is_fault` if the budget is wrong."""

import json
import math
from dataclasses import replace

from kdoctor.checks.upgrade.budgets import BudgetSpec, BudgetWithPods
from kdoctor.facts.workloads.drained import workload_ref
from kdoctor.facts.workloads.health import why_down
from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.drains import AUTOSCALERS, Autoscaler
from kdoctor.resources.pods import Pod

_WITHOUT_SCALE = ("Job", "DaemonSet")
_MOST_ADDED = 10  # replicas that it is sensible to advise


def wrong_budget(snapshot: Snapshot, each: BudgetWithPods, says: str, cure: str) -> Cause:
    return Cause(says, (Advice(cure, snapshot.options.kubectl("edit", each.ref)),), is_fault=True)


def by_design(snapshot: Snapshot, each: BudgetWithPods) -> Cause | None:
    """What shows in the budget's spec and in its pods, whatever their health."""
    spec = each.budget.spec
    if each.evictable and spec.min_available is None and spec.max_unavailable is None:
        says = "it sets neither minAvailable nor maxUnavailable"
        return wrong_budget(snapshot, each, says, "Set one of the two")
    if each.evictable and (cause := _uncountable(snapshot, each)):
        return cause
    pods = expected_pods(snapshot, each)
    if rule := _forbids_every_eviction(spec, pods):
        if scaled := _kept_too_small(snapshot, each):
            return replace(scaled, says=f"{rule}, with {count(pods, 'pod')}, and {scaled.says}")
        cure = (
            "Allow one disruption"
            if spec.min_available is None
            else "Add a replica, or allow one disruption"
        )
        return wrong_budget(snapshot, each, f"{rule}, with {count(pods, 'pod')}", cure)
    return None


def at_least_replicas(snapshot: Snapshot, each: BudgetWithPods) -> Cause | None:
    """For a budget that allows an eviction only while an autoscaler runs more than its minimum."""
    if scaled := _kept_too_small(snapshot, each):
        says = f"minAvailable is {each.budget.spec.min_available}, and {scaled.says}"
        return replace(scaled, says=says)
    return None


def by_bare_pods(each: BudgetWithPods) -> Cause | None:
    """For a budget that allows an eviction now, and then waits for a replacement."""
    bare = [pod.object for pod in each.evictable if pod.ready and not pod.metadata.owner_references]
    if not (each.counts and 0 < (allowed := each.counts.disruptions_allowed) < len(bare)):
        return None
    says = f"it lets only {allowed} of {some(bare)} go, and nothing replaces a bare pod"
    return Cause(says, (Advice("Give the pods a controller, or move them by hand"),), is_fault=True)


def autoscaler_of(snapshot: Snapshot, each: BudgetWithPods) -> Autoscaler | None:
    """If it alone decides how many pods the budget has."""
    refs = {workload_ref(snapshot, pod).key[1:] for pod in each.pods if not pod.finished}
    return _autoscalers(snapshot).get(refs.pop()) if len(refs) == 1 else None


@derived
def _autoscalers(snapshot: Snapshot) -> dict[tuple[str, str | None, str], Autoscaler]:
    pairs = ((each.spec.scale_target_ref, each) for each in snapshot.objects(AUTOSCALERS))
    return {(target.kind, each.metadata.namespace, target.name): each for target, each in pairs}


def _kept_too_small(snapshot: Snapshot, each: BudgetWithPods) -> Cause | None:
    """The autoscaler would take back a replica that was added by hand."""
    spec, scaler = each.budget.spec, autoscaler_of(snapshot, each)
    if not (scaler and _forbids_every_eviction(spec, least := max(scaler.spec.min_replicas, 1))):
        return None
    more = range(least + 1, least + _MOST_ADDED)
    if not (enough := next((n for n in more if not _forbids_every_eviction(spec, n)), None)):
        return None
    ref = scaler.ref("autoscaling", "HorizontalPodAutoscaler")
    says = f"{ref} scales down to {count(least, 'pod')}"
    cure = f"Keep at least {enough} replicas"
    if owner := next(iter(scaler.metadata.owner_references), None):  # such as KEDA's ScaledObject
        source = ObjectRef(owner.group, owner.kind, ref.namespace, owner.name)
        advice = Advice(f"{cure}, in {source}", snapshot.options.kubectl("edit", source))
    else:
        limits = {"minReplicas": enough, "maxReplicas": max(enough, scaler.spec.max_replicas)}
        patch = "--type=merge", "-p", json.dumps({"spec": limits}, separators=(",", ":"))
        advice = Advice(cure, snapshot.options.kubectl("patch", ref, *patch))
    return Cause(says, (advice,), is_fault=True)


def by_health(snapshot: Snapshot, each: BudgetWithPods) -> Cause:
    """For a budget that allows no eviction now, though it could."""
    counts = each.counts
    tally = (
        f"it needs {count(counts.desired_healthy, 'healthy pod')} and has {counts.current_healthy}"
        if counts
        else ""
    )
    failure = counts.condition("DisruptionAllowed") if counts else None
    is_miscounted = failure is not None and failure.reason == "SyncFailed"
    if failure and is_miscounted:
        tally = f"its pods cannot be counted: {quoted(failure.message)}"
    counts_them = not isinstance(each.budget.spec.min_available, int)
    if counts_them and (finished := [pod for pod in each.pods if pod.finished]):
        return _leftover(snapshot, finished, tally)
    if is_miscounted:
        cure = "Narrow its selector, or use a number in minAvailable"
        return wrong_budget(snapshot, each, tally, cure)
    if unready := [pod.object for pod in each.pods if not (pod.ready or pod.finished)]:
        return _unready(snapshot, unready, tally)
    look = snapshot.options.command(
        "kubectl", "get", "deployments,statefulsets", namespace=each.ref.namespace
    )
    return Cause(tally, (Advice("Find out why its workload lacks replicas", look),))


def _unready(snapshot: Snapshot, pods: list[ObjectRef], tally: str) -> Cause:
    down = why_down(snapshot, pods[0])
    if not down.is_fault:
        look = snapshot.options.kubectl("describe", pods[0])
        advice = Advice(f"Find out why {pods[0]} is not ready", look)
        return Cause(f"{tally}, since {some(pods)} is not ready", (advice,))
    around = (
        "Or delete the broken pods by hand when the drain reaches them, which no budget prevents. "
        "Their emptyDir volumes go with them"
    )
    advice = down.advice[0]
    both = Advice(f"{advice.summary}. {around}", advice.command)
    return Cause(f"{tally}, since {down.says}", (both,), evidence=down.evidence)


def _leftover(snapshot: Snapshot, finished: list[Pod], effect: str) -> Cause:
    first = finished[0]
    names = (pod.object.argument for pod in finished[:10])
    delete = snapshot.options.command(
        "kubectl", "delete", *names, namespace=first.metadata.namespace
    )
    which = some(pod.object for pod in finished)
    says = f"it also matches the {first.status.phase} {which}, and {effect}"
    return Cause(says, (Advice("Delete the finished pods; their logs are then lost", delete),))


def _uncountable(snapshot: Snapshot, each: BudgetWithPods) -> Cause | None:
    """Anything but a number in minAvailable takes the scale of every pod's controller."""
    if isinstance(each.budget.spec.min_available, int):
        return None
    field = "a percentage" if each.budget.spec.max_unavailable is None else "maxUnavailable"
    owners = ((pod, o) for pod in each.pods for o in pod.metadata.owner_references)
    if odd := [(pod, owner) for pod, owner in owners if owner.kind in _WITHOUT_SCALE]:
        (pod, owner), effect = odd[0], f"{field} cannot count a {odd[0][1].kind}'s pods"
        if all(pod.status.phase == "Failed" for pod, _ in odd):
            return _leftover(snapshot, [pod for pod, _ in odd], effect)
        says = (
            f"its selector also matches {pod.object} of the {owner.kind} {owner.name}, and {effect}"
        )
        return wrong_budget(snapshot, each, says, "Narrow its selector to the workload's own pods")
    if not any(pod.metadata.owner_references for pod in each.pods):
        says = f"its pods are bare, with no controller, and {field} cannot count such pods"
        return wrong_budget(snapshot, each, says, "Use a number in minAvailable instead")
    return None


def expected_pods(snapshot: Snapshot, each: BudgetWithPods) -> int:
    """Also for a budget whose status has not been worked out."""
    selector = each.budget.spec.selector
    if each.budget.status.expected_pods or selector is None:
        # With a number in minAvailable, the status counts finished pods too.
        is_plain = isinstance(each.budget.spec.min_available, int)
        finished = sum(pod.finished for pod in each.pods) if is_plain else 0
        return each.budget.status.expected_pods - finished
    sets = _sets_by_namespace(snapshot).get(each.ref.namespace, ())
    return sum(s.replicas for s in sets if selector.matches(s.labels)) or len(each.pods)


@derived
def _sets_by_namespace(snapshot: Snapshot) -> dict[str | None, list[Workload]]:
    return grouped(pod_sets(snapshot), lambda each: each.ref.namespace)


def _forbids_every_eviction(spec: BudgetSpec, pods: int) -> str | None:
    if spec.max_unavailable in (0, "0%"):
        return f"maxUnavailable is {spec.max_unavailable}"
    needed = spec.min_available
    if isinstance(needed, str):
        needed = math.ceil(int(needed.rstrip("%")) * pods / 100)
    if spec.min_available == "100%" or (needed and 0 < pods <= needed):
        return f"minAvailable is {spec.min_available}"
    return None
