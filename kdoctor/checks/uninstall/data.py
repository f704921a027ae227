"""The data that a removal destroys."""

from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.checks.uninstall.unread import unread_members, unread_types_in
from kdoctor.checks.uninstall.users import claim_users, staying_users
from kdoctor.facts.deletion.claims import claim_set, claims_of, is_released, volumes_of
from kdoctor.facts.deletion.cleanups import cleanup_of, feared_in, is_destructive
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.shapes import TOKEN_OF, Entry
from kdoctor.model.snapshot import Snapshot, paired
from kdoctor.model.words import count, some
from kdoctor.resources.data_kinds import data_in
from kdoctor.resources.sweep import contents, owners_of
from kdoctor.resources.volumes import DISKS, SNAPSHOT_CONTENTS

DESTROYS = "uninstall-destroys-data"
_NOBODYS_DATA = ("Endpoints", "Lease")
_IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


class _Fate(NamedTuple):
    severity: Severity
    says: str  # completes "It would be deleted, ..."
    evidence: tuple[str, ...] = ()
    users: tuple[ObjectRef, ...] = ()


def destroyed(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    for entry, fate in paired(lambda each: _fate(snapshot, removal, each), removal.doomed.values()):
        yield _finding(snapshot, removal, entry.ref, fate)
    for hold in filter(is_destructive, feared_in(snapshot, removal)):
        is_grave = hold.known and hold.known.risk in ("data-loss", "leaks-external")
        fate = _Fate("error" if is_grave else "warning", f"and then {cleanup_of(hold)}")
        yield _finding(snapshot, removal, hold.entry.ref, fate, part=f"cleanup:{hold.part}")


def losses(snapshot: Snapshot, removal: Removal, by_its_tool: bool = True) -> Iterator[Finding]:
    """What is `destroyed`, what could not be read, and what something that stays still needs.

    Only its tool deletes the members that could not be read.
    """
    told = set()
    for finding in destroyed(snapshot, removal):
        told.add((finding.object.key, finding.part))
        yield finding
    others = (entry.ref for key, entry in removal.doomed.items() if (key, None) not in told)
    for ref, fate in paired(lambda each: _fate_if_in_use(snapshot, removal, each), others):
        yield _finding(snapshot, removal, ref, fate)
    if by_its_tool:
        yield from unread_losses(snapshot, removal)


def unread_losses(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    for ref in unread_members(snapshot, removal):
        fate = _Fate("error", "with all that it holds or manages, and it could not be read")
        yield _finding(snapshot, removal, ref, fate)


def is_grave(harm: Finding) -> bool:
    """A claim counts as data unless its volume is known to be retained."""
    is_a_claim = harm.object.kind == "PersistentVolumeClaim"
    return harm.severity == "error" or (is_a_claim and harm.severity == "warning")


def made_by_others(snapshot: Snapshot, removal: Removal, container: Entry) -> list[Entry]:
    inside = (e for e in contents(snapshot, container) if e.ref.key not in removal.gone_before)
    return [each for each in inside if _is_data(removal, each)]


def custom_owner(snapshot: Snapshot, removal: Removal, entry: Entry) -> Entry | None:
    """The custom object whose operator made it, if that goes too."""
    owners = owners_of(snapshot, entry)
    return next((e for e in owners if not e.resource.built_in and removal.takes(e.ref)), None)


def _fate(snapshot: Snapshot, removal: Removal, entry: Entry) -> _Fate | None:
    match data_in(entry.ref), entry.resource.kind:
        case "storage", "PersistentVolumeClaim":
            return _fate_of_claim(snapshot, entry)._replace(
                users=tuple(claim_users(snapshot, entry.ref))
            )
        case "storage", "PersistentVolume":
            return _fate_of_volume(snapshot, entry)
        case "storage", _:
            return _fate_of_snapshot(snapshot, entry)
        case "objects", _ if lost := made_by_others(snapshot, removal, entry):
            noun = removal.installation.noun
            whose = f" that the {noun} did not make" if noun else ""
            says = f"and with it {count(len(lost), 'object')}{whose}"
            if unread := unread_types_in(snapshot, entry.ref):
                says += f", and its {some(unread)}, which could not be read"
            return _Fate("error", says, (some((each.ref for each in lost), 10),))
        case "objects", _ if unread := unread_types_in(snapshot, entry.ref):
            what = "objects" if entry.ref.is_crd else some(unread)
            return _Fate("error", f"and with it all its {what}, which could not be read")
        case "credentials", _ if custom_owner(snapshot, removal, entry):
            return _fate_if_in_use(snapshot, removal, entry.ref)
        case _, "StatefulSet" if custom_owner(snapshot, removal, entry):
            return _fate_of_stateful_set(snapshot, removal, entry)
    return None


def _fate_if_in_use(snapshot: Snapshot, removal: Removal, ref: ObjectRef) -> _Fate | None:
    users = tuple(staying_users(snapshot, removal, ref))
    return _Fate("warning", "though it is still in use", users=users) if users else None


def _finding(
    snapshot: Snapshot, removal: Removal, ref: ObjectRef, fate: _Fate, part: str | None = None
) -> Finding:
    entry, evidence = removal.doomed.get(ref.key), list(fate.evidence)
    staying = [each for each in fate.users if not removal.takes(each)]
    severity = "warning" if staying and fate.severity == "info" else fate.severity
    says = fate.says
    if fate.users:
        users = [f"{each} (which stays)" for each in staying]
        says += f"; it is used by {some([*users, *filter(removal.takes, fate.users)], 5)}"
    owners = [e.ref for e in owners_of(snapshot, entry) if removal.takes(e.ref)] if entry else []
    if owners and not removal.is_own(ref.key):
        evidence.append(f"it goes with its owner {', which goes with '.join(map(str, owners[:3]))}")
    if severity != "info" and (way := _to_keep(removal, ref, owners)):
        evidence.append(f"to keep it, {way}")
    return Finding(
        code=DESTROYS,
        severity=severity,
        object=ref,
        part=part,
        comes_first=True,
        message=f"{ref} would be deleted, {says}.",
        evidence=tuple(evidence),
        details={"cause": says},
    )


def _to_keep(removal: Removal, ref: ObjectRef, owners: list[ObjectRef]) -> str:
    if ref.namespace and namespace_ref(ref.namespace).key in removal.doomed:
        return (
            f"keep its namespace {ref.namespace}, which would go too; an annotation on this "
            "object is not enough"
        )
    if any(ref.key in each.hooks for each in removal.with_nested):
        return "uninstall without hooks, since it is a hook of the uninstall"
    if owners and owners[0].kind == "StatefulSet" and not removal.is_own(ref.key):
        policy = "persistentVolumeClaimRetentionPolicy.whenDeleted"
        # An operator would set the policy back.
        return f"first set {policy} of {owners[0]} to Retain" if len(owners) == 1 else ""
    ways = (each.to_keep for each in removal.with_nested if ref.key in each.objects)
    return next(filter(None, ways), "")


def _fate_of_claim(snapshot: Snapshot, claim: Entry) -> _Fate:
    if not (volumes := volumes_of(snapshot, claim.ref)):
        return _Fate("warning", "and its data too unless the volume is retained")
    unretained = [each for each in volumes if not each.is_retained]
    volume = (unretained or volumes)[-1]
    policy = volume.spec.persistent_volume_reclaim_policy
    if volume.is_retained:
        says = f"but its data stays in the volume {volume.name}, whose reclaim policy is Retain"
        return _Fate("info", says)
    says = f"and its data too: the volume {volume.name} has the reclaim policy {policy}"
    return _Fate("error", says)


def _fate_of_volume(snapshot: Snapshot, entry: Entry) -> _Fate:
    """Only a provisioner's finalizer makes the policy hold for a volume that is deleted itself."""
    volumes = [each.spec for each in snapshot.objects(DISKS) if each.name == entry.metadata.name]
    claims = [
        ObjectRef("", "PersistentVolumeClaim", claim.namespace, claim.name)
        for claim in filter(None, (each.claim_ref for each in volumes))
        if not is_released(snapshot, entry.metadata.name)
    ]
    users = tuple(user for claim in claims for user in claim_users(snapshot, claim))
    deletes = any(each.persistent_volume_reclaim_policy == "Delete" for each in volumes)
    if deletes and any(
        "provisioner" in each or "pv-controller" in each for each in entry.metadata.finalizers
    ):
        return _Fate("error", "and its disk too, since its reclaim policy is Delete", users=users)
    return _Fate("warning", "and with it the record of its disk", users=users)


def _fate_of_snapshot(snapshot: Snapshot, entry: Entry) -> _Fate:
    """Of a VolumeSnapshot or of its content, whose deletion policy decides for both."""
    address = entry.metadata.namespace, entry.metadata.name
    policies = {
        each.spec.deletion_policy: each.name
        for each in snapshot.objects(SNAPSHOT_CONTENTS)
        for bound in [each.spec.volume_snapshot_ref]
        if address in ((None, each.name), (bound.namespace, bound.name))
    }
    if content := policies.get("Delete"):
        says = f"and the stored snapshot too: the content {content} has the deletion policy Delete"
        return _Fate("error", says)
    if content := policies.get("Retain"):
        says = (
            f"but the stored snapshot stays: the content {content} has the deletion policy Retain"
        )
        return _Fate("info", says)
    return _Fate("warning", "and the stored snapshot too unless its content is retained")


def _fate_of_stateful_set(snapshot: Snapshot, removal: Removal, entry: Entry) -> _Fate:
    claims, maker = [each.ref for each in claims_of(snapshot, entry)], claim_set(snapshot, entry)
    if lost := list(filter(removal.takes, claims)):
        return _Fate("warning", f"and with it its pods and {some(lost)}")
    if maker and maker.deletes_claims and maker.spec.volume_claim_templates:
        return _Fate("warning", "and with it its pods and their claims")
    if claims:
        return _Fate("warning", f"and with it its pods; their data stays in {some(claims)}")
    return _Fate("warning", "and with it its pods and whatever they hold")


def _is_data(removal: Removal, entry: Entry) -> bool:
    """Whether nothing would make it again."""
    ref, meta = entry.ref, entry.metadata
    owners = [owner.uid in removal.uids for owner in meta.owner_references]
    automatic = (
        ref.kind in _NOBODYS_DATA
        or (ref.kind, ref.name) in _IN_EVERY_NAMESPACE
        or TOKEN_OF in meta.annotations
        or "delete" not in entry.resource.verbs
    )
    return not (removal.is_own(ref.key) or (owners and all(owners)) or automatic)
