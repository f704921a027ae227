from kdoctor.model.operations import Json, Operation, Write


class MigrateStorage(Operation, frozen=True):
    """Rewrite every object of a CRD in its storage version, then trim `storedVersions`."""

    storage_version: str
    resource_version: (
        str  # of the CRD as diagnosed: a change since then may have undone the rewrites
    )

    def write(self, current: Json) -> Write | None:
        if current["status"]["storedVersions"] == [self.storage_version]:
            return None
        patch = {
            "metadata": {"resourceVersion": self.resource_version},
            "status": {"storedVersions": [self.storage_version]},
        }
        return Write("merge-patch", self.target, patch, "status")
