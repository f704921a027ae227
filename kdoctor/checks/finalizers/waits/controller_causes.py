"""Why a controller that is not gone has not removed its finalizer."""

import re
from collections.abc import Sequence

from kdoctor.checks.finalizers.waits.controller_logs import what_they_log
from kdoctor.checks.finalizers.waits.protections import referrers_of
from kdoctor.facts.controllers.verdict import Verdict
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.installations import parent_at
from kdoctor.facts.objects.remarks import pauses_of, remarks_on, told
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.health import CRASHES, why_down
from kdoctor.facts.workloads.not_found import with_what_is_gone
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.cause import Cause, combined, logs_command, waiting_for
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Sweep
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.resources.reported import Remark
from kdoctor.resources.sweep import by_owner, by_uid, existing, swept_types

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
    about_it, in_general = what_they_log(snapshot, hold, verdict.workloads)
    own_pause, owners_pause = pauses_of(snapshot, hold.entry)
    chain = referrers_of(snapshot, hold) or awaited_resources(snapshot, hold)
    relatives = awaited_relatives(snapshot, hold.entry, remarks_on(snapshot, ref))
    # GitOps tools report an old failure to sync for as long as they wait.
    if failure and _DELIBERATE.search(failure.says):
        words = [failure, about_it, in_general]
    elif _is_written_since_deletion(hold.entry):
        words = [about_it, failure, in_general]
    else:
        words = [about_it, in_general, failure]
    first = (chain, *words) if chain and chain.blocked_by else (*words, chain)
    cause = combined(
        own_pause, *first, owners_pause, progress, relatives, lost_owner(snapshot, hold.entry)
    )
    only = "fix", "finalizers", "--force", "--finalizer", hold.finalizer, "--only", ref.argument
    strip = snapshot.options.command("kdoctor", *only, namespace=ref.namespace)
    cause = with_what_is_gone(snapshot, cause, ref, strip)
    if verdict.state == "unknown" and not cause.says:
        cause = combined(_stopped_writer(snapshot, hold), cause)
    where = "Read its controller's logs" if logs else "Find its controller, and read the logs"
    advice = [Advice(where, look)]
    if not cause.says and logs and (controller := verdict.workloads[0]).group == "apps":
        summary = "If they never mention it, the controller missed the deletion, so restart it"
        advice.append(Advice(summary, snapshot.options.kubectl("rollout restart", controller)))
    return combined(cause, Cause(advice=tuple(advice)))


def _stopped_writer(snapshot: Snapshot, hold: Hold) -> Cause | None:
    """A framework's finalizer names no product, so only rights can point at its controller."""
    resource, home = hold.entry.resource, hold.entry.metadata.namespace
    stopped = [
        workload.ref
        for workload in pod_sets(snapshot)
        if not (workload.ready or workload.batch or workload.is_kdoctor)
        if any(
            each.writes and each.allows(resource, "") and resource.plural in each.rule.resources
            for each in grants.own_rights(snapshot, workload.identity)
            if each.namespace in (None, home)
        )
    ]
    if len(stopped) != 1:
        return None
    down = why_down(snapshot, stopped[0])
    return Cause(
        f"its controller may be {stopped[0]}, which may update {resource.name} and does not run",
        down.advice,
        evidence=(*filter(None, [down.says]), *down.evidence),
    )


def what_it_reports(
    snapshot: Snapshot, entry: Entry, look: str
) -> tuple[Cause | None, Cause | None]:
    """Its failures, and what it says is under way. `look` is the command that shows more."""
    remarks = remarks_on(snapshot, entry.ref)
    if entry.resource.name in _RUN_ON:
        remarks = [each for each in remarks if not each.source.startswith(("condition", "status"))]
    old = [each for each in remarks if _is_from_before_deletion(entry, each)]
    remarks = [each for each in remarks if each not in old]
    failures = [each for each in remarks if each.failing]
    summary = "Fix what it reports; the deletion then goes on by itself"
    if any(_DELIBERATE.search(told(each)) for each in failures):
        failures.sort(key=lambda each: not _DELIBERATE.search(told(each)))
        summary = (
            "This protection is deliberate. Turn it off only if what it protects should be deleted"
        )
    others = [each for each in remarks if not each.failing]
    history = Cause(evidence=tuple(f"from before the deletion, {told(each)}" for each in old[:1]))
    return _quoting(failures, Advice(summary, look)), combined(_quoting(others[:1]), history)


def _is_written_since_deletion(entry: Entry) -> bool:
    deleted = entry.metadata.deletion_timestamp
    writes = (each.time for each in entry.metadata.managed_fields if each.time)
    return not deleted or any(each > deleted for each in writes)


def _is_from_before_deletion(entry: Entry, remark: Remark) -> bool:
    """A condition keeps its time when only its message changes, so the object's writes count."""
    deleted = entry.metadata.deletion_timestamp
    is_old = deleted and remark.since and remark.since < deleted
    is_about_it = _DELIBERATE.search(told(remark))
    return bool(is_old and not is_about_it and not _is_written_since_deletion(entry))


def _quoting(remarks: list[Remark], *advice: Advice) -> Cause | None:
    if not remarks:
        return None
    first, *more = map(told, remarks[:_MOST_REMARKS])
    return Cause(says=first, is_fault=remarks[0].failing, evidence=tuple(more), advice=advice)


def _down(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Cause:
    controller = verdict.workloads[0]
    down = why_down(snapshot, controller)
    known = hold.known
    warning = (f"once it runs, it {known.cleanup}",) if known and known.destructive else ()
    return Cause(
        says=down.says and f"its controller {down.says}",
        evidence=(*warning, *down.evidence),
        blocked_by=(Blocker(controller, CRASHES),),
        advice=down.advice,
    )


_WAITS = re.compile(r"(?i)wait|until|depend|still|in use|block")


def awaited_relatives(snapshot: Snapshot, entry: Entry, remarks: Sequence[Remark]) -> Cause | None:
    """Those that it says that it waits for, and its own dependents that are being deleted."""
    texts = (f"{each.source} {each.text}" for each in remarks)
    named = [
        other for text in texts if _WAITS.search(text) for other in _named(snapshot, entry, text)
    ]
    going = [
        each
        for each in by_owner(snapshot).get(entry.metadata.uid, ())
        if each.metadata.deletion_timestamp
    ]
    if not (named or going):
        return None
    return Cause(
        says=f"its dependent {some(each.ref for each in going)} has not gone yet" if going else "",
        blocked_by=tuple(Blocker(each.ref) for each in (*named, *going)),
    )


def lost_owner(snapshot: Snapshot, entry: Entry) -> Cause | None:
    """A controller usually comes to a pod by way of the custom resource that owns it."""
    for owner in entry.metadata.owner_references if entry.resource.built_in else ():
        kind = snapshot.discovery.of_kind(owner.group, owner.kind)
        was_read = kind and kind.custom and kind in swept_types(snapshot)
        if was_read and owner.uid not in by_uid(snapshot):
            gone = f"its owner {owner.kind} {owner.name} is gone"
            return Cause(says=f"{gone}, so its controller may no longer look at it")
    return None


def _named(snapshot: Snapshot, entry: Entry, text: str) -> list[Entry]:
    """A name alone may be any word, so the text must have the kind too."""
    words = dict.fromkeys(re.findall(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?", text))
    return [
        other
        for word in words
        for other in _by_name(snapshot).get(word, ())
        if other.resource.kind.lower() in text.lower() and other.ref != entry.ref
        if None in (entry.metadata.namespace, other.metadata.namespace)
        or other.metadata.namespace == entry.metadata.namespace
        if not other.ref.is_namespace
    ]


@derived
def _by_name(snapshot: Snapshot) -> dict[str, list[Entry]]:
    return grouped(snapshot.entries, lambda each: each.metadata.name)


def awaited_resources(snapshot: Snapshot, hold: Hold) -> Cause | None:
    if not (parent := parent_at(snapshot, hold.entry)):
        return None
    if not parent.is_local(snapshot):
        return Cause(says="its resources are in another cluster, so run kdoctor there")
    snapshot.need(Sweep(whole_cluster=True))
    left = existing(snapshot, parent.members(snapshot) - {hold.entry.ref.key})
    going = [each.ref for each in left if each.metadata.deletion_timestamp]
    if going and parent.waits_for_members:
        return waiting_for(snapshot, going, f"it waits for {some(going)} to go")
    unconfirmed, confirmation = parent.unconfirmed(snapshot)
    if unconfirmed:
        summary = "This protection is deliberate. Confirm only if they should be deleted"
        return Cause(
            says=f"it waits for someone to confirm the deletion of {some(unconfirmed)}",
            is_fault=True,
            advice=(Advice(summary, confirmation),),
        )
    if going:
        return Cause(evidence=(f"it does not wait for {some(going)}, which it has deleted",))
    still = f"{some(each.ref for each in left)} has not been deleted" if left else "none was found"
    return Cause(evidence=(f"of its resources, {still}",))
