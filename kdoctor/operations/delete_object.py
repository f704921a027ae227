"""Delete an object, and create it again."""

from kdoctor.model.operations import Json, Operation, Right, Write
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
    request = "delete", ""
    removes_object = True

    @property
    def summary(self) -> str:
        return f"{'Force-delete' if self.immediately else 'Delete'} the {self.target.kind}"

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

    @property
    def returns_by_itself(self) -> bool:
        """Kubernetes makes a Service's own EndpointSlices anew, and would delete a second set."""
        labels = self.backup["metadata"].get("labels") or {}
        manager = labels.get("endpointslice.kubernetes.io/managed-by", "")
        return self.target.kind == "EndpointSlice" and bool(manager.endswith("controller.k8s.io"))

    def write(self, current: Json) -> Write | None:
        return None

    def write_if_absent(self) -> Write:
        """Without its owners: were they gone, the garbage collector would take it at once.

        `Reattach` then gives it back those that are there.
        """
        metadata = {k: v for k, v in self.backup["metadata"].items() if k in _KEPT_METADATA}
        return Write("create", self.target, self.backup | {"metadata": metadata})


class Reattach(Operation, frozen=True):
    """Give a restored object its owner references, with the uids that the owners have now."""

    owners: tuple[Json, ...]

    summary = "Restore the owner references"

    def write(self, current: Json) -> Write | None:
        before = current["metadata"].get("ownerReferences") or []
        if all(each in before for each in self.owners):
            return None
        names = {(each["kind"], each["name"]) for each in self.owners}
        others = [each for each in before if (each["kind"], each["name"]) not in names]
        metadata = {"uid": current["metadata"]["uid"], "ownerReferences": [*others, *self.owners]}
        return Write("merge-patch", self.target, {"metadata": metadata})


class RestoreStatus(Operation, frozen=True):
    """The server drops the status of a new object, if its type has that subresource."""

    status: Json

    summary = "Restore the status"
    request = "merge-patch", "status"

    def write(self, current: Json) -> Write | None:
        writers = current["metadata"].get("managedFields") or ()
        is_newer = any(
            each.get("subresource") or each.get("manager") != "kdoctor" for each in writers
        )
        if is_newer or current.get("status") == self.status:
            return None
        patch = {"metadata": {"uid": current["metadata"]["uid"]}, "status": self.status}
        return Write("merge-patch", self.target, patch, "status")
