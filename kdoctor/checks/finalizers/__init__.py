"""Objects of any type that a finalizer holds, and live ones that it will hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from kdoctor.checks import controllers, dependents, pods, webhooks
from kdoctor.checks.finalizers.stripping import namespace_not_empty, strip_fix
from kdoctor.checks.finalizers.waits.controller_causes import controller_cause
from kdoctor.checks.finalizers.waits.controller_logs import identified_by_log
from kdoctor.checks.finalizers.waits.kubernetes_finalizers import kubernetes_cause
from kdoctor.facts.admission.denials import Denial, denial_findings, denial_of
from kdoctor.facts.admission.refusals import refuser
from kdoctor.facts.controllers.verdict import Verdict, need_verdict_inputs, verdict_on
from kdoctor.facts.deletion.holds import (
    Hold,
    holds,
    removal_trials,
    removal_webhooks,
    verdicts_by_kind,
)
from kdoctor.facts.objects.catalogue import is_among, is_kubernetes_own
from kdoctor.facts.objects.deletion_state import DELETION_INPUTS, Deletion
from kdoctor.model.cause import Cause
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Advice, Finding, Severity, Untested
from kdoctor.model.queries import SWEEP
from kdoctor.model.refusal import classify
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count
from kdoctor.resources.namespaces import namespaces_by_name
from kdoctor.resources.subject import subject_entry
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
        "The object is being deleted, and its controller is running but has not removed the "
        "finalizer yet.",
        "Fix what the finding quotes. If it quotes nothing, read the controller's logs. Drains "
        "and databases take time.",
    ),
    "finalizer-controller-unknown": Code(
        "The object is being deleted. No controller was found, but one may run elsewhere.",
        "Find out whether the controller runs, for example in your provider's control plane.",
    ),
    "finalizer-abandoned": Code(
        "A live object has a finalizer whose controller is gone. Deleting it, its namespace or "
        "its CRD will hang.",
        "Reinstall the controller, or remove the finalizer.",
    ),
    "finalizer-kubernetes": Code(
        "A finalizer of Kubernetes itself waits for something, such as a pod that uses a volume.",
        "Fix what it waits for. Remove the finalizer only if kdoctor finds that it guards nothing.",
    ),
    "update-refused": Code(
        "A webhook, an admission policy or the object's schema refuses the update that would "
        "remove a finalizer, or a mutating webhook makes that update invalid.",
        "Do what the refusal asks for, or exempt just these objects until they are gone.",
    ),
}
_CONTROLLER = {
    "gone": "whose controller is gone",
    "down": "whose controller is down",
    "running": "whose controller is running",
    "unknown": "whose controller was not found and may run elsewhere",
}
_TIME_TO_EMPTY = timedelta(seconds=75)  # the namespace controller backs off for up to a minute


def run(snapshot: Snapshot) -> Iterator[Finding]:
    finalizers = (name for entry in snapshot.entries for name in entry.metadata.finalizers)
    if not all(map(is_kubernetes_own, finalizers)):
        need_verdict_inputs(snapshot)  # beside the trials
    snapshot.need(*removal_trials(snapshot).values())
    verdicts_by_kind(snapshot)  # what these few read is what all the others need
    examined = for_each(lambda hold: _examine(snapshot, hold), holds(snapshot))
    yield from (finding for finding, _ in examined if finding)
    yield from denial_findings(snapshot, "update-refused", [each for _, each in examined if each])


def _examine(snapshot: Snapshot, hold: Hold) -> tuple[Finding | None, Denial | None]:
    if not hold.deletion:
        return None if hold.by_kubernetes else _live(snapshot, hold), None
    describe = _waiting if hold.by_kubernetes else _held
    return _obstructed(snapshot, hold, *describe(snapshot, hold, hold.deletion))


def _about(
    hold: Hold, code: str, severity: Severity, says: str, verdict: Verdict, cause: Cause
) -> Finding:
    details = {"finalizer": hold.finalizer, "controller": verdict.state}
    return Finding(
        code=code,
        severity=severity,
        object=hold.entry.ref,
        part=hold.part,
        message=f"{hold.entry.ref} {says}.",
        evidence=(*cause.evidence, *verdict.evidence),
        details=details | cause.details,
        blocked_by=cause.blocked_by,
        settles_by=verdict.settles_by,
    )


def _is_worth_a_closer_look(snapshot: Snapshot, deletion: Deletion) -> bool:
    asked = snapshot.options.inquiry.subject is not None
    return (deletion.overdue or asked) and not (deletion.supposed or deletion.along_with)


def _held(snapshot: Snapshot, hold: Hold, deletion: Deletion) -> tuple[Finding, Cause]:
    verdict = verdict_on(snapshot, hold.entry, hold.finalizer)
    if verdict.state == "gone" or _is_worth_a_closer_look(snapshot, deletion):
        verdict = identified_by_log(snapshot, hold, verdict)
    hopeless = verdict.state == "gone" or (deletion.supposed and verdict.state == "down")
    stuck = deletion.overdue or hopeless
    cause = Cause()
    if verdict.state != "gone" and (stuck or _is_worth_a_closer_look(snapshot, deletion)):
        cause = controller_cause(snapshot, hold, verdict)
    severity: Severity = "warning" if verdict.state == "running" and not cause.is_fault else "error"
    holder = f"{hold.finalizer}, {_CONTROLLER[verdict.state]}"
    held_by = [f"it is held by {holder}"] if cause.says else []
    says = f"{deletion.state}: {cause.says}" if cause.says else deletion.held(holder)
    code = f"finalizer-controller-{verdict.state}"
    finding = _about(hold, code, severity if stuck else "info", says, verdict, cause)
    return replace(
        finding,
        harm="component" if verdict.state == "down" else "objects",
        evidence=(*held_by, *finding.evidence),
        advice=cause.advice if stuck or cause.is_fault else (),
        fix=strip_fix(snapshot, hold, verdict) if stuck and not deletion.supposed else None,
        settles_by=verdict.settles_by or (_emptied_by(snapshot, hold) if stuck else None),
    ), cause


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
    if verdict.state == "gone":
        verdict = identified_by_log(snapshot, hold, verdict)
    has = f"has the finalizer {hold.finalizer}, {_CONTROLLER[verdict.state]}"
    if verdict.state == "gone":
        says = f"{has}; deleting it will hang"
        finding = _about(hold, "finalizer-abandoned", "warning", says, verdict, Cause())
        return replace(finding, fix=strip_fix(snapshot, hold, verdict))
    code, inquiry = f"finalizer-controller-{verdict.state}", snapshot.options.inquiry
    if is_among(snapshot, inquiry.clearing, hold.entry.resource, hold.finalizer):
        # `fix` was told to remove it, and must say why it does not. There is no step to force: a
        # command that an earlier run printed would then reach objects which that run never showed.
        finding = _about(hold, code, "warning", has, verdict, Cause())
        if verdict.state != "unknown" or hold.finalizer in snapshot.options.controller_removed:
            return finding
        say_so = f"If you have uninstalled its controller, add --uninstalled {hold.finalizer}"
        return replace(finding, advice=(Advice(say_so),))
    if verdict.settles_by and inquiry.include_live:
        # Straight after an uninstall, this makes `fix` wait for the controller's last traces.
        return _about(hold, code, "info", has, verdict, Cause())
    return None


def _waiting(snapshot: Snapshot, hold: Hold, deletion: Deletion) -> tuple[Finding, Cause]:
    cause = kubernetes_cause(snapshot, hold, _is_worth_a_closer_look(snapshot, deletion))
    if not (deletion.overdue or cause.is_fault or cause.blocked_by):
        cause = Cause()  # too early to wonder why nothing holds it
    verdict = Verdict("unknown", ("Kubernetes owns this finalizer, and kdoctor never removes it",))
    would_wait = deletion.supposed and not deletion.along_with and bool(cause.says)
    stuck = deletion.overdue or would_wait
    says = deletion.held(hold.finalizer) + (cause.says and f": {cause.says}")
    severity: Severity = "error" if stuck else "info"
    finding = _about(hold, "finalizer-kubernetes", severity, says, verdict, cause)
    fix = cause.manual_fix() if stuck else None
    return replace(finding, symptom=not cause.is_fault, fix=fix), cause


def _obstructed(
    snapshot: Snapshot, hold: Hold, finding: Finding, cause: Cause
) -> tuple[Finding, Denial | None]:
    """Add what would refuse the finalizer's removal, whoever asks for it."""
    obstacles, denial = removal_webhooks(snapshot, hold), None
    query = removal_trials(snapshot).get(hold.removal)
    evidence = finding.evidence
    if query and (trial := snapshot.trial(query)).outcome == "refused":
        who = refuser(snapshot, query, hold.entry.resource)
        if who.dead and who.blocker:
            obstacles += (who.blocker,)
        elif finding.severity != "info" and _has_done_its_work(finding, cause):
            denial = denial_of(snapshot, query, hold.entry, "UPDATE")
            obstacles += (denial.blocker,)
        evidence += () if denial else (f"a dry run of the removal gives: {trial.message}",)
    elif query and trial.outcome == "forbidden" and snapshot.options.inquiry.try_repairs:
        evidence += (f"a dry run of the removal gives: {trial.message}",)
    fix = finding.fix
    if fix and fix.operation:
        fix = replace(fix, needs=obstacles, bypasses_causes=True)
    blocked_by = (*finding.blocked_by, *obstacles)
    return replace(finding, blocked_by=blocked_by, evidence=evidence, fix=fix), denial


def _has_done_its_work(finding: Finding, cause: Cause) -> bool:
    """A guard may let the controller itself through, so it is blamed only if nothing else is."""
    reported = classify(cause.says.replace("\\", ""))  # a controller may have escaped the quotes
    if finding.code == "finalizer-controller-gone" or reported.by in ("webhook", "policy"):
        return True
    waits_for_others = any(each.part is None for each in cause.blocked_by)
    return not (cause.is_fault or waits_for_others)


def _ruled_out(snapshot: Snapshot, said: Sequence[Finding | Untested]) -> Iterator[str]:
    verdicts = {each.details["controller"] for each in said if isinstance(each, Finding)}
    if subject_entry(snapshot) and verdicts <= {"running"}:
        yield "finalizers whose controller is missing" if verdicts else "finalizers"


CHECK = Check(
    name="finalizers",
    summary="Objects of any type that a finalizer holds, and live objects whose finalizer's "
    "controller is gone.",
    codes=CODES,
    inputs=(SWEEP, *DELETION_INPUTS, *ADMISSION_INPUTS),
    run=run,
    # A GitOps parent may wait for a CRD or a namespace, whose checks import this one.
    upstream=(
        *(m.CHECK.name for m in (webhooks, pods, dependents, controllers)),
        "crds",
        "namespaces",
    ),
    shown_by_why=CODES,
    examined=lambda snapshot: count(len(holds(snapshot)), "finalizer"),
    rules_out=_ruled_out,
    particular_codes=("update-refused",),
)
