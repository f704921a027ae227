"""The live objects that a CRD's new schema would prune or refuse."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from msgspec import Struct

from kdoctor.checks.manifests.validation.schema_fields import schema_at
from kdoctor.checks.manifests.validation.schemas import Validator
from kdoctor.facts.installations.field_managers import is_by_hand, is_tool
from kdoctor.model.json_fields import KeyPath, show_path
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.resources.crd_schemas import Schema

DROPPED = "would be dropped"


class Misfit(Struct, frozen=True):
    namespace: str | None
    name: str
    path: str
    says: str  # completes the path
    by_others: bool = False  # dropped, and set by someone other than a tool that applies manifests


class Validation(Struct, frozen=True):
    tested: int
    misfits: list[Misfit]


@dataclass(frozen=True)
class Misfits(Digest):
    """The objects are read at `version`, and only their names and field paths are kept."""

    new_version: str
    old: Schema = field(compare=False)
    new: Schema = field(compare=False)
    answer_type = Validation

    def of(self, objects: list[Json]) -> Validation | None:
        try:
            return self._tested(objects) if objects else Validation(0, [])
        except ValueError:  # the schema is invalid, which the CRD's own dry run explains
            return None

    def _tested(self, objects: list[Json]) -> Validation:
        new, old = Validator(self.new), None
        misfits = []
        for obj in objects:
            dropped, faults = new.judge(obj)
            if faults:  # what is invalid already is not this change's doing
                old = old or Validator(self.old)
                known = set(old.judge(obj).faults)
                faults = [each for each in faults if each not in known]
            lost = [
                (path, DROPPED, _is_by_others(obj, path))
                for path, value in dropped
                if self._is_a_loss(path, value)
            ]
            meta = obj["metadata"]
            misfits += [
                Misfit(meta.get("namespace"), meta["name"], show_path(path), says, by_others)
                for path, says, by_others in (*lost, *((*each, False) for each in faults))
            ]
        return Validation(len(objects), misfits)

    def _is_a_loss(self, path: KeyPath, value: Any) -> bool:
        """Nobody chose a default or an empty value."""
        schema = schema_at(self.old, path)
        if isinstance(value, dict):
            return any(self._is_a_loss((*path, name), each) for name, each in value.items())
        return value != [] and (schema.default is None or value != schema.default)


def _is_by_others(obj: Json, path: KeyPath) -> bool:
    for entry in obj["metadata"].get("managedFields") or ():
        manager, owned = entry.get("manager", ""), entry.get("fieldsV1")
        for step in takewhile(lambda each: isinstance(each, str), path):
            owned = owned.get(f"f:{step}") if owned else None
        if owned is not None and (is_by_hand(manager) or not is_tool(manager)):
            return True
    return False
