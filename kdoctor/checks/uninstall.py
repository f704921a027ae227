"""What an uninstall would strand or destroy, and the order that avoids it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from kdoctor.analysis import installations
from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.analysis.admission.registrations import REGISTRATION_INPUTS, registrations
from kdoctor.analysis.controllers.verdict import Verdict, verdict_on
from kdoctor.analysis.deletion.garbage_collector import deleted_with
from kdoctor.analysis.deletion.holds import Hold, holds
from kdoctor.analysis.installations.installation import Installation
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix, Severity
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key, ObjectRef, crd_ref
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count, some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_resource, content_of

CODES = {
    "uninstall-strands-object": Code(
        "The release runs the controller of this object's finalizer. Without it the object can "
        "never finish deleting, nor can its namespace or CRD.",
        "Delete the object first, and wait until it has gone.",
    ),
    "uninstall-leaves-registration": Code(
        "An APIService or webhook points at a Service of the release, and would outlive it.",
        "Delete it together with the release.",
    ),
    "uninstall-destroys-data": Code(
        "The release holds a CRD, namespace or volume claim, and everything in it goes too.",
        "Back up what you need, or annotate it with helm.sh/resource-policy=keep in the chart.",
    ),
    "uninstall-order": Code("The steps that remove the release cleanly.", "Follow them in order."),
}
_NOBODYS_DATA = ("Endpoints", "Lease")
_IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
_MOST_COMMANDS = 5


@dataclass(frozen=True)
class _Removal:
    installation: Installation
    doomed: dict[Key, Entry]  # its objects that exist, and all that goes with them

    @cached_property
    def uids(self) -> set[str | None]:
        return {entry.metadata.uid for entry in self.doomed.values()}

    def takes(self, ref: ObjectRef) -> bool:
        return ref.key in self.installation.objects or ref.key in self.doomed


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if not (written := snapshot.options.change.uninstall):
        return
    snapshot.need(SWEEP, NAMESPACES, *REGISTRATION_INPUTS)
    if installation := installations.find(snapshot, written):
        doomed = {each.ref.key: each for each in deleted_with(snapshot, installation.objects)}
        leaving = _Removal(installation, doomed)
        stranded = list(_stranded(snapshot, leaving))
        stale = list(_stale(snapshot, leaving))
        destroyed = list(_destroyed(snapshot, leaving))
        yield from (*stranded, *stale, *destroyed)
        yield _order(snapshot, installation, stranded, stale, destroyed)


def _stranded(snapshot: Snapshot, leaving: _Removal) -> Iterator[Finding]:
    held = [hold for hold in holds(snapshot) if not hold.by_kubernetes]
    verdicts = for_each(lambda hold: verdict_on(snapshot, hold.entry, hold.finalizer), held)
    for hold, verdict in zip(held, verdicts, strict=True):
        if severity := _danger(leaving, hold, verdict):
            ref = hold.entry.ref
            fate = "hang in deletion" if leaving.takes(ref) else "be stranded"
            going = [workload for workload in verdict.workloads if leaving.takes(workload)]
            evidence = list(verdict.evidence)
            if going:
                evidence.append(f"the uninstall removes {some(going)}")
            elif severity == "warning":
                noun = leaving.installation.noun
                evidence.append(f"but the {noun} ships its CRD and a workload, which may be it")
            yield Finding(
                code="uninstall-strands-object",
                severity=severity,
                object=ref,
                part=hold.part,
                message=f"{ref} {'would' if severity == 'error' else 'may'} {fate}, with nothing "
                f"left to remove its finalizer {hold.finalizer}.",
                evidence=tuple(evidence),
                details={"finalizer": hold.finalizer, "controller": verdict.state},
            )


def _danger(leaving: _Removal, hold: Hold, verdict: Verdict) -> Severity | None:
    going = [leaving.takes(workload) for workload in verdict.workloads]
    deleted = leaving.takes(hold.entry.ref)
    if (going and all(going)) or (deleted and verdict.state in ("gone", "down")):
        return "error"
    if going:
        return "warning" if any(going) else None
    # No workload was recognised, but a chart with a CRD and a workload is likely its operator.
    own = leaving.installation
    ships_crd = any(
        crd_ref(hold.entry.resource.name).key in each for each in (own.objects, own.kept)
    )
    return "warning" if ships_crd and any(key[:2] in POD_SETS for key in own.objects) else None


def _stale(snapshot: Snapshot, leaving: _Removal) -> Iterator[Finding]:
    for each in registrations(snapshot):
        if leaving.takes(ObjectRef(*each.service.key)) and not leaving.takes(each.object):
            yield Finding(
                code="uninstall-leaves-registration",
                severity="error" if each.blocks else "warning",
                object=each.object,
                part=f"left:{each.part}",
                message=f"{each} would outlive its Service {each.service}; then {each.effect}.",
            )


def _destroyed(snapshot: Snapshot, leaving: _Removal) -> Iterator[Finding]:
    for entry in leaving.doomed.values():
        ref, holder = entry.ref, entry.resource.name
        if holder == "persistentvolumeclaims":
            message = f"{ref} would be deleted, and its data too unless the volume is retained."
            yield Finding(
                code="uninstall-destroys-data", severity="warning", object=ref, message=message
            )
        elif holder in ("namespaces", CRDS.resource):
            of_type = by_resource(snapshot).get(ref.name, [])
            inside = content_of(snapshot, ref.name) if ref.is_namespace else of_type
            if lost := [each.ref for each in inside if _is_someone_elses(leaving, each)]:
                yield Finding(
                    code="uninstall-destroys-data",
                    severity="error",
                    object=ref,
                    message=f"{ref} would be deleted, and with it {count(len(lost), 'object')} "
                    f"that the {leaving.installation.noun} did not make.",
                    evidence=(some(lost, 10),),
                )


def _is_someone_elses(leaving: _Removal, entry: Entry) -> bool:
    ref, meta = entry.ref, entry.metadata
    owners_go = meta.owner_references and all(
        owner.uid in leaving.uids for owner in meta.owner_references
    )
    is_own = ref.key in leaving.installation.objects or ref.key in leaving.installation.records
    automatic = (
        ref.kind in _NOBODYS_DATA
        or (ref.kind, ref.name) in _IN_EVERY_NAMESPACE
        or "kubernetes.io/service-account.name" in meta.annotations
    )
    return not (is_own or owners_go or automatic)


def _deletions(snapshot: Snapshot, refs: list[ObjectRef]) -> list[str]:
    """Commands, or one sentence where they would be too many to read."""
    by_namespace = grouped(refs, lambda ref: ref.namespace)
    if len(refs) > _MOST_COMMANDS:
        return [f"While the controller runs, delete {some(refs)}, and wait until they have gone."]
    return [
        snapshot.options.command(
            "kubectl", "delete", *(ref.argument for ref in those), namespace=home
        )
        for home, those in by_namespace.items()
    ]


def _deregistrations(snapshot: Snapshot, noun: str, stale: list[Finding]) -> Iterator[str]:
    webhooks = Counter(hook.configuration for hook in admission_webhooks(snapshot))
    for ref, parts in Counter(each.object for each in stale).items():
        if ref.is_crd:
            yield f"Migrate {ref} to one version, and drop its conversion webhook."
        elif parts < webhooks[ref]:
            yield f"Remove from {ref} the webhooks that the {noun} serves."
        else:
            yield snapshot.options.command("kubectl", "delete", ref.argument)


def _order(
    snapshot: Snapshot,
    installation: Installation,
    stranded: list[Finding],
    stale: list[Finding],
    destroyed: list[Finding],
) -> Finding:
    held = list(dict.fromkeys(each.object for each in stranded))
    steps = []
    if at_stake := [*(each.object for each in destroyed), *held]:
        steps.append(f"Back up what you need of {some(at_stake)}.")
    # Only what is certainly held gets a command: deleting it runs its controller's cleanup.
    certain = {each.object for each in stranded if each.severity == "error"}
    steps += _deletions(snapshot, [ref for ref in held if ref in certain])
    if doubtful := [ref for ref in held if ref not in certain]:
        steps.append(f"If this {installation.noun} runs their controller, delete {some(doubtful)}.")
    steps += _deregistrations(snapshot, installation.noun, stale)
    steps += [installation.removal, snapshot.options.command("kdoctor", "check")]
    size = count(len(installation.objects), "object")
    hooked = [f"its pre-delete hook {some(installation.delete_hooks)} may do some of this"]
    return Finding(
        code="uninstall-order",
        severity="info",
        object=installation.ref,
        message=f"Uninstalling {installation.title} removes {size}.",
        evidence=tuple(hooked) if installation.delete_hooks else (),
        fix=Fix(
            safety="manual",
            summary="The safe order",
            notes=tuple(f"{number}. {step}" for number, step in enumerate(steps, start=1)),
        ),
    )


CHECK = Check(
    name="uninstall",
    summary="What removing the Helm release named by --uninstall would strand or destroy, and "
    "the safe order.",
    codes=CODES,
    run=run,
)
