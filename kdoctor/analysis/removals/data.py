"""The data that a removal destroys."""

from collections.abc import Iterator

from kdoctor.analysis.removals.simulation import Removal, contents
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, some
from kdoctor.resources.volumes import DISKS, Disk

DESTROYS = "uninstall-destroys-data"
_NOBODYS_DATA = ("Endpoints", "Lease")
_IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


def destroyed(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    for entry in removal.doomed.values():
        if entry.resource.name == "persistentvolumeclaims":
            yield _finding(removal, entry.ref, *_fate_of_claim(snapshot, entry))
        elif entry.resource.name == "persistentvolumes":
            yield _finding(removal, entry.ref, *_fate_of_volume(snapshot, entry))
        elif lost := [each.ref for each in contents(snapshot, entry) if _is_data(removal, each)]:
            whose = f" that the {removal.installation.noun} did not make" * bool(
                removal.installation.noun
            )
            says = f"and with it {count(len(lost), 'object')}{whose}"
            yield _finding(removal, entry.ref, "error", says, some(lost, 10))


def _finding(
    removal: Removal, ref: ObjectRef, severity: Severity, says: str, *evidence: str
) -> Finding:
    tools = (removal.installation, *removal.nested.values())
    to_keep = [each.to_keep for each in tools if ref.key in each.objects and each.to_keep]
    if ref.namespace and namespace_ref(ref.namespace).key in removal.doomed:
        to_keep = [
            f"keep its namespace {ref.namespace}, which would go too; an annotation on this "
            "object is not enough"
        ]
    return Finding(
        code=DESTROYS,
        severity=severity,
        object=ref,
        comes_first=True,
        message=f"{ref} would be deleted, {says}.",
        evidence=(
            *evidence,
            *(f"to keep it, {each}" for each in to_keep[:1] if severity != "info"),
        ),
        details={"cause": says},
    )


def _fate_of_claim(snapshot: Snapshot, claim: Entry) -> tuple[Severity, str]:
    volume = _by_claim(snapshot).get((claim.metadata.namespace, claim.metadata.name))
    if volume is None:
        return "warning", "and its data too unless the volume is retained"
    policy = volume.spec.persistent_volume_reclaim_policy
    if policy == "Retain":
        return (
            "info",
            f"but its data stays in the volume {volume.name}, whose reclaim policy is Retain",
        )
    return "error", f"and its data too: the volume {volume.name} has the reclaim policy {policy}"


def _fate_of_volume(snapshot: Snapshot, entry: Entry) -> tuple[Severity, str]:
    """Only a provisioner's finalizer makes the policy hold for a volume that is deleted itself."""
    volumes = (each for each in snapshot.objects(DISKS) if each.name == entry.metadata.name)
    deletes = any(each.spec.persistent_volume_reclaim_policy == "Delete" for each in volumes)
    if deletes and any(
        "provisioner" in each or "pv-controller" in each for each in entry.metadata.finalizers
    ):
        return "error", "and its disk too, since its reclaim policy is Delete"
    return "warning", "and with it the record of its disk"


@derived
def _by_claim(snapshot: Snapshot) -> dict[tuple[str | None, str], Disk]:
    """Retained volumes go on naming a claim of that name, so one that is not retained wins."""
    volumes = sorted(
        snapshot.objects(DISKS),
        key=lambda each: each.spec.persistent_volume_reclaim_policy != "Retain",
    )
    return {(ref.namespace, ref.name): each for each in volumes if (ref := each.spec.claim_ref)}


def _is_data(removal: Removal, entry: Entry) -> bool:
    """Whether nothing would make it again."""
    ref, meta = entry.ref, entry.metadata
    owners = [owner.uid in removal.uids for owner in meta.owner_references]
    automatic = (
        ref.kind in _NOBODYS_DATA
        or (ref.kind, ref.name) in _IN_EVERY_NAMESPACE
        or "kubernetes.io/service-account.name" in meta.annotations
        or "delete" not in entry.resource.verbs
    )
    return not (removal.is_own(ref.key) or (owners and all(owners)) or automatic)
