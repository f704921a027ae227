"""Operators that crash, keep restarting, cannot start, or lack a right or a type."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.controllers import operators
from kdoctor.checks.controllers.suspects import lost_inputs, suspects
from kdoctor.facts.workloads.health import CRASHES, Failure, failure_of, why_down
from kdoctor.facts.workloads.logs import live_pods
from kdoctor.facts.workloads.own_pods import is_ready
from kdoctor.facts.workloads.starting import why_not_started
from kdoctor.facts.workloads.unserved import watched_by_role
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.cause import Cause
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Severity, Untested
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import some

CODES = {
    "controller-api-missing": Code(
        "A controller's log or termination message names a kind or an API version, and the server "
        "does not serve it.",
        "Apply the CRDs of the controller's own version. Helm never installs or upgrades those in "
        "a chart's crds/ folder after the first install.",
    ),
    "controller-api-suspected": Code(
        "A controller crashes, its log could not be read, and its role lets it watch types that "
        "the server does not serve. Roles often name optional types, so this is only a hint.",
        "Read the logs of the crashed container. If they name one of those types, apply its CRD.",
    ),
    "controller-forbidden": Code(
        "An operator's log says that the server denied it a request, and RBAC still denies it.",
        "Restore the role or the binding, or grant the rule that the finding gives.",
    ),
    "controller-crashing": Code(
        "A container of an operator crashes, or is ready only between one restart and the next.",
        "Fix what its last words say.",
    ),
    "controller-not-ready": Code(
        "A pod of an operator cannot be created, scheduled or started, or does not become ready. "
        "It is a warning while a replica is ready, as when a running pod's Secret has gone.",
        "Fix what the finding names, such as a missing Secret or an image that cannot be pulled.",
    ),
}
_MOST_WORKLOADS = 60  # whose logs are read


def findings(snapshot: Snapshot) -> list[Finding | Untested]:
    examined = suspects(snapshot)
    found: list[Finding | Untested] = all_of(
        _examine(snapshot, each, with_logs=number < _MOST_WORKLOADS)
        for number, each in enumerate(examined)
    )
    failing = {each.object for each in found}
    for workload, cause in lost_inputs(snapshot):
        if workload.ref not in failing:
            doomed = replace(cause, says=f"runs, but cannot start again: {cause.says}")
            found.append(_finding("controller-not-ready", "warning", workload.ref, doomed))
    rest = examined[_MOST_WORKLOADS:]
    if beyond := [each.ref for each in rest if operators.is_operator(snapshot, each)]:
        found.append(Untested(None, "limit", f"the logs of {some(beyond)}; narrow it with -n."))
    return found


def _examine(snapshot: Snapshot, workload: Workload, with_logs: bool) -> Iterator[Finding]:
    ref = workload.ref
    subject = snapshot.options.inquiry.subject
    is_operator = operators.is_operator(snapshot, workload) or (subject and subject.key == ref.key)
    if not (is_operator or operators.handles_a_finalizer(snapshot, workload)):
        # Whatever crashes for want of a kind is a controller, though no role shows it.
        failure = failure_of(snapshot, ref, False)
        if failure and failure.lack and not failure.lack.is_a_right:
            yield _of_failure(ref, failure)
    elif failure := failure_of(snapshot, ref, with_logs):
        watched = [] if failure.is_explained else watched_by_role(snapshot, workload.identity)
        yield _suspected(ref, failure, watched) if watched else _of_failure(ref, failure)
    elif (start := why_not_started(snapshot, ref)) and _is_overdue(snapshot, ref, start):
        cause = why_down(snapshot, ref) if with_logs else start
        says = cause.says.removeprefix(f"{ref} ")
        severity: Severity = "warning" if workload.ready else "error"
        yield _finding("controller-not-ready", severity, ref, replace(cause, says=says))


def _is_overdue(snapshot: Snapshot, ref: ObjectRef, start: Cause) -> bool:
    """A new pod takes a while to pass its probes, and a certificate's Secret to be issued."""
    pods = [pod for pod in live_pods(snapshot, ref) if not is_ready(pod)]
    ages = [snapshot.age(pod.metadata.creation_timestamp or snapshot.now) for pod in pods]
    return start.is_fault or any(age >= snapshot.options.stuck_after for age in ages)


def _of_failure(ref: ObjectRef, failure: Failure) -> Finding:
    if lack := failure.lack:
        code = "controller-forbidden" if lack.is_a_right else "controller-api-missing"
        return _finding(code, "error", ref, failure.cause, **lack.details)
    severity: Severity = "warning" if failure.shows_as == "restarts" else "error"
    return _finding("controller-crashing", severity, ref, failure.cause)


def _suspected(ref: ObjectRef, failure: Failure, watched: list[str]) -> Finding:
    says = f"{failure.cause.says}, and its role names {some(watched)}, which is not served"
    summary = "See whether its log names one of these types; if so, apply that CRD"
    advice = tuple(Advice(summary, each.command) for each in failure.cause.advice)
    cause = replace(failure.cause, says=says, advice=advice)
    return _finding("controller-api-suspected", "warning", ref, cause, apis=watched)


def _finding(
    code: str, severity: Severity, ref: ObjectRef, cause: Cause, **details: object
) -> Finding:
    is_single = len(cause.advice) == 1
    return Finding(
        code=code,
        severity=severity,
        harm="component",
        object=ref,
        part=CRASHES,
        message=f"{ref} {cause.says}.",
        evidence=cause.evidence,
        details={**details, "cause": cause.says},
        blocked_by=cause.blocked_by,
        advice=() if is_single else cause.advice,
        fix=cause.manual_fix() if is_single else None,
    )
