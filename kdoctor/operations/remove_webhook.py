"""Remove a webhook from its configuration, and put it back."""

from msgspec.structs import replace

from kdoctor.model.operations import Json, Operation, Right, Write
from kdoctor.model.words import some
from kdoctor.operations.delete_object import Recreate
from kdoctor.operations.writes import guarded_delete, guarded_patch, versioned_patch


class RemoveWebhook(Operation, frozen=True):
    """Remove one webhook from its configuration, and the configuration with its last one."""

    webhook: str
    service: str | None = None  # `namespace/name` as diagnosed; a re-pointed webhook is left

    rights = (Right("patch"), Right("delete"), Right("create"))
    summary = "Remove the webhook from its configuration"
    removes_object = True

    @property
    def subject(self) -> str:
        return f"{self.webhook} in {self.target}"

    def write(self, current: Json) -> Write | None:
        webhooks = current.get("webhooks") or []
        for index, webhook in enumerate(webhooks):
            service = webhook["clientConfig"].get("service")
            points_at = f"{service['namespace']}/{service['name']}" if service else None
            if webhook["name"] != self.webhook or points_at != self.service:
                continue
            if len(webhooks) == 1:
                return guarded_delete(self.target, current, current["metadata"]["resourceVersion"])
            path = f"/webhooks/{index}"
            unchanged = {"op": "test", "path": path, "value": webhook}
            return guarded_patch(self.target, current, unchanged, {"op": "remove", "path": path})
        return None

    def inverse(self, backup: Json) -> Operation:
        order = tuple(webhook["name"] for webhook in backup["webhooks"])
        removed = backup["webhooks"][order.index(self.webhook)]
        return RestoreWebhooks(self.target, backup | {"webhooks": [removed]}, order)


class RestoreWebhooks(Recreate, frozen=True):
    """`backup` is the configuration with just the webhooks that were removed."""

    order: tuple[str, ...]

    goes_last = True  # once back, a dead webhook refuses the other steps

    @property
    def summary(self) -> str:
        return f"Restore the webhook {some(each['name'] for each in self.backup['webhooks'])}"

    def joined(self, later: Operation) -> Operation | None:
        """Once created again, the configuration has a new uid, and a second step would leave it."""
        if not isinstance(later, RestoreWebhooks):
            return None
        order = tuple(dict.fromkeys(self.order + later.order))
        # A removal that was tried again is in the journal twice.
        removed = {w["name"]: w for each in (self, later) for w in each.backup["webhooks"]}
        webhooks = [removed[name] for name in order if name in removed]
        return replace(self, backup=self.backup | {"webhooks": webhooks}, order=order)

    def write(self, current: Json) -> Write | None:
        webhooks = list(current.get("webhooks") or [])
        present = {webhook["name"] for webhook in webhooks}
        missing = [webhook for webhook in self.backup["webhooks"] if webhook["name"] not in present]
        for webhook in missing:
            webhooks.insert(self.order.index(webhook["name"]), webhook)
        return versioned_patch(self.target, current, {"webhooks": webhooks}) if missing else None
