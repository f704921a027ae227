"""Remove a finalizer, and put it back."""

from typing import Literal

from kdoctor.model.operations import Json, Operation, Right, Verb, Write
from kdoctor.operations.writes import (
    finalizer_removal,
    finalizers_in,
    guarded_patch,
    versioned_patch,
)

_STILL_LIVE = {"op": "test", "path": "/metadata/deletionTimestamp", "value": None}


class RemoveFinalizer(Operation, frozen=True):
    """Remove one entry from `metadata.finalizers`, or from a namespace's `spec.finalizers`."""

    finalizer: str
    section: Literal["metadata", "spec"] = "metadata"
    only_while_live: bool = False  # it was agreed to as reversible, which a deletion would end

    rights = (Right("patch"), Right("update", "", ("namespaces/finalize",)))

    @property
    def summary(self) -> str:
        return f"Remove the finalizer {self.finalizer}"

    @property
    def request(self) -> tuple[Verb, str]:
        return ("update", "finalize") if self.section == "spec" else ("json-patch", "")

    @property
    def destroys(self) -> bool:
        """An object that is being deleted goes with its last finalizer."""
        return not self.only_while_live

    def holds(self, current: Json | None) -> bool:
        return self.finalizer not in finalizers_in(current, self.section)

    def write(self, current: Json) -> Write | None:
        deleted = current["metadata"].get("deletionTimestamp")
        if self.holds(current) or (self.only_while_live and deleted):
            return None
        entries = finalizers_in(current, self.section)
        if self.section == "spec":
            return _finalize(self, current, [each for each in entries if each != self.finalizer])
        changes = finalizer_removal(entries, [self.finalizer])
        guards = [_STILL_LIVE] if self.only_while_live else []
        return guarded_patch(self.target, current, *guards, *changes)

    def inverse(self, backup: Json) -> Operation:
        position = finalizers_in(backup, self.section).index(self.finalizer)
        return RestoreFinalizer(self.target, self.finalizer, self.section, position)


class RestoreFinalizer(Operation, frozen=True):
    finalizer: str
    section: Literal["metadata", "spec"]
    position: int

    @property
    def summary(self) -> str:
        return f"Restore the finalizer {self.finalizer}"

    def holds(self, current: Json | None) -> bool:
        return self.finalizer in finalizers_in(current, self.section)

    def write(self, current: Json) -> Write | None:
        if self.holds(current) or current["metadata"].get("deletionTimestamp"):
            return None
        entries = finalizers_in(current, self.section)
        entries.insert(self.position, self.finalizer)
        if self.section == "spec":
            return _finalize(self, current, entries)
        return versioned_patch(self.target, current, {"metadata": {"finalizers": entries}})


def _finalize(operation: Operation, namespace: Json, entries: list[str]) -> Write:
    body = namespace | {"spec": {"finalizers": entries}}
    return Write("update", operation.target, body, "finalize")
