"""Read custom resources in several versions, to see what a migration would lose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kdoctor.kube.client import Client, decoder
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.kube.lists import list_objects
from kdoctor.kube.objects import send_write
from kdoctor.model.field_owners import Owners, moved_owners
from kdoctor.model.field_sets import FieldPath
from kdoctor.model.migration import Losses, Migration, missing_fields, outermost
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource, join_api_version

# Beyond these, a diagnosis dry-runs only objects with a field that it has not seen converted yet.
_SAMPLE = 100


@dataclass
class Compared:
    """One object, at one resourceVersion."""

    ref: ObjectRef
    new: Json  # in the storage version
    old: dict[str, Json]  # by version
    lost: dict[str, set[FieldPath]] = field(default_factory=dict)  # by stored version
    unproved: str = ""

    @property
    def lost_fields(self) -> list[str]:
        return outermost(set().union(*self.lost.values()))

    def owners(self, migration: Migration, at_any_cost: bool = False) -> Owners:
        converted = {
            join_api_version(self.ref.group, version): self.old.get(version)
            for version in migration.converted
        }
        return moved_owners(self.new, migration.stale, converted, at_any_cost)

    def fullest_version(self, migration: Migration) -> str:
        """The server does not say which version is stored, but no other can show more."""

        def fullness(version: str) -> tuple[int, int, int]:
            view = self.old.get(version, self.new)
            more, less = missing_fields(view, self.new), missing_fields(self.new, view)
            return len(self.lost.get(version, ())), len(more), -len(less)

        return max([*self.lost, migration.version], key=fullness)


def losses_in(client: Client, resource: Resource, migration: Migration) -> Losses:
    objects, unread = compare(client, resource, migration, sample=_SAMPLE)
    fields = {str(each.ref): each.lost_fields for each in objects}
    # While there are objects to move, entries that cannot follow stay behind for a later step.
    moving = () if migration.stored else objects
    owners = {str(each.ref): each.owners(migration).unfollowed for each in moving}
    return Losses(
        fields={name: paths for name, paths in fields.items() if paths},
        unproved=next((each.unproved for each in objects if each.unproved), ""),
        owners={name: paths for name, paths in owners.items() if paths},
        unread=unread,
    )


def compare(
    client: Client,
    resource: Resource,
    migration: Migration,
    only: ObjectRef | None = None,
    sample: int | None = None,
) -> tuple[list[Compared], dict[str, str]]:
    """The objects, and why a stored version cannot be read. Raises ApiError for the new one."""

    def read(version: str) -> dict[ObjectRef, Json]:
        home, name = (only.namespace, only.name) if only else (None, None)
        query: Objects[Any] = Objects(resource.name, dict, home, name, version=version)
        typed = {"apiVersion": join_api_version(resource.group, version), "kind": resource.kind}
        found = list_objects(client, resource, query)
        return {_ref(resource, each): typed | each for each in found}

    # This comes first, so that its resourceVersion guards a write against all later changes.
    current = read(migration.version)
    old, unread = {}, {}
    for version in dict.fromkeys(migration.stored + migration.converted):
        try:
            if version in resource.versions:
                old[version] = read(version)
            else:
                unread[version] = "it is not served"
        except ApiError as error:
            unread[version] = error.message
    objects = []
    for ref, new in current.items():
        views = {version: those[ref] for version, those in old.items() if ref in those}
        # An object that was written between the lists is in the storage version already.
        lost = {
            version: missing_fields(view, new)
            for version, view in views.items()
            if version in migration.stored and _revision(view) == _revision(new)
        }
        objects.append(Compared(ref, new, views, lost))
    for version in migration.converted:
        changed = [each for each in objects if each.lost.get(version)]
        _ask_the_converter(client, resource, version, changed, sample)
    return objects, {v: why for v, why in unread.items() if objects and v in migration.stored}


def _ask_the_converter(
    client: Client,
    resource: Resource,
    version: str,
    objects: Sequence[Compared],
    sample: int | None,
) -> None:
    """A webhook may have moved what the storage version seems to lack. Keep only real losses."""
    asked: list[Compared] = []
    rest: list[Compared] = []
    seen: set[FieldPath] = set()
    for each in objects:
        if sample is None or len(asked) < sample or not each.lost[version] <= seen:
            asked.append(each)
            seen |= each.lost[version]
        else:
            rest.append(each)
    hopeless: list[ApiError] = []

    def ask(each: Compared) -> None:
        try:
            if hopeless:
                raise hopeless[0]
            each.lost[version] = _lost_on_a_round_trip(client, resource, version, each)
        except ApiError as error:
            each.unproved = error.message
            if error.reason == "timeout" or error.refusal.has("no-right"):
                hopeless.append(error)

    side_by_side(ask, asked)
    lost = set().union(*(each.lost[version] for each in asked))
    for each in rest:
        each.lost[version] &= lost


def _lost_on_a_round_trip(
    client: Client, resource: Resource, version: str, obj: Compared
) -> set[FieldPath]:
    """A dry run converts the object to the storage version, and back for its answer."""
    before = obj.old[version]
    nothing = Write("merge-patch", obj.ref, {}, version=version)
    try:
        reply = send_write(client, resource, nothing, dry_run=True, current=before)
    except ApiError as error:
        if error.status == 404 and error.about == obj.ref.name:
            return set()
        raise
    after: Json = decoder(dict)(reply.body)
    if after.get("apiVersion") != before["apiVersion"]:
        raise damaged(f"it is not {obj.ref} as {version}")
    return missing_fields(before, after) if _revision(after) == _revision(before) else set()


def _ref(resource: Resource, obj: Json) -> ObjectRef:
    meta = obj["metadata"]
    return ObjectRef(
        resource.group, resource.kind, meta.get("namespace"), meta["name"], meta["uid"]
    )


def _revision(obj: Json) -> str:
    return str(obj["metadata"].get("resourceVersion"))
