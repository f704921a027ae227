"""Webhooks and policies that refuse to let a pod go."""

from collections.abc import Callable, Iterator

from kdoctor.checks.upgrade.gates import pod_gates
from kdoctor.checks.upgrade.sampling import THE_REST, unlike_first
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.facts.admission.refusals import is_failed_call
from kdoctor.facts.workloads.drained import draining, evicts, leaving_replicas
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result, Untested
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, all_of, derived, for_each
from kdoctor.model.words import count, quoted
from kdoctor.resources.pods import Pod

CODES = {
    "eviction-refused": Code(
        "A webhook or a policy refuses to let this pod go: it refuses the eviction, or the "
        "deletion with which the kubelet ends it. Some operators refuse an eviction, and then move "
        "the pod themselves.",
        "Find out from whoever runs the webhook or the policy how its pods are to be drained.",
    ),
}
NOT_TRIED = DryRunResult("untested")
_MOST_TRIED = 100
# Its first patch releases mark a pod as about to be evicted even in a dry run.
_MARKS_PODS = 26


def run(snapshot: Snapshot) -> list[Result]:
    asked = []
    if evicts(snapshot) and pod_gates(snapshot, "CREATE", "eviction"):
        asked.append(_asked(snapshot, eviction, "go"))
    if pod_gates(snapshot, "DELETE"):  # which the kubelet sends too, once the pod has stopped
        asked.append(_asked(snapshot, _deletion, "be deleted"))
    return all_of(asked)


def eviction(snapshot: Snapshot, pod: Pod) -> DryRunResult:
    minor = minor_of(snapshot.cluster.version) or 0
    if minor == _MARKS_PODS:
        return NOT_TRIED
    body = {
        "apiVersion": "policy/v1" if minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.metadata.namespace},
        "deleteOptions": {"dryRun": ["All"]},  # as well as in the query, which a gateway may lose
    }
    return snapshot.trial(DryRun(Write("create", pod.object, body, "eviction")))


def _deletion(snapshot: Snapshot, pod: Pod) -> DryRunResult:
    return snapshot.trial(DryRun(Write("delete", pod.object, {})))


def is_by_a_gate(trial: DryRunResult) -> bool:
    return trial.outcome == "refused" and trial.refusal.by != "server"


@derived
def _candidates(snapshot: Snapshot) -> list[tuple[ObjectRef, Pod]]:
    """A pod of each workload, and then the others of those that may have a leader to guard."""
    workloads = unlike_first(snapshot, leaving_replicas(snapshot))
    stateful = (e for e in workloads if e.is_of_an_operator or e.is_a("apps", "StatefulSet"))
    others = ((each.ref, pod) for each in stateful for pod in each.pods[1:])
    return [*((each.ref, each.pod) for each in workloads), *others]


def _asked(
    snapshot: Snapshot, request: Callable[[Snapshot, Pod], DryRunResult], to_go: str
) -> Iterator[Result]:
    """The first is tried alone, so that a webhook that hangs gets one request and not a hundred."""
    if not (pods := _candidates(snapshot)):
        return
    first = request(snapshot, pods[0][1])
    goes_on = first.outcome in ("accepted", "refused") and not is_failed_call(first)
    tried = pods[: _MOST_TRIED if goes_on else 1]
    trials = for_each(lambda pair: request(snapshot, pair[1]), tried)
    stopped, unanswered = set(), {workload for workload, _ in pods[len(tried) :]}
    for (workload, pod), trial in zip(tried, trials, strict=True):
        if is_by_a_gate(trial) and workload not in stopped:
            stopped.add(workload)
            is_the_kubelets = request is _deletion and evicts(snapshot)
            yield (_not_removed if is_the_kubelets else refused)(snapshot, pod, trial)
        elif trial.outcome not in ("accepted", "refused"):
            unanswered.add(workload)
    if rest := len(unanswered - stopped):
        why = f" ({THE_REST})" if len(tried) == _MOST_TRIED else ""
        says = f"whether webhooks and policies let the pods of {count(rest, 'workload')} {to_go}"
        reason = "forbidden" if first.outcome == "forbidden" else "untested"
        yield Untested(None, reason, f"{says}{why}.")


def refused(snapshot: Snapshot, pod: Pod, trial: DryRunResult) -> Finding:
    """kubectl tries again after a 429, with which an operator asks for time, and else stops."""
    is_stateless = all(each.kind == "ReplicaSet" for each in pod.metadata.owner_references)
    is_patient = trial.status == 429 or not (is_stateless or draining(snapshot))
    is_final = trial.refusal.by != "webhook" or not is_patient
    return _finding(snapshot, pod, trial, "cannot be evicted", is_final)


def _not_removed(snapshot: Snapshot, pod: Pod, trial: DryRunResult) -> Finding:
    """The dry run was made as the user, and a rule may let the kubelet through."""
    is_final = trial.refusal.by == "failed-call"
    says = f"{'would' if is_final else 'may'} stay Terminating, since its deletion is refused"
    return _finding(snapshot, pod, trial, says, is_final)


def _finding(
    snapshot: Snapshot, pod: Pod, trial: DryRunResult, says: str, is_final: bool
) -> Finding:
    hooks = admission_webhooks(snapshot) if trial.refusal.by == "failed-call" else ()
    return Finding(
        code="eviction-refused",
        severity="error" if is_final else "warning",
        object=pod.object,
        message=f"{pod.object} {says}: {quoted(trial.message)}.",
        details={"cause": trial.refusal.name},
        blocked_by=tuple(e.blocker for e in hooks if e.webhook.name == trial.refusal.name),
        fix=CODES["eviction-refused"].fix,
    )
