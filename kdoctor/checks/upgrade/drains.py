"""What would make the drain of a node hang, or keep its pods from coming back."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.upgrade.budget_causes import by_design, by_health, expected_pods, wrong_budget
from kdoctor.checks.upgrade.budgets import (
    BUDGETS,
    BudgetWithPods,
    budgets_by_pod,
    eviction_of,
    guarded,
)
from kdoctor.facts.admission.backends import locked_in
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Passed, Result, Severity, Untested
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, quoted, some
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS, Pod
from kdoctor.resources.webhooks import ADMISSION_INPUTS

CODES = {
    "budget-blocks-drain": Code(
        "The PodDisruptionBudget allows no eviction even when all its pods are healthy, so "
        "draining their nodes never ends. If an operator manages it, it is a warning: the operator "
        "may allow the eviction by itself.",
        "Correct the budget as the finding says, unless an operator manages it.",
    ),
    "budget-unhealthy-workload": Code(
        "The PodDisruptionBudget is sound, but too few of its pods are healthy to allow an "
        "eviction now.",
        "Fix the workload, and leave the budget as it is.",
    ),
    "eviction-refused": Code(
        "A webhook refuses the eviction of this pod. Some operators do, and then move it.",
        "Find out from the webhook's operator how its pods are to be drained.",
    ),
    "webhook-locks-itself-out": Code(
        "The webhook fails closed and intercepts the creation of its own pods. If a drain or a "
        "failure takes them all, no new one is admitted, nor any other pod that it intercepts.",
        "Leave its own namespace or pods out, with a namespaceSelector or an objectSelector.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    snapshot.need(BUDGETS, *POD_SETS.values(), *ADMISSION_INPUTS)
    budgets = guarded(snapshot)
    of_budgets = all_of(_judged(snapshot, each) for each in budgets)
    of_webhooks = list(_lockouts(snapshot))
    yield from (*of_budgets, *of_webhooks)
    if not of_budgets and snapshot.has(BUDGETS) and (not budgets or snapshot.has(PODS)):
        yield Passed(f"No disruption budget blocks a drain ({count(len(budgets), 'budget')}).")
    if not of_webhooks and snapshot.has(*ADMISSION_INPUTS, *POD_SETS.values()):
        hooks = count(len(admission_webhooks(snapshot)), "webhook")
        yield Passed(f"No webhook intercepts the creation of its own pods ({hooks} checked).")


def _judged(snapshot: Snapshot, each: BudgetWithPods) -> Iterator[Result]:
    shared = [pod for pod in each.evictable if len(budgets_by_pod(snapshot)[pod.metadata.uid]) > 1]
    pod = next(iter(shared or each.evictable), None)
    trial = eviction_of(snapshot, pod) if pod else DryRunResult("untested")
    if trial.outcome == "accepted":
        return
    if pod and trial.outcome == "refused" and trial.refusal.webhook:
        yield _by_webhook(pod, trial)
    elif pod and shared:
        yield from _overlap(snapshot, each, pod, trial)
    elif cause := by_design(snapshot, each):
        has_only_daemons = each.pods and all(pod.is_of_a_daemon_set for pod in each.pods)
        is_idle = not expected_pods(snapshot, each) or has_only_daemons
        yield _finding(snapshot, each, cause, trial, "warning" if is_idle else "error")
    elif (
        pod and each.counts and (trial.outcome == "refused" or not each.counts.disruptions_allowed)
    ):
        yield _finding(snapshot, each, by_health(snapshot, each), trial, "error")
    elif pod and not each.counts:
        yield Untested(each.ref, "untested", "the budget's status is not known")


def _overlap(
    snapshot: Snapshot, each: BudgetWithPods, pod: Pod, trial: DryRunResult
) -> Iterator[Finding]:
    """One finding for them all, on a budget that no operator would put back."""
    first, *others = sorted(
        budgets_by_pod(snapshot)[pod.metadata.uid], key=lambda g: bool(g.operator)
    )
    if each is first:
        shares = f"it shares {pod.object} with {some(g.ref for g in others)}"
        says = f"{shares}, and a pod with more than one budget cannot be evicted"
        cause = wrong_budget(snapshot, each, says, "Narrow its selector, or delete it")
        yield _finding(snapshot, each, cause, trial, "error")


def _finding(
    snapshot: Snapshot, each: BudgetWithPods, cause: Cause, trial: DryRunResult, severity: Severity
) -> Finding:
    evidence = []
    if trial.outcome == "refused":
        evidence.append(f"a dry run of an eviction gives: {trial.message}")
    says = "can never allow a drain" if cause.is_fault else "allows no eviction now"
    if cause.is_fault and each.operator:
        severity, says = "warning", f"is managed by {each.operator}, and allows no eviction"
        evidence.append("its operator may allow the eviction once the node is cordoned")
        summary = f"Leave the budget alone, and find out what {each.operator} is protecting"
        cause = replace(
            cause, advice=(Advice(summary, snapshot.options.kubectl("describe", each.ref)),)
        )
    return Finding(
        code="budget-blocks-drain" if cause.is_fault else "budget-unhealthy-workload",
        severity=severity,
        object=each.ref,
        message=f"{each.ref} {says}: {cause.says}.",
        evidence=tuple(evidence),
        details={"cause": cause.says},
        fix=cause.manual_fix(),
    )


def _by_webhook(pod: Pod, trial: DryRunResult) -> Finding:
    return Finding(
        code="eviction-refused",
        severity="error" if trial.refusal.by == "failed-call" else "warning",
        object=pod.object,
        message=f"{pod.object} cannot be evicted: {quoted(trial.message)}.",
        fix=CODES["eviction-refused"].fix,
    )


def _lockouts(snapshot: Snapshot) -> Iterator[Finding]:
    for hook in admission_webhooks(snapshot):
        if behind := locked_in(snapshot, hook):
            yield Finding(
                code="webhook-locks-itself-out",
                severity="warning",
                object=hook.configuration,
                part=f"lockout:{hook.webhook.name}",
                message=f"The webhook {hook.webhook.name} in {hook.configuration} intercepts the "
                "creation of its own pods. If a drain evicts them all, none can start again.",
                evidence=tuple(
                    f"{each.ref} is behind it, with {count(each.replicas, 'replica')}"
                    for each in behind
                ),
                details={"webhook": hook.webhook.name},
                fix=CODES["webhook-locks-itself-out"].fix,
            )
