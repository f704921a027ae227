from kdoctor.model.operations import Json, Operation, Write
from kdoctor.operations.writes import guarded_delete, guarded_patch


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
                return guarded_delete(self.target, current, current["metadata"]["resourceVersion"])
            path = f"/webhooks/{index}"
            unchanged = {"op": "test", "path": path, "value": webhook}
            return guarded_patch(self.target, current, unchanged, {"op": "remove", "path": path})
        return None
