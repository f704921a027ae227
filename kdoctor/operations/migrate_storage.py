"""Move a CRD's objects to its storage version."""

from kdoctor.model.operations import Json, Operation, Preparation, Verb, Write


class MigrateStorage(Operation, frozen=True):
    """Rewrite every object of a CRD in its storage version, then trim `storedVersions`."""

    storage_version: str
    resource_version: str  # as diagnosed: a change to the CRD may have undone the rewrites

    @property
    def summary(self) -> str:
        return f"Rewrite every object as {self.storage_version}, then trim storedVersions"

    @property
    def request(self) -> tuple[Verb, str]:
        return "merge-patch", "status"

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.target.name, Rewrite)

    def write(self, current: Json) -> Write | None:
        if current["status"]["storedVersions"] == [self.storage_version]:
            return None
        patch = {
            "metadata": {"resourceVersion": self.resource_version},
            "status": {"storedVersions": [self.storage_version]},
        }
        return Write("merge-patch", self.target, patch, "status")


class Rewrite(Operation, frozen=True):
    """An empty patch, which makes the server store the object anew."""

    leaves_a_trace = False

    @property
    def summary(self) -> str:
        return "Rewrite the object"

    def write(self, current: Json) -> Write:
        return Write("merge-patch", self.target, {})
