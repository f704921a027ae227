from kdoctor.model.operations import Json, Operation, Write
from kdoctor.operations.writes import guarded_delete


class DeleteObject(Operation, frozen=True):
    """Delete an object, provided that it is still at the version that was diagnosed."""

    resource_version: str = ""
    immediately: bool = False

    def write(self, current: Json) -> Write:
        version = self.resource_version or current["metadata"]["resourceVersion"]
        grace = {"gracePeriodSeconds": 0} if self.immediately else {}
        return guarded_delete(self.target, current, version, **grace)
