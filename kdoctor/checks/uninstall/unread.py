"""What a removal would delete unseen. It counts as valuable."""

from kdoctor.facts.deletion.simulation import Removal
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef, split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import crds_by_name
from kdoctor.resources.data_kinds import holds_data
from kdoctor.resources.sweep import unswept


def unread_types_in(snapshot: Snapshot, ref: ObjectRef) -> list[str]:
    """Of a namespace or of a CRD, the types whose objects go with it and could not be read."""
    if ref.is_namespace:
        inside = (each for each in unswept(snapshot) if each.namespaced and "delete" in each.verbs)
        hidden = [f"*.{group}" for group in sorted(_failing_groups(snapshot))]
        return [*(each.name for each in inside if each.name != "events"), *hidden]
    if not ref.is_crd:
        return []
    crd = crds_by_name(snapshot).get(ref.name)
    # Where there are several servers, it takes objects for 5 s before it is established.
    takes_objects = crd and (crd.established or crd.status.state_of("NamesAccepted") == "True")
    is_unserved = crd and takes_objects and not (crd.established and crd.served_versions)
    is_unread = snapshot.discovery.named(ref.name) in unswept(snapshot)
    return [ref.name] if is_unserved or is_unread else []


def unread_members(snapshot: Snapshot, removal: Removal) -> list[ObjectRef]:
    """What its tools would delete, may hold or manage data, and is of a type that is unread."""
    unseen = {key for tool in removal.with_nested for key in tool.objects} - removal.doomed.keys()
    return [
        ref
        for ref in (ObjectRef(*key) for key in sorted(unseen, key=str))
        if holds_data(ref) or ref.group not in BUILT_IN_GROUPS
        if snapshot.discovery.of(ref) in unswept(snapshot) or ref.group in _failing_groups(snapshot)
    ]


def _failing_groups(snapshot: Snapshot) -> set[str]:
    return {split_api_version(each)[0] for each in snapshot.discovery.failed}
