"""The users that matter to a removal."""

from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads.users import Users, users_of
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.snapshot import Snapshot

POD_INPUTS = (("", "Secret"), ("", "ConfigMap"), ("", "ServiceAccount"))


def users(snapshot: Snapshot, ref: ObjectRef, home: str | None = None) -> Users:
    return users_of(snapshot, ref, "what the workloads that stay still need", home)


def claim_users(snapshot: Snapshot, claim: ObjectRef) -> list[ObjectRef]:
    """A custom object that names a claim is often a snapshot or a backup, and outlives it."""
    purpose = "which workloads use the data that would go"
    return users_of(snapshot, claim, purpose, custom=False).found


def staying_users(snapshot: Snapshot, removal: Removal, ref: ObjectRef) -> list[ObjectRef]:
    if ref.key[:2] not in POD_INPUTS or removal.takes(namespace_ref(ref.namespace or "")):
        return []
    found = users(snapshot, ref).found
    return [each for each in found if not (removal.takes(each) or each.key in removal.gone_before)]
