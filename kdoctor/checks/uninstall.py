"""What `helm uninstall` would strand or destroy, and the order that avoids it."""

from collections.abc import Iterator

from kdoctor.evidence.controller import verdict_inputs, verdict_on
from kdoctor.evidence.departure import Departure, departure
from kdoctor.evidence.holds import holds
from kdoctor.evidence.namespaces import NAMESPACES
from kdoctor.evidence.registrations import REGISTRATION_INPUTS, registrations
from kdoctor.evidence.releases import helm_command, release_inputs, release_ref
from kdoctor.evidence.sweep import by_resource, content_of, grouped
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP, Query
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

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


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    if snapshot.options.uninstall:
        yield from (SWEEP, NAMESPACES, *REGISTRATION_INPUTS, *release_inputs(snapshot))
        if snapshot.swept and snapshot.asked(NAMESPACES):
            foreign = (hold for hold in holds(snapshot) if not hold.by_kubernetes)
            yield from verdict_inputs(snapshot, ((hold.entry, hold.finalizer) for hold in foreign))


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if leaving := departure(snapshot):
        stranded = list(_stranded(snapshot, leaving))
        stale = list(_stale(snapshot, leaving))
        destroyed = list(_destroyed(snapshot, leaving))
        yield from (*stranded, *stale, *destroyed)
        yield _order(snapshot, leaving, stranded, stale, destroyed)


def _stranded(snapshot: Snapshot, leaving: Departure) -> Iterator[Finding]:
    for hold in holds(snapshot):
        if hold.by_kubernetes:
            continue
        verdict = verdict_on(snapshot, hold.entry, hold.finalizer)
        loses_controller = bool(verdict.workloads) and all(map(leaving.takes, verdict.workloads))
        deleted = leaving.takes(hold.entry.ref, hold.entry.resource)
        if loses_controller or (deleted and verdict.state in ("gone", "down")):
            fate = "hang in deletion" if deleted else "be stranded"
            yield Finding(
                code="uninstall-strands-object",
                severity="error",
                object=hold.entry.ref,
                part=hold.part,
                message=(
                    f"{hold.entry.ref} would {fate}, with nothing left to remove {hold.finalizer}."
                ),
                evidence=verdict.evidence,
                details={"finalizer": hold.finalizer, "controller": verdict.state},
            )


def _stale(snapshot: Snapshot, leaving: Departure) -> Iterator[Finding]:
    for each in registrations(snapshot):
        if leaving.takes(ObjectRef(*each.service.key)) and not leaving.takes(each.object):
            yield Finding(
                code="uninstall-leaves-registration",
                severity="error" if each.blocks else "warning",
                object=each.object,
                part=f"left:{each.part}",
                message=f"{each} would outlive its Service {each.service}; then {each.effect}.",
            )


def _destroyed(snapshot: Snapshot, leaving: Departure) -> Iterator[Finding]:
    for ref in leaving.objects.values():
        inside = (
            by_resource(snapshot).get(ref.name, [])
            if ref.kind == "CustomResourceDefinition"
            else []
        )
        if ref.key[:2] == ("", "Namespace"):
            inside = [e for e in content_of(snapshot, ref.name) if not _made_by_kubernetes(e.ref)]
        lost = [entry.ref for entry in inside if entry.ref.key not in leaving.objects]
        if lost or ref.kind == "PersistentVolumeClaim":
            what = (
                f"{count(len(lost), 'object')} that the release did not make"
                if lost
                else "its data"
            )
            yield Finding(
                code="uninstall-destroys-data",
                severity="error" if lost else "warning",
                object=ref,
                message=f"{ref} would be deleted, and with it {what}.",
                evidence=(some(lost, 10),) if lost else (),
            )


def _made_by_kubernetes(ref: ObjectRef) -> bool:
    return (ref.kind, ref.name) in (
        ("ServiceAccount", "default"),
        ("ConfigMap", "kube-root-ca.crt"),
    )


def _order(
    snapshot: Snapshot,
    leaving: Departure,
    stranded: list[Finding],
    stale: list[Finding],
    destroyed: list[Finding],
) -> Finding:
    release, command = leaving.release, snapshot.options.command
    steps = (
        [f"Back up what you need of {some(each.object for each in destroyed)}."]
        if destroyed
        else []
    )
    by_kind = grouped(dict.fromkeys(each.object for each in stranded), lambda ref: ref.key[:2])
    steps += [
        f"While the controller runs, delete {some(refs)}, and wait." for refs in by_kind.values()
    ]
    for ref in dict.fromkeys(each.object for each in stale):
        migrate = f"Migrate {ref} to one version, and drop its conversion webhook."
        is_crd = ref.kind == "CustomResourceDefinition"
        steps.append(migrate if is_crd else command("kubectl", "delete", ref.argument))
    steps += [
        helm_command(snapshot, release, "uninstall", release.name),
        command("kdoctor", "check"),
    ]
    hooks = [f"its pre-delete hook {some(release.delete_hooks)} may do some of this"]
    return Finding(
        code="uninstall-order",
        severity="info",
        object=release_ref(release),
        message=(
            f"Uninstalling the Helm release {release} removes "
            f"{count(len(leaving.objects), 'object')}."
        ),
        evidence=tuple(hooks) if release.delete_hooks else (),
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
    follow_up=follow_up,
    run=run,
)
