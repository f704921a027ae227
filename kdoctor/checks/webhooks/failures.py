"""What all the dry runs of a run, from any check, show about each webhook."""

from dataclasses import dataclass

from kdoctor.checks.webhooks.probes import is_hollow, probes
from kdoctor.facts.admission.matching import AdmissionWebhook
from kdoctor.facts.admission.refusals import blamed_webhooks, has_answered, is_failed_call
from kdoctor.model.findings import Blocker
from kdoctor.model.queries import DryRun
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, derived


@dataclass(frozen=True)
class FailedCall:
    query: DryRun
    trial: DryRunResult
    candidates: list[AdmissionWebhook]  # several, if the evidence does not tell them apart


def is_proven(snapshot: Snapshot, hook: AdmissionWebhook) -> bool:
    """Whether it answered a probe."""
    return any(has_answered(snapshot, hook, probe) for probe in probes(snapshot, hook))


@derived
def failed_calls(snapshot: Snapshot) -> list[FailedCall]:
    """One for each set of candidates."""
    calls: dict[tuple[Blocker, ...], FailedCall] = {}
    for query in snapshot.dry_runs:
        if not is_failed_call(trial := snapshot.trial(query)):
            continue
        possible = blamed_webhooks(snapshot, query)
        if is_hollow(snapshot, query):
            # A healthy webhook may choke on that, or patch a field that it lacks.
            if trial.has_bad_patch:
                continue
            if possible and all(is_proven(snapshot, hook) for hook in possible):
                continue
        if len(possible) > 1:
            possible = [hook for hook in possible if not is_proven(snapshot, hook)] or possible
        key = tuple(hook.blocker for hook in possible)
        calls.setdefault(key, FailedCall(query, trial, possible))
    return list(calls.values())
