from typing import Literal

from kdoctor.model.operations import Json, Operation, Write
from kdoctor.operations.writes import guarded_patch


class RemoveFinalizer(Operation, frozen=True):
    """Remove one entry from `metadata.finalizers`, or from a namespace's `spec.finalizers`."""

    finalizer: str
    section: Literal["metadata", "spec"] = "metadata"
    only_while_live: bool = False  # it was agreed to as reversible, which a deletion would end

    def holds(self, current: Json | None) -> bool:
        return self.finalizer not in ((current or {}).get(self.section, {}).get("finalizers") or [])

    def write(self, current: Json) -> Write | None:
        deleted = current["metadata"].get("deletionTimestamp")
        if self.holds(current) or (self.only_while_live and deleted):
            return None
        entries = current[self.section]["finalizers"]
        if self.section == "spec":
            kept = {"finalizers": [entry for entry in entries if entry != self.finalizer]}
            return Write("update", self.target, {**current, "spec": kept}, "finalize")
        changes = []
        for index in reversed(range(len(entries))):  # an entry can be listed twice
            if entries[index] == self.finalizer:
                path = f"/metadata/finalizers/{index}"
                changes.append({"op": "test", "path": path, "value": self.finalizer})
                changes.append({"op": "remove", "path": path})
        return guarded_patch(self.target, current, *changes)
