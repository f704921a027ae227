"""Hold a manifest against the live object that it would change, where no dry run can."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from kdoctor.checks.manifests.apply.left_out_fields import recorded_outline
from kdoctor.checks.manifests.apply.submissions import submissions
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.outlines import (
    by_item_name,
    item_names,
    last_applied,
    outline,
    owned_only_by,
)
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.validation.immutable_changes import immutable_changes
from kdoctor.checks.manifests.validation.immutable_fields import CONTEXT, IMMUTABLE_FIELDS, PRIVATE
from kdoctor.checks.manifests.validation.schemas import Fault
from kdoctor.model.json_fields import KeyPath, at, value_at
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.refs import BUILT_IN_GROUPS, split_api_version
from kdoctor.model.snapshot import Snapshot

_PURPOSE = "changes to immutable fields"


class Compared(Struct, frozen=True):
    faults: list[Fault]  # those of the manifest that hold for an update too
    changes: list[Fault]  # to immutable fields


@dataclass(frozen=True)
class Comparison(Digest):
    """The live object is dropped as soon as it is read, and only field paths are kept."""

    item: Incoming = field(compare=False)
    faults: list[Fault] = field(compare=False)
    manager: str | None  # of a server-side apply
    recorded: Json | None = field(compare=False)  # the outline of the last manifest
    answer_type = Compared
    reads_secrets = True

    @property
    def key(self) -> str:
        where = f"{self.namespace or ''}|{self.only}|{self.item.manifest.location}"
        return f"comparison|{self.resource}|{where}"

    def of(self, objects: list[Json]) -> Compared:
        named = [each for each in objects if each["metadata"]["name"] == self.only]
        if not named:
            return Compared(self.faults, [])
        live, new = named[-1], self.item.manifest.body
        written = owned_only_by(self.manager, live) if self.manager else self.recorded
        if written is None:
            written = outline(last_applied(live))
        faults = [each for each in self.faults if not _is_excused(each.path, live, new, written)]
        return Compared(faults, _changes(self.resource, live, new, written))


class ImmutableFields(Digest):
    """Of every object of a type, by `namespace/name`, for a snapshot to compare with later."""

    answer_type = dict[str, Json]
    one_at_a_time = True

    @property
    def key(self) -> str:
        return f"immutable|{self.resource}"

    def of(self, objects: list[Json]) -> dict[str, Json]:
        paths = [*(each.path for each in IMMUTABLE_FIELDS[self.resource]), *CONTEXT]
        return {
            f"{meta.get('namespace', '')}/{meta['name']}": _part(each, paths)
            for each in objects
            for meta in [each["metadata"]]
        }


SAVED_FIELDS = {
    resource: ImmutableFields(resource, None, _PURPOSE)
    for resource in IMMUTABLE_FIELDS
    if resource not in PRIVATE
}


def compared(snapshot: Snapshot, item: Incoming, faults: list[Fault]) -> Compared | None:
    """None if the live object cannot be read."""
    resource = item.resource_name
    if not (faults or resource in IMMUTABLE_FIELDS):
        return Compared([], [])
    if snapshot.answer(submissions(snapshot, item)[0]).reason == "offline":  # from a snapshot
        return _with_saved_fields(snapshot, item, faults)
    applier = applier_of(snapshot, item)
    query = Comparison(
        resource,
        item.ref.namespace,
        _PURPOSE,
        item,
        faults,
        applier.manager if applier.server_side else None,
        None if applier.server_side else recorded_outline(snapshot, item),
        version=item.manifest.version,
        only=item.ref.name,
    )
    answer: Compared | None = snapshot.answer(query).value
    return answer


def certain(faults: list[Fault]) -> list[Fault]:
    """Without the live object, which may have the field that is missing."""
    return [each for each in faults if each.says != "is missing"]


def _with_saved_fields(snapshot: Snapshot, item: Incoming, faults: list[Fault]) -> Compared | None:
    resource = item.resource_name
    saved = snapshot.answer(SAVED_FIELDS[resource]).value if resource in SAVED_FIELDS else None
    live = (saved or {}).get(f"{item.ref.namespace or ''}/{item.ref.name}")
    if live is None:
        return None
    new = _without_annotations(item.manifest.body)
    return Compared(certain(faults), _changes(resource, live, new, {}))


def _changes(resource: str, live: Json, new: Json, written: Json) -> list[Fault]:
    try:
        return list(immutable_changes(resource, live, new, written))
    except (TypeError, AttributeError):  # a field of the wrong type, which the schema refuses
        return []


def _is_excused(path: KeyPath, live: Json, new: Json, written: Json) -> bool:
    """An update may repeat what is stored, and keeps a field that its tool did not write."""
    is_built_in = split_api_version(new["apiVersion"])[0] in BUILT_IN_GROUPS
    old: Any = live
    value: Any = new
    wrote: Any = written
    is_merged, is_in_unchanged = True, False
    for step in path:
        is_in_unchanged = _repeats(value, old)
        name = item_names(value)[step] if isinstance(step, int) else step
        if isinstance(step, int):
            old = by_item_name(old) if isinstance(old, list) else {}
            is_merged &= is_built_in and not name.isdigit()  # any other list is replaced
        old, wrote = value_at(old, (name,)), value_at(wrote, (name,))
        value = value_at(value, (step,))
    if value is not None:
        return type(old) is type(value) and old == value
    return is_in_unchanged if old is None else is_merged and wrote is None


def _repeats(new: Any, old: Any) -> bool:
    are_maps = isinstance(new, dict) and isinstance(old, dict)
    return are_maps and all(old.get(key) == each for key, each in new.items())


def _part(obj: Json, paths: list[str]) -> Json:
    kept: Json = {}
    for path in paths:
        if (value := at(obj, path)) is not None:
            *parents, name = path.split(".")
            inner = kept
            for parent in parents:
                inner = inner.setdefault(parent, {})
            inner[name] = _without_annotations(value)
    return kept


def _without_annotations(value: Any) -> Any:
    """Any of them may hold a secret."""
    if isinstance(value, dict):
        return {k: _without_annotations(each) for k, each in value.items() if k != "annotations"}
    return list(map(_without_annotations, value)) if isinstance(value, list) else value
