"""Why a controller that is not gone has not removed its finalizer."""

import re

from kdoctor.checks.finalizers.waits.gitops_waits import awaited_resources
from kdoctor.checks.finalizers.waits.protections import referrers_of
from kdoctor.checks.finalizers.waits.relatives import awaited_relatives, lost_owner
from kdoctor.facts.controllers.verdict import Verdict
from kdoctor.facts.deletion.cause import Cause, combined
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.objects.remarks import pauses_of, remarks_on, told
from kdoctor.facts.workloads.health import CRASHES, logs_command, trouble_of
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.reported import Remark

_DELIBERATE = re.compile(
    r"(?i)(delet(e|ion)|termination)[ _.-]?protect|protected (from|against)"
    r"|prevent.?(destroy|delet)|DeletionIsBlocked|blocking deletion|will not be deleted until"
)
# Their conditions tell how they run, which says nothing about their deletion.
_RUN_ON = ("pods", "nodes", "jobs.batch", "deployments.apps", "replicasets.apps")
_MOST_REMARKS = 3


def controller_cause(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Cause:
    ref = hold.entry.ref
    if verdict.state == "down":
        return _down(snapshot, hold, verdict)
    logs = [logs_command(snapshot, each) for each in verdict.workloads[:1]]
    look = logs[0] if logs else snapshot.options.kubectl("describe", ref)
    failure, progress = what_it_reports(snapshot, hold.entry, look)
    own_pauses, owners_pauses = _pauses(snapshot, hold.entry)
    chain = referrers_of(snapshot, hold) or awaited_resources(snapshot, hold)
    relatives = awaited_relatives(snapshot, hold.entry, remarks_on(snapshot, ref))
    # Argo CD and Flux report an old failure to sync for as long as they wait.
    first = (chain, failure) if chain and chain.blocked_by else (failure, chain)
    cause = combined(
        own_pauses, *first, owners_pauses, progress, relatives, lost_owner(snapshot, hold.entry)
    )
    where = "Read its controller's logs" if logs else "Find its controller, and read the logs"
    advice = [Advice(where, look)]
    if not cause.says and logs and (controller := verdict.workloads[0]).group == "apps":
        restart = snapshot.options.command(
            "kubectl", "rollout", "restart", controller.argument, namespace=controller.namespace
        )
        advice.append(
            Advice(
                "If they never mention it, the controller missed the deletion, so restart it",
                restart,
            )
        )
    return combined(cause, Cause(advice=tuple(advice)))


def what_it_reports(
    snapshot: Snapshot, entry: Entry, look: str
) -> tuple[Cause | None, Cause | None]:
    """Its failures, and what it says is under way. `look` is the command that shows more."""
    remarks = remarks_on(snapshot, entry.ref)
    if entry.resource.name in _RUN_ON:
        remarks = [each for each in remarks if not each.source.startswith(("condition", "status"))]
    failures = [each for each in remarks if each.failing]
    summary = "Fix what it reports; the deletion then goes on by itself"
    if any(_DELIBERATE.search(told(each)) for each in failures):
        failures.sort(key=lambda each: not _DELIBERATE.search(told(each)))
        summary = (
            "This protection is deliberate. Turn it off only if what it protects should be deleted"
        )
    others = [each for each in remarks if not each.failing]
    return _quoting(failures, Advice(summary, look)), _quoting(others[:1])


def _quoting(remarks: list[Remark], *advice: Advice) -> Cause | None:
    if not remarks:
        return None
    first, *more = map(told, remarks[:_MOST_REMARKS])
    return Cause(says=first, is_fault=remarks[0].failing, evidence=tuple(more), advice=advice)


def _pauses(snapshot: Snapshot, entry: Entry) -> tuple[Cause | None, Cause | None]:
    causes: dict[bool, Cause] = {}
    for pause in pauses_of(snapshot, entry):
        is_own = pause.on == entry.ref
        says = f"{'it' if is_own else f'its owner {pause.on}'} is paused by {pause.mark}"
        causes.setdefault(is_own, Cause(says=says, is_fault=True, advice=(pause.lift,)))
    return causes.get(True), causes.get(False)


def _down(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Cause:
    controller = verdict.workloads[0]
    trouble = trouble_of(snapshot, controller)
    known = hold.known
    warning = (f"once it runs, it {known.cleanup}",) if known and known.destructive else ()
    return Cause(
        says=trouble.says and f"its controller {controller} {trouble.says}",
        evidence=warning,
        blocked_by=(Blocker(controller, CRASHES),),
        advice=(trouble.advice,),
    )
