"""Disruption budgets, the pods that each covers, and why one allows no eviction."""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kdoctor.facts.objects.field_managers import CONTROL_PLANE, is_client
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun, Objects
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.shapes import Conditions, KubeObject, LabelSelector, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.pods import PODS, Pod


class BudgetSpec(Shape, frozen=True):
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    selector: LabelSelector | None = None


class BudgetStatus(Shape, frozen=True):
    expected_pods: int = 0


class Budget(KubeObject, frozen=True):
    stored_as = "Budget"
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


BUDGETS = Objects("poddisruptionbudgets.policy", Budget)


class BudgetCounts(Conditions, frozen=True):
    observed_generation: int = 0
    expected_pods: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    disruptions_allowed: int = 0


class BudgetPolicy(Shape, frozen=True):
    unhealthy_pod_eviction_policy: str = ""


class BudgetHealth(KubeObject, frozen=True):
    stored_as = "BudgetHealth"
    spec: BudgetPolicy = BudgetPolicy()
    status: BudgetCounts = BudgetCounts()


BUDGET_HEALTH = Objects(
    BUDGETS.resource, BudgetHealth, optional="what disruption budgets allow now"
)


_OF_AN_OPERATOR = re.compile(r"operator|manager|controller|^rook$")
# Its first patch releases mark a pod as about to be evicted even in a dry run.
_MARKS_PODS = 26


@dataclass(frozen=True)
class BudgetWithPods:
    budget: Budget
    counts: BudgetCounts | None  # None until the disruption controller has worked them out
    pods: list[Pod]
    lets_unready_pods_go: bool

    @property
    def ref(self) -> ObjectRef:
        return self.budget.ref("policy", "PodDisruptionBudget")

    @property
    def evictable(self) -> list[Pod]:
        """Those that a drain evicts only if the budget lets it, the ready ones first."""
        held = (pod for pod in self.pods if is_ready(pod) or not self.lets_unready_pods_go)
        return sorted(filter(is_subject_to_pdb, held), key=lambda pod: not is_ready(pod))

    @property
    def operator(self) -> str:
        """Who manages the budget, if that is no person and no deployment tool."""
        meta = self.budget.metadata
        writers = (each.manager for each in meta.managed_fields if not each.subresource)
        managers = [m for m in writers if not (is_client(m) or m in CONTROL_PLANE)]
        label = meta.labels.get("app.kubernetes.io/managed-by", "")
        name = next(filter(_OF_AN_OPERATOR.search, [label, *managers]), "")
        owners = [f"the operator of {each.kind} {each.name}" for each in meta.owner_references]
        return f"{owners[0]} ({name})" if owners and name else next(iter(owners), name)


def is_ready(pod: Pod) -> bool:
    return pod.status.condition("Ready").status == "True" and not pod.finished


def is_subject_to_pdb(pod: Pod) -> bool:
    meta = pod.metadata
    stays = "kubernetes.io/config.mirror" in meta.annotations
    stays |= any(each.kind == "DaemonSet" for each in meta.owner_references)
    return not (stays or pod.finished or pod.status.phase == "Pending" or meta.deletion_timestamp)


@derived
def guarded(snapshot: Snapshot) -> list[BudgetWithPods]:
    if not (budgets := snapshot.objects(BUDGETS)):
        return []
    snapshot.need(PODS, BUDGET_HEALTH)
    counts = {
        e.metadata.uid: e.status
        for e in snapshot.objects(BUDGET_HEALTH)
        if e.status.observed_generation
    }
    lenient = {
        e.metadata.uid
        for e in snapshot.objects(BUDGET_HEALTH)
        if e.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    }
    pods = grouped(snapshot.objects(PODS), lambda pod: pod.metadata.namespace)
    return [
        BudgetWithPods(
            each,
            counts.get(each.metadata.uid),
            [
                pod
                for pod in pods.get(each.metadata.namespace, ())
                if each.spec.selector and each.spec.selector.matches(pod.metadata.labels)
            ],
            each.metadata.uid in lenient,
        )
        for each in budgets
    ]


@derived
def budgets_by_pod(snapshot: Snapshot) -> dict[str | None, list[BudgetWithPods]]:
    pairs = grouped(
        ((pod, g) for g in guarded(snapshot) for pod in g.evictable), lambda p: p[0].metadata.uid
    )
    return {uid: [each for _, each in those] for uid, those in pairs.items()}


def eviction_of(snapshot: Snapshot, pod: Pod) -> DryRunResult:
    minor = minor_of(snapshot.cluster.version) or 0
    if minor == _MARKS_PODS:
        return DryRunResult("untested")
    body = {
        "apiVersion": "policy/v1" if minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.metadata.namespace},
        "deleteOptions": {"dryRun": ["All"]},  # as well as in the query, which a gateway may lose
    }
    return snapshot.trial(DryRun(Write("create", pod.object, body, "eviction")))


_WITHOUT_SCALE = ("Job", "DaemonSet")


class Reason(NamedTuple):
    lies_with: Literal["budget", "workload"]
    says: str  # a clause
    cure: Advice


def by_design(snapshot: Snapshot, each: BudgetWithPods) -> Reason | None:
    """What shows in the budget's spec and in its pods, whatever their health."""
    spec, edit = each.budget.spec, snapshot.options.kubectl("edit", each.ref)
    if each.evictable and spec.min_available is None and spec.max_unavailable is None:
        says = "it sets neither minAvailable nor maxUnavailable"
        return Reason("budget", says, Advice("Set one of the two", edit))
    if each.evictable and (reason := _uncountable(snapshot, each, edit)):
        return reason
    pods = expected_pods(snapshot, each)
    if rule := _forbids_every_eviction(spec, pods):
        cure = (
            "Allow one disruption"
            if spec.min_available is None
            else "Add a replica, or allow one disruption"
        )
        return Reason("budget", f"{rule}, with {count(pods, 'pod')}", Advice(cure, edit))
    return None


def by_health(snapshot: Snapshot, each: BudgetWithPods) -> Reason:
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
        cure = Advice(
            "Narrow its selector, or use a number in minAvailable", kubectl("edit", each.ref)
        )
        return Reason("budget", tally, cure)
    if unready := [pod.object for pod in each.pods if not (is_ready(pod) or pod.finished)]:
        cure = Advice(f"Find out why {unready[0]} is not ready", kubectl("describe", unready[0]))
        return Reason("workload", f"{tally}, since {some(unready)} is not ready", cure)
    look = snapshot.options.command(
        "kubectl", "get", "deployments,statefulsets", namespace=each.ref.namespace
    )
    return Reason("workload", tally, Advice("Find out why its workload lacks replicas", look))


def _leftover(snapshot: Snapshot, finished: list[Pod], effect: str) -> Reason:
    first = finished[0]
    names = (pod.object.argument for pod in finished[:10])
    delete = snapshot.options.command(
        "kubectl", "delete", *names, namespace=first.metadata.namespace
    )
    which = some(pod.object for pod in finished)
    says = f"it also matches the {first.status.phase} {which}, and {effect}"
    return Reason("workload", says, Advice("Delete the finished pods", delete))


def _uncountable(snapshot: Snapshot, each: BudgetWithPods, edit: str) -> Reason | None:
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
        return Reason(
            "budget", says, Advice("Narrow its selector to the workload's own pods", edit)
        )
    if not any(pod.metadata.owner_references for pod in each.pods):
        says = f"its pods are bare, with no controller, and {field} cannot count such pods"
        return Reason("budget", says, Advice("Use a number in minAvailable instead", edit))
    return None


def expected_pods(snapshot: Snapshot, each: BudgetWithPods) -> int:
    """Also for a budget whose status has not been worked out."""
    selector = each.budget.spec.selector
    if each.budget.status.expected_pods or selector is None:
        # With a number in minAvailable, the status counts finished pods too.
        is_plain = isinstance(each.budget.spec.min_available, int)
        return each.budget.status.expected_pods - is_plain * sum(pod.finished for pod in each.pods)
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
