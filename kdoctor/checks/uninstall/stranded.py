"""What a removal leaves without the controller or the backend that it needs."""

from collections.abc import Iterator

from kdoctor.checks.uninstall.registrations import going_workloads, unserved
from kdoctor.facts.controllers.identity import identity_of
from kdoctor.facts.controllers.verdict import Verdict, verdict_on
from kdoctor.facts.deletion.cleanups import cleanup_of, is_destructive
from kdoctor.facts.deletion.holds import Hold, holds
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.refs import ObjectRef, crd_ref
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import POD_SETS

STRANDS = "uninstall-strands-object"
LEAVES = "uninstall-leaves-registration"


@derived
def _verdicts(snapshot: Snapshot) -> list[tuple[Hold, Verdict]]:
    held = [hold for hold in holds(snapshot) if not hold.by_kubernetes]
    return for_each(lambda hold: (hold, verdict_on(snapshot, hold.entry, hold.finalizer)), held)


def abandoned(snapshot: Snapshot, removal: Removal) -> list[Hold]:
    """The finalizers that are stranded, but for those of which a likely controller stays."""
    return [
        hold
        for hold, verdict in _verdicts(snapshot)
        if (severity := _danger(snapshot, removal, hold, verdict))
        if severity == "error" or not verdict.workloads
    ]


def stranded(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    for hold, verdict in _verdicts(snapshot):
        if severity := _danger(snapshot, removal, hold, verdict):
            ref = hold.entry.ref
            fate = "hang in deletion" if removal.takes(ref) else "be stranded"
            going = [workload for workload in verdict.workloads if removal.takes(workload)]
            evidence = list(verdict.evidence)
            if going:
                evidence.append(f"{some(going)} would go")
            elif disarmed := [
                w for w in verdict.workloads if _loses_rights(snapshot, removal, hold, w)
            ]:
                evidence.append(f"{some(disarmed)} would lose the right to update it")
            elif severity == "warning":
                evidence.append(_suspicion(snapshot, removal, hold, verdict))
            if is_destructive(hold) and verdict.state != "gone":
                evidence.insert(0, f"if it is deleted first, {cleanup_of(hold)}")
            yield Finding(
                code=STRANDS,
                severity=severity,
                object=ref,
                part=hold.part,
                message=f"{ref} {'would' if severity == 'error' else 'may'} {fate}, with nothing "
                f"left to remove its finalizer {hold.finalizer}.",
                evidence=tuple(evidence),
                details={"finalizer": hold.finalizer, "controller": verdict.state},
            )


def _loses_rights(snapshot: Snapshot, removal: Removal, hold: Hold, workload: ObjectRef) -> bool:
    accounts = (each.account for each in pod_sets(snapshot) if each.ref == workload)
    needed = [
        grant
        for account in accounts
        for grant in grants.of_account(snapshot, workload.namespace, account)
        if grant.allows(hold.entry.resource) and grant.namespace in (None, hold.entry.ref.namespace)
    ]
    return bool(needed) and all(any(key in removal.doomed for key in g.sources) for g in needed)


def _danger(snapshot: Snapshot, removal: Removal, hold: Hold, verdict: Verdict) -> Severity | None:
    going = [
        removal.takes(w) or _loses_rights(snapshot, removal, hold, w) for w in verdict.workloads
    ]
    deleted = removal.takes(hold.entry.ref)
    if (going and all(going)) or (deleted and verdict.state in ("gone", "down")):
        return "error"
    if going:
        return "warning" if any(going) else None
    return "warning" if _suspicion(snapshot, removal, hold, verdict) else None


def _suspicion(snapshot: Snapshot, removal: Removal, hold: Hold, verdict: Verdict) -> str:
    """Why the removal may take the controller, though no workload was recognised as that."""
    own = removal.installation
    crd = crd_ref(hold.entry.resource.name).key
    ships_crd = crd in own.objects or crd in own.kept
    if ships_crd and any(key[:2] in POD_SETS for key in own.objects):
        return f"the {own.noun} contains its CRD and a workload, which may be its controller"
    if verdict.state != "unknown":
        return ""
    stems = identity_of(snapshot, hold.entry, hold.finalizer).firm_stems
    going = (each for each in going_workloads(snapshot, removal) if not each.owners)
    alike = [each.ref for each in going if not stems.isdisjoint(each.own_names)]
    return f"{some(alike)} would go, and may be its controller" if alike else ""


def stale(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    for each in unserved(snapshot, removal):
        if not removal.takes(each.object):
            yield Finding(
                code=LEAVES,
                severity="error" if each.blocks else "warning",
                object=each.object,
                part=f"left:{each.part}",
                message=each.message,
                details=each.details,
            )
