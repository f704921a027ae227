"""Move a CRD's objects to its storage version."""

from kdoctor.model.operations import Json, Operation, Preparation, Verb, Write
from kdoctor.operations.writes import versioned_patch


class MigrateStorage(Operation, frozen=True):
    """Rewrite every object of a CRD in its storage version, then trim `storedVersions`."""

    storage_version: str
    resource_version: str  # as diagnosed: a change to the CRD may have undone the rewrites
    stale: tuple[str, ...] = ()  # the API versions to clear from managedFields

    @property
    def summary(self) -> str:
        also = " and its managedFields" * bool(self.stale)
        return f"Rewrite every object{also} as {self.storage_version}, then trim storedVersions"

    @property
    def request(self) -> tuple[Verb, str]:
        return "merge-patch", "status"

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.target.name, lambda ref: Rewrite(ref, self.stale))

    def write(self, current: Json) -> Write | None:
        if current["status"]["storedVersions"] == [self.storage_version] and not self.stale:
            return None
        patch = {
            "metadata": {"resourceVersion": self.resource_version},
            "status": {"storedVersions": [self.storage_version]},
        }
        return Write("merge-patch", self.target, patch, "status")


class Rewrite(Operation, frozen=True):
    """A patch that changes no field of the object, and makes the server store it anew."""

    stale: tuple[str, ...] = ()

    leaves_a_trace = False

    @property
    def summary(self) -> str:
        return "Rewrite the object"

    def write(self, current: Json) -> Write:
        entries = current.get("metadata", {}).get("managedFields") or []
        stale = [each for each in entries if each.get("apiVersion") in self.stale]
        if not stale:
            return Write("merge-patch", self.target, {})
        # Managers keep their fields. Of two entries that become alike, the server takes the last.
        moved = [each | {"apiVersion": current["apiVersion"]} for each in stale]
        managed = [*moved, *(each for each in entries if each not in stale)]
        return versioned_patch(self.target, current, {"metadata": {"managedFields": managed}})
