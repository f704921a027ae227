"""The closed set of changes that a fix can ask for, each as the request that makes it."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from kdoctor.model.refs import ObjectRef

Json = dict[str, Any]
Verb = Literal["create", "update", "delete", "json-patch", "merge-patch", "apply"]


class Write(Struct, frozen=True):
    """A request that changes one object."""

    verb: Verb
    target: ObjectRef
    body: Any
    subresource: str = ""
    version: str | None = None


class Operation(Struct, frozen=True):
    """A change to one object, guarded so that it cannot land on a replacement."""

    target: ObjectRef
    verifiable: ClassVar[bool] = True  # whether reading the object shows that it is in effect

    def write(self, current: Json) -> Write | None:
        """The request, given the object as it is now; None if there is nothing to change."""
        raise NotImplementedError

    def write_if_absent(self) -> Write | None:
        """The request for when there is no such object."""
        return None

    def holds(self, current: Json | None) -> bool:
        """Whether the change is in effect."""
        return (self.write(current) if current else self.write_if_absent()) is None


def guarded_patch(target: ObjectRef, current: Json, *changes: Json) -> Write:
    same_object = {"op": "test", "path": "/metadata/uid", "value": current["metadata"]["uid"]}
    return Write("json-patch", target, [same_object, *changes])


def _guarded_delete(target: ObjectRef, current: Json, version: str, **options: Any) -> Write:
    preconditions = {"uid": current["metadata"]["uid"], "resourceVersion": version}
    return Write("delete", target, {"preconditions": preconditions, **options})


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


class DeleteObject(Operation, frozen=True):
    """Delete an object, provided that it is still at the version that was diagnosed."""

    resource_version: str = ""
    immediately: bool = False

    def write(self, current: Json) -> Write:
        version = self.resource_version or current["metadata"]["resourceVersion"]
        grace = {"gracePeriodSeconds": 0} if self.immediately else {}
        return _guarded_delete(self.target, current, version, **grace)


class RemoveWebhook(Operation, frozen=True):
    """Remove one webhook from its configuration, and the configuration with its last one."""

    webhook: str
    service: str | None = None  # `namespace/name` as diagnosed; a re-pointed webhook is left

    def write(self, current: Json) -> Write | None:
        webhooks = current.get("webhooks") or []
        for index, webhook in enumerate(webhooks):
            service = webhook["clientConfig"].get("service")
            points_at = f"{service['namespace']}/{service['name']}" if service else None
            if webhook["name"] != self.webhook or points_at != self.service:
                continue
            if len(webhooks) == 1:
                return _guarded_delete(self.target, current, current["metadata"]["resourceVersion"])
            path = f"/webhooks/{index}"
            unchanged = {"op": "test", "path": path, "value": webhook}
            return guarded_patch(self.target, current, unchanged, {"op": "remove", "path": path})
        return None


class Requeue(Operation, frozen=True):
    """Change an annotation, so that a controller that is backing off looks again now."""

    verifiable = False

    def write(self, current: Json) -> Write:
        meta = current["metadata"]
        annotations = {"kdoctor.io/requeued-from": meta["resourceVersion"]}
        patch = {"metadata": {"uid": meta["uid"], "annotations": annotations}}
        return Write("merge-patch", self.target, patch)


class ToggleAnnotation(Operation, frozen=True):
    """Add an annotation, or take it off again. Each time, the object's controller looks anew."""

    verifiable = False

    def write(self, current: Json) -> Write:
        meta, key = current["metadata"], "kdoctor.io/recheck"
        annotations = {key: None if key in (meta.get("annotations") or {}) else "true"}
        patch = {"metadata": {"uid": meta["uid"], "annotations": annotations}}
        return Write("merge-patch", self.target, patch)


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
