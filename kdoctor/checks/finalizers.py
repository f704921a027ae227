"""Objects of any type that a finalizer holds, and live ones that it will hold."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from kdoctor.analysis.admission.refusals import refuser
from kdoctor.analysis.controllers.verdict import Verdict, verdict_on
from kdoctor.analysis.deletion.holds import (
    Hold,
    holds,
    removal_trial,
    removal_trials,
    removal_webhooks,
)
from kdoctor.analysis.deletion.kubernetes_finalizers import waiting_for
from kdoctor.analysis.deletion.state import DELETION_INPUTS, Deletion
from kdoctor.analysis.deletion.stripping import namespace_not_empty, strip_fix
from kdoctor.checks import pods, webhooks
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix, Severity
from kdoctor.model.queries import SWEEP, DryRun, Sweep
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count, some
from kdoctor.resources.namespaces import namespaces_by_name
from kdoctor.resources.sweep import content_of
from kdoctor.resources.webhooks import ADMISSION_INPUTS

CODES = {
    "finalizer-controller-gone": Code(
        "The object is being deleted, and nothing is left that would remove this finalizer.",
        "Reinstall the controller so that it cleans up, or remove just this finalizer and do its "
        "cleanup yourself.",
    ),
    "finalizer-controller-down": Code(
        "The object is being deleted, and the finalizer's controller has no ready replica.",
        "Start the controller.",
    ),
    "finalizer-controller-running": Code(
        "The object is being deleted, and its controller is running but has not let go yet.",
        "Read the controller's logs and the object's events. Drains and databases take time.",
    ),
    "finalizer-controller-unknown": Code(
        "The object is being deleted. No controller is in sight, but one may run elsewhere.",
        "Find out whether the controller runs, for example in your provider's control plane.",
    ),
    "finalizer-abandoned": Code(
        "A live object has a finalizer whose controller is gone. Deleting it, its namespace or "
        "its CRD will hang.",
        "Reinstall the controller, or remove the finalizer.",
    ),
    "finalizer-kubernetes": Code(
        "A finalizer of Kubernetes itself waits for something, such as a pod that uses a volume.",
        "Cure what it waits for. Never strip it.",
    ),
    "update-refused": Code(
        "A webhook, an admission policy or the object's schema refuses the update that would "
        "remove a finalizer.",
        "Satisfy or relax whatever refuses it. The evidence quotes its answer.",
    ),
}
_CONTROLLER = {
    "gone": "whose controller is gone",
    "down": "whose controller is down",
    "running": "whose controller is running",
    "unknown": "whose controller is not in sight",
}
_TIME_TO_EMPTY = timedelta(seconds=75)  # the namespace controller backs off for up to a minute


def run(snapshot: Snapshot) -> Iterator[Finding]:
    going = (hold.entry.ref for hold in holds(snapshot) if hold.deletion)
    if any(ref.is_namespace and ref.name == snapshot.options.namespace for ref in going):
        snapshot.need(Sweep(whole_cluster=True))  # a namespace can own objects anywhere
    snapshot.need(*removal_trials(snapshot).values())
    refusals: dict[Blocker, Finding] = {}

    def examine(hold: Hold) -> Finding | None:
        if not hold.deletion:
            return None if hold.by_kubernetes else _live(snapshot, hold)
        describe = _waiting if hold.by_kubernetes else _held
        return _obstructed(snapshot, hold, describe(snapshot, hold, hold.deletion), refusals)

    yield from filter(None, for_each(examine, holds(snapshot)))
    yield from refusals.values()


def _about(hold: Hold, code: str, severity: Severity, says: str, verdict: Verdict) -> Finding:
    return Finding(
        code=code,
        severity=severity,
        object=hold.entry.ref,
        part=hold.part,
        message=f"{hold.entry.ref} {says}.",
        evidence=verdict.evidence,
        details={"finalizer": hold.finalizer, "controller": verdict.state},
        settles_by=verdict.settles_by,
    )


def _held(snapshot: Snapshot, hold: Hold, deletion: Deletion) -> Finding:
    verdict = verdict_on(snapshot, hold.entry, hold.finalizer)
    hopeless = verdict.state == "gone" or (deletion.supposed and verdict.state == "down")
    stuck = deletion.overdue or hopeless
    severity: Severity = "warning" if verdict.state == "running" else "error"
    says = deletion.held(f"{hold.finalizer}, {_CONTROLLER[verdict.state]}")
    code = f"finalizer-controller-{verdict.state}"
    return replace(
        _about(hold, code, severity if stuck else "info", says, verdict),
        fix=strip_fix(snapshot, hold, verdict) if stuck and not deletion.supposed else None,
        settles_by=verdict.settles_by or (_emptied_by(snapshot, hold) if stuck else None),
    )


def _emptied_by(snapshot: Snapshot, hold: Hold) -> datetime | None:
    """When a namespace that nothing else holds will be ready to lose its own finalizer."""
    if not namespace_not_empty(snapshot, hold) or snapshot.discovery.failed:
        return None
    name = hold.entry.metadata.name
    namespace = namespaces_by_name(snapshot).get(name)
    if not namespace or namespace.emptied:
        return None
    held = any(each.metadata.finalizers for each in content_of(snapshot, name))
    return None if held else snapshot.now + _TIME_TO_EMPTY


def _live(snapshot: Snapshot, hold: Hold) -> Finding | None:
    verdict = verdict_on(snapshot, hold.entry, hold.finalizer)
    has = f"has the finalizer {hold.finalizer}, {_CONTROLLER[verdict.state]}"
    if verdict.state == "gone":
        says = f"{has}; deleting it will hang"
        finding = _about(hold, "finalizer-abandoned", "warning", says, verdict)
        return replace(finding, fix=strip_fix(snapshot, hold, verdict))
    if verdict.settles_by and snapshot.options.inquiry.include_live:
        # Straight after an uninstall, this makes `fix` wait for the controller's last traces.
        return _about(hold, f"finalizer-controller-{verdict.state}", "info", has, verdict)
    return None


def _waiting(snapshot: Snapshot, hold: Hold, deletion: Deletion) -> Finding:
    wait = waiting_for(snapshot, hold)
    why = f": {some(wait.objects)} {wait.relation}" if wait.objects else ""
    verdict = Verdict("unknown", ("Kubernetes owns this finalizer, and kdoctor never removes it",))
    stuck = deletion.overdue or (
        deletion.supposed and not deletion.along_with and bool(wait.objects)
    )
    says = deletion.held(hold.finalizer) + why
    return replace(
        _about(hold, "finalizer-kubernetes", "error" if stuck else "info", says, verdict),
        symptom=True,
        blocked_by=tuple(map(Blocker, wait.objects)),
        fix=Fix(safety="manual", summary=wait.cure) if stuck else None,
    )


def _obstructed(
    snapshot: Snapshot, hold: Hold, finding: Finding, refusals: dict[Blocker, Finding]
) -> Finding:
    """Add what would refuse the finalizer's removal. One finding stands for each refuser."""
    blockers = [*finding.blocked_by, *removal_webhooks(snapshot, hold)]
    trial = removal_trial(snapshot, hold)
    if not trial or trial.outcome not in ("refused", "forbidden"):
        return replace(finding, blocked_by=tuple(blockers))
    quote = f"a dry run of the removal gives: {trial.message}"
    who = refuser(snapshot, DryRun(hold.removal), hold.entry.resource)
    if trial.outcome == "refused" and who.dead and who.blocker:
        blockers.append(who.blocker)
    # A guard may well let the controller itself through, so it is blamed only once that has failed.
    elif trial.outcome == "refused" and finding.severity != "info" and not hold.by_kubernetes:
        culprit = who.blocker or Blocker(hold.entry.ref)
        blockers.append(Blocker(culprit.object, f"refusal:{culprit.part or ''}"))
        refusal = Finding(
            code="update-refused",
            severity="error",
            object=culprit.object,
            part=blockers[-1].part,
            message=f"The removal of a finalizer from {hold.entry.ref} is refused by {who.name}.",
            evidence=(trial.message,),
        )
        refusals.setdefault(blockers[-1], refusal)
        return replace(finding, blocked_by=tuple(blockers))
    return replace(finding, blocked_by=tuple(blockers), evidence=(*finding.evidence, quote))


CHECK = Check(
    name="finalizers",
    summary="Objects of any type that a finalizer holds, and live objects whose finalizer's "
    "controller is gone.",
    codes=CODES,
    inputs=(SWEEP, *DELETION_INPUTS, *ADMISSION_INPUTS),
    run=run,
    upstream=(webhooks.CHECK.name, pods.CHECK.name),
    shown_by_why=CODES,
    examined=lambda snapshot: count(len(holds(snapshot)), "finalizer"),
)
