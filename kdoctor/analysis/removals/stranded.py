"""What a removal leaves without the controller or the backend that it needs."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.analysis.admission.registrations import Registration, registrations
from kdoctor.analysis.controllers import grants
from kdoctor.analysis.controllers.verdict import Verdict, verdict_on
from kdoctor.analysis.controllers.workloads import pod_sets, selected
from kdoctor.analysis.deletion.holds import Hold, holds
from kdoctor.analysis.removals.simulation import Removal
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.refs import ObjectRef, crd_ref
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.services import SERVICES

STRANDS = "uninstall-strands-object"
LEAVES = "uninstall-leaves-registration"
_PURPOSE = "which Services would lose their pods"


def stranded(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    held = [hold for hold in holds(snapshot) if not hold.by_kubernetes]
    verdicts = for_each(lambda hold: verdict_on(snapshot, hold.entry, hold.finalizer), held)
    for hold, verdict in zip(held, verdicts, strict=True):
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
                noun = removal.installation.noun
                evidence.append(
                    f"the {noun} contains its CRD and a workload, which may be its controller"
                )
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
    # No workload was recognised, but a chart with a CRD and a workload is likely its operator.
    own = removal.installation
    ships_crd = any(
        crd_ref(hold.entry.resource.name).key in each for each in (own.objects, own.kept)
    )
    return "warning" if ships_crd and any(key[:2] in POD_SETS for key in own.objects) else None


def stale(snapshot: Snapshot, removal: Removal, backends_stay: bool = False) -> Iterator[Finding]:
    for each in (each for each in registrations(snapshot) if not removal.takes(each.object)):
        if removal.takes(ObjectRef(*each.service.key)):
            lost = f"its Service {each.service}"
        else:
            lost = "" if backends_stay else _lost_backend(snapshot, removal, each)
        if lost:
            yield Finding(
                code=LEAVES,
                severity="error" if each.blocks else "warning",
                object=each.object,
                part=f"left:{each.part}",
                message=f"{each} would outlive {lost}; then {each.effect}.",
                details=each.details,
            )


def _lost_backend(snapshot: Snapshot, removal: Removal, registration: Registration) -> str:
    ref = registration.service
    if not any(key[:2] in POD_SETS and key[2] == ref.namespace for key in removal.doomed):
        return ""
    services = filter(ref.is_, snapshot.objects(replace(SERVICES, optional=_PURPOSE)))
    selector = next((each.spec.selector for each in services), None)
    behind = [each.ref for each in selected(snapshot, ref.namespace, selector, _PURPOSE)]
    return f"its backend {some(behind)}" if behind and all(map(removal.takes, behind)) else ""
