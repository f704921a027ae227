"""Why a disruption budget allows no eviction. The cause `is_fault` if the budget is wrong."""

import math

from kdoctor.checks.upgrade.budgets import BudgetSpec, BudgetWithPods
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.pods import Pod

_WITHOUT_SCALE = ("Job", "DaemonSet")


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
        cure = (
            "Allow one disruption"
            if spec.min_available is None
            else "Add a replica, or allow one disruption"
        )
        return wrong_budget(snapshot, each, f"{rule}, with {count(pods, 'pod')}", cure)
    return None


def by_health(snapshot: Snapshot, each: BudgetWithPods) -> Cause:
    """For a budget that allows no eviction now, though it could."""
    counts, kubectl = each.counts, snapshot.options.kubectl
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
        advice = Advice(f"Find out why {unready[0]} is not ready", kubectl("describe", unready[0]))
        return Cause(f"{tally}, since {some(unready)} is not ready", (advice,))
    look = snapshot.options.command(
        "kubectl", "get", "deployments,statefulsets", namespace=each.ref.namespace
    )
    return Cause(tally, (Advice("Find out why its workload lacks replicas", look),))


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
    sets = (s for s in pod_sets(snapshot) if s.ref.namespace == each.ref.namespace)
    return sum(s.replicas for s in sets if selector.matches(s.labels)) or len(each.pods)


def _forbids_every_eviction(spec: BudgetSpec, pods: int) -> str | None:
    if spec.max_unavailable in (0, "0%"):
        return f"maxUnavailable is {spec.max_unavailable}"
    needed = spec.min_available
    if isinstance(needed, str):
        needed = math.ceil(int(needed.rstrip("%")) * pods / 100)
    if spec.min_available == "100%" or (needed and 0 < pods <= needed):
        return f"minAvailable is {spec.min_available}"
    return None
