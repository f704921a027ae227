"""Move a CRD's objects to its storage version."""

from kdoctor.model.migration import Losses, Migration
from kdoctor.model.operations import Json, Operation, Write


class MigrateStorage(Operation, frozen=True):
    """Rewrite every object of a CRD in its storage version, then trim `storedVersions`."""

    storage_version: str
    resource_version: str  # as diagnosed: a change to the CRD may have undone the rewrites
    stale: tuple[str, ...] = ()  # this and the next two as in `Migration`
    stored: tuple[str, ...] = ()
    converted: tuple[str, ...] = ()
    accepted: Losses = Losses()  # what the user was told; nothing else may be lost

    request = "merge-patch", "status"

    @property
    def summary(self) -> str:
        also = " and its managedFields" if self.stale else ""
        return f"Rewrite every object{also} as {self.storage_version}, then trim storedVersions"

    @property
    def migration(self) -> Migration:
        return Migration(
            self.target.name,
            None,
            "what a migration to the storage version would lose",
            self.stored,
            self.stale,
            self.converted,
            version=self.storage_version,
        )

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

    version: str | None = None  # the storage version: a write through any other could lose more
    resource_version: str | None = None  # as compared
    managed_fields: list[Json] | None = None  # if they change

    leaves_a_trace = False
    summary = "Rewrite the object"

    def write(self, current: Json) -> Write:
        given = {"resourceVersion": self.resource_version, "managedFields": self.managed_fields}
        metadata = {key: value for key, value in given.items() if value}
        return Write("merge-patch", self.target, {"metadata": metadata}, version=self.version)
