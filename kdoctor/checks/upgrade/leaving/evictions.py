"""Disruption budgets that refuse to let a pod go."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.upgrade.budgets import BUDGETS, BudgetWithPods, budgets_by_pod, guarded
from kdoctor.checks.upgrade.leaving import refusals
from kdoctor.checks.upgrade.leaving.budget_causes import (
    at_least_replicas,
    autoscaler_of,
    by_bare_pods,
    by_design,
    by_health,
    expected_pods,
    wrong_budget,
)
from kdoctor.checks.upgrade.leaving.tools import table
from kdoctor.checks.upgrade.results import is_clear
from kdoctor.facts.workloads.drained import drained_replicas, draining, evicts, knows_the_pods
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Passed, Result, Severity, Untested
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import count, some
from kdoctor.resources.pods import PODS, Pod

CODES = refusals.CODES | {
    "budget-blocks-drain": Code(
        "The PodDisruptionBudget allows no eviction even when all its pods are healthy, so "
        "draining their nodes never ends. It is a warning if that holds only at an autoscaler's "
        "minimum or while a Job runs, or if an operator may lift the budget once the node is "
        "cordoned. It is info if the budget has no pods.",
        "Correct the budget or the number of replicas, as the finding says.",
    ),
    "budget-unhealthy-workload": Code(
        "The PodDisruptionBudget is sound, but too few of its pods are healthy to allow an "
        "eviction now.",
        "Fix the workload, and leave the budget as it is.",
    ),
    "budget-bypassed": Code(
        "With --disable-eviction, `kubectl drain` deletes more pods than this "
        "PodDisruptionBudget allows.",
        "Leave out --disable-eviction, unless the workload may be down.",
    ),
}
_MOST_CONFIRMED = 20  # budgets whose status allows an eviction


def run(snapshot: Snapshot) -> Iterator[Result]:
    budgets = [each for each in guarded(snapshot) if each.evictable or not draining(snapshot)]
    if not evicts(snapshot):
        yield from all_of([refusals.run(snapshot), *map(_bypassed, budgets)])
        return
    sound = (each for each in budgets if each.counts and each.counts.disruptions_allowed)
    spared = {each.ref for each in list(sound)[_MOST_CONFIRMED:]}  # the status says enough
    judged = (_judged(snapshot, each, each.ref not in spared) for each in budgets)
    results = all_of([refusals.run(snapshot), *judged])
    yield from results
    at_work = [each for each in budgets if each.evictable]
    if at_work and is_clear(results) and snapshot.has(BUDGETS):
        tally = count(len(at_work), "budget")
        which = "this" if draining(snapshot) else "a"
        yield Passed(f"No disruption budget blocks {which} drain ({tally}).")


def _judged(snapshot: Snapshot, each: BudgetWithPods, is_tried: bool) -> Iterator[Result]:
    shared = [pod for pod in each.evictable if len(budgets_by_pod(snapshot)[pod.metadata.uid]) > 1]
    pod = next(iter(shared or each.evictable), None)
    trial = refusals.eviction(snapshot, pod) if pod and (is_tried or shared) else refusals.NOT_TRIED
    if trial.outcome == "accepted":
        yield from _later(snapshot, each)
    elif pod and refusals.is_by_a_gate(trial):
        yield refusals.refused(snapshot, pod, trial)
    elif pod and shared:
        yield from _overlap(snapshot, each, pod, trial)
    elif jobs := _guarded_jobs(each, trial):
        wait = Advice("Let that finish first")
        only = Cause(f"it covers only {some(jobs)}", (wait,), is_fault=True)
        severity: Severity = "error" if draining(snapshot) else "warning"
        yield _about(each, severity, "holds up a drain for as long as its pods run", only)
    elif cause := by_design(snapshot, each):
        all_stay = each.pods and all(pod.stays_in_a_drain for pod in each.pods)
        if all_stay or not expected_pods(snapshot, each):
            yield from _idle(snapshot, each, cause)
        else:
            yield _finding(snapshot, each, cause, trial)
    elif (
        pod and each.counts and (trial.outcome == "refused" or not each.counts.disruptions_allowed)
    ):
        yield _finding(snapshot, each, by_health(snapshot, each), trial)
    elif pod and not each.counts:
        yield Untested(each.ref, "untested", "the budget's status is not known")
    else:
        yield from _later(snapshot, each)


def _guarded_jobs(each: BudgetWithPods, trial: DryRunResult) -> list[str]:
    """People keep a long Job from being interrupted in this way."""
    owners = [pod.metadata.owner_references[:1] for pod in each.pods]
    is_shut = trial.outcome == "refused" or (each.counts and not each.counts.disruptions_allowed)
    if not (each.evictable and is_shut and all(e and e[0].kind == "Job" for e in owners)):
        return []
    return sorted({f"the Job {owner.name}" for e in owners for owner in e})


def _later(snapshot: Snapshot, each: BudgetWithPods) -> Iterator[Finding]:
    """For a budget that allows an eviction now."""
    if cause := by_bare_pods(each):
        yield _about(each, "error", "lets a drain begin, but never end", cause)
    elif not draining(snapshot) and (cause := at_least_replicas(snapshot, each)):
        yield _about(each, "warning", "will block a drain when the load is low", cause)


def _idle(snapshot: Snapshot, each: BudgetWithPods, cause: Cause) -> Iterator[Finding]:
    """An operator may keep such a budget on purpose, for pods that it labels while they work."""
    if knows_the_pods(snapshot) or snapshot.has(PODS):
        says = "allows no eviction, but has no pod that a drain would evict"
        yield _about(each, "info", says, replace(cause, advice=()))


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
        yield _finding(snapshot, each, cause, trial)


def _finding(
    snapshot: Snapshot, each: BudgetWithPods, cause: Cause, trial: DryRunResult
) -> Finding:
    evidence = []
    if trial.outcome == "refused":
        evidence.append(f"a dry run of an eviction gives: {trial.message}")
    if not cause.is_fault:
        return _about(each, "error", "allows no eviction now", cause, *evidence)
    look = snapshot.options.kubectl("describe", each.ref)
    if each.operator and _is_a_guard(snapshot, each):
        evidence.append("its operator may allow the eviction once the node is cordoned")
        summary = f"Leave the budget alone, and find out what {each.operator} is protecting"
        says = f"is managed by {each.operator}, and allows no eviction"
        return _about(
            each, "warning", says, replace(cause, advice=(Advice(summary, look),)), *evidence
        )
    if each.operator:
        evidence.append(f"{each.operator} manages the budget, and would undo a change by hand")
        summary = f"{cause.advice[0].summary}, by way of {each.operator}"
        cause = replace(cause, advice=(Advice(summary, look),))
    return _about(each, "error", "can never allow a drain", cause, *evidence)


def _is_a_guard(snapshot: Snapshot, each: BudgetWithPods) -> bool:
    """Whether its operator moves the work away and then lifts it. Most only install a budget."""
    owners = {owner for pod in each.pods for owner in pod.metadata.owner_references}
    # An older snapshot cannot tell.
    has_peer = not knows_the_pods(snapshot) or any(e.uid in _replicated(snapshot) for e in owners)
    if known := next((e for e in table().guards if e.manager in each.managers), None):
        return has_peer or not known.needs_peer
    is_stateless = any(owner.kind == "ReplicaSet" for owner in owners)
    is_owned = bool(each.budget.metadata.owner_references)
    return is_owned and has_peer and not (is_stateless or autoscaler_of(snapshot, each))


@derived
def _replicated(snapshot: Snapshot) -> set[str | None]:
    """The controllers that have more than one pod."""
    several = (each for each in drained_replicas(snapshot) if len(each.everywhere) > 1)
    return {each.controller.uid for each in several if each.controller}


def _about(
    each: BudgetWithPods, severity: Severity, says: str, cause: Cause, *evidence: str
) -> Finding:
    return Finding(
        code="budget-blocks-drain" if cause.is_fault else "budget-unhealthy-workload",
        severity=severity,
        object=each.ref,
        message=f"{each.ref} {says}: {cause.says}.",
        evidence=evidence,
        details={"cause": cause.says},
        fix=cause.manual_fix(),
    )


def _bypassed(each: BudgetWithPods) -> Iterator[Finding]:
    deleted = sum(pod.ready for pod in each.evictable)
    if each.counts and deleted > (allowed := each.counts.disruptions_allowed):
        yield Finding(
            code="budget-bypassed",
            severity="warning",
            object=each.ref,
            message=f"{each.ref} allows {count(allowed, 'disruption')}, but with "
            f"--disable-eviction the drain deletes {deleted} of its pods.",
            fix=CODES["budget-bypassed"].fix,
        )
