"""What the finalizers that Kubernetes owns are waiting for."""

from dataclasses import replace

from kdoctor.checks.finalizers.waits.controller_causes import what_it_reports
from kdoctor.checks.finalizers.waits.protections import referrers_of
from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.foreground import (
    FOREGROUND,
    blocking_dependents,
    foreground_cause,
    stalled,
)
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.objects.catalogue import known_on
from kdoctor.model.cause import Cause, combined
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.pods import Pod
from kdoctor.resources.volumes import DISKS, VOLUMES, volume_details

_DEEPEST = 6
# Without one of these, a volume that was deleted before its claim goes without its disk.
_DELETE_THE_DISK = {
    "external-provisioner.volume.kubernetes.io/finalizer",
    "kubernetes.io/pv-controller",
}


def kubernetes_cause(snapshot: Snapshot, hold: Hold, look_closer: bool) -> Cause:
    """With `look_closer`, also what the object reports."""
    finders = {
        FOREGROUND: _dependents if look_closer else foreground_cause,
        "orphan": lambda snapshot, _: stalled(snapshot),
        "kubernetes.io/pvc-protection": _claim_in_use,
        "kubernetes.io/pv-protection": _volume_is_bound,
    }
    if finder := finders.get(hold.finalizer):
        return finder(snapshot, hold)
    if not look_closer:
        return Cause()
    look = snapshot.options.kubectl("describe", hold.entry.ref)
    failure, progress = what_it_reports(snapshot, hold.entry, look)
    return combined(failure, referrers_of(snapshot, hold), progress, _read_the_logs(snapshot, hold))


def _dependents(snapshot: Snapshot, hold: Hold) -> Cause:
    """With the finalizer at the end of the chain of dependents, which is the real cause."""
    cause, entry = foreground_cause(snapshot, hold), hold.entry
    for depth in range(_DEEPEST):
        below = blocking_dependents(snapshot, entry)
        held = [e for e in below if e.metadata.deletion_timestamp and e.metadata.finalizers]
        if not held:
            break
        entry = held[0]
        for finalizer in (each for each in entry.metadata.finalizers if each != FOREGROUND):
            who = "it" if len(below) == 1 and not (depth or cause.is_fault) else entry.ref
            says = f"{cause.says}, and {who} is held by {finalizer}"
            known = known_on(snapshot, entry.resource, finalizer)
            if not (known and known.risk == "kubernetes"):
                state = verdict_on(snapshot, entry, finalizer).state
                says += f", whose controller is {state}" if state in ("gone", "down") else ""
            return replace(cause, says=says)
    return cause


def _read_the_logs(snapshot: Snapshot, hold: Hold, says: str = "") -> Cause:
    owner = hold.known.owner if hold.known else "its controller"
    look = snapshot.options.kubectl("describe", hold.entry.ref)
    return Cause(says=says, advice=(Advice(f"Read its events, and the logs of {owner}", look),))


def _claim_in_use(snapshot: Snapshot, hold: Hold) -> Cause:
    meta = hold.entry.metadata
    query = Objects("pods", Pod, meta.namespace)
    # A pod counts from when it is given a node until it is deleted, even if it has finished.
    users = [pod for pod in snapshot.objects(query) if pod.spec.node_name and pod.mounts(meta.name)]
    if not users:
        says = "no pod uses it any more" if snapshot.has(query) else ""
        return _read_the_logs(snapshot, hold, says)
    refs = [pod.object for pod in users]
    active = [pod for pod in users if not pod.finished]
    if active:
        first = active[0]
        owners = [
            f", through its {each.kind} {each.name}" for each in first.metadata.owner_references
        ]
        summary = f"If you no longer need the data, stop {first.object}{''.join(owners[:1])}"
        says = f"{some(pod.object for pod in active)} still mounts it"
        advice = Advice(summary, snapshot.options.kubectl("describe", first.object))
    else:
        names = (ref.argument for ref in refs)
        command = snapshot.options.command("kubectl", "delete", *names, namespace=meta.namespace)
        says = f"{some(refs)} has finished, but counts as its user until it is deleted"
        advice = Advice("Delete that finished pod; the claim and its data then go", command)
    return Cause(says=says, blocked_by=tuple(map(Blocker, refs)), advice=(advice,))


def _volume_is_bound(snapshot: Snapshot, hold: Hold) -> Cause:
    meta = hold.entry.metadata
    bound = (each.spec.claim_ref for each in snapshot.objects(VOLUMES) if each.name == meta.name)
    # A released volume goes on naming its claim, and a StatefulSet uses that name again.
    details = snapshot.objects(volume_details("a volume's claim", meta.name))
    if not ((claim := next(bound, None)) and all(each.is_claimed for each in details)):
        says = "no claim is bound to it" if snapshot.has(VOLUMES) else ""
        return _read_the_logs(snapshot, hold, says)
    ref = ObjectRef("", "PersistentVolumeClaim", claim.namespace, claim.name)
    exists = Objects(
        "persistentvolumeclaims", KubeObject, ref.namespace, optional="a volume's claim"
    )
    if snapshot.has(exists) and not any(each.name == ref.name for each in snapshot.objects(exists)):
        return _read_the_logs(snapshot, hold, f"its claim {ref.namespace}/{ref.name} is gone")
    summary = f"If you no longer need the data, delete {ref}"
    evidence: tuple[str, ...] = ()
    disk = next((each.spec for each in snapshot.objects(DISKS) if each.name == meta.name), None)
    deletes = disk and disk.persistent_volume_reclaim_policy == "Delete"
    if disk and disk.csi and deletes and _DELETE_THE_DISK.isdisjoint(meta.finalizers):
        handle = f"{disk.csi.volume_handle} of the driver {disk.csi.driver}"
        evidence = ("it was deleted before its claim, and has no finalizer of its provisioner",)
        summary = (
            f"Deleting {ref} leaks the disk, despite the reclaim policy Delete. Note its "
            f"handle, {handle}, and remove the disk yourself afterwards"
        )
    return Cause(
        says=f"{ref} is bound to it",
        evidence=evidence,
        blocked_by=(Blocker(ref),),
        advice=(Advice(summary, snapshot.options.kubectl("describe", ref)),),
    )
