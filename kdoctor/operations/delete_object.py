"""Delete an object, and create it again."""

from kdoctor.model.operations import Json, Operation, Right, Verb, Write
from kdoctor.operations.writes import guarded_delete

_KEPT_METADATA = ("name", "namespace", "labels", "annotations", "finalizers")


class DeleteObject(Operation, frozen=True):
    """Delete an object, provided that it is still at the version that was diagnosed."""

    resource_version: str = ""
    immediately: bool = False

    # To create a role or a binding again takes the right to grant what one does not hold.
    rights = (
        Right("delete"),
        Right("create"),
        *(
            Right(verb, "rbac.authorization.k8s.io", ("clusterroles", "roles"))
            for verb in ("bind", "escalate")
        ),
    )

    @property
    def summary(self) -> str:
        return f"{'Force-delete' if self.immediately else 'Delete'} the {self.target.kind}"

    @property
    def request(self) -> tuple[Verb, str]:
        return "delete", ""

    @property
    def destroys(self) -> bool:
        """An APIService is a mere pointer. Other objects have dependents, or a process."""
        return not self.target.is_api_service

    def write(self, current: Json) -> Write:
        version = self.resource_version or current["metadata"]["resourceVersion"]
        grace = {"gracePeriodSeconds": 0} if self.immediately else {}
        return guarded_delete(self.target, current, version, **grace)

    def inverse(self, backup: Json) -> Operation:
        return Recreate(self.target, backup)


class Recreate(Operation, frozen=True):
    backup: Json

    @property
    def summary(self) -> str:
        return f"Create the {self.target.kind} again"

    def write(self, current: Json) -> Write | None:
        return None

    def write_if_absent(self) -> Write:
        """Without its owners: were they gone, the garbage collector would take it at once."""
        metadata = {k: v for k, v in self.backup["metadata"].items() if k in _KEPT_METADATA}
        body = {key: value for key, value in self.backup.items() if key != "status"}
        return Write("create", self.target, body | {"metadata": metadata})
