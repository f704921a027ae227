"""Let some requests pass one webhook or one policy binding, and end that again."""

from msgspec.structs import replace

from kdoctor.model.operations import Json, Operation, Write
from kdoctor.operations.writes import versioned_patch


class Exempt(Operation, frozen=True):
    """Add a match condition to a webhook or, with no `webhook`, an exclusion to a binding."""

    exemption: Json
    webhook: str = ""
    ended: bool = False

    @property
    def summary(self) -> str:
        return "End the exemption" if self.ended else "Add a narrow exemption"

    @property
    def subject(self) -> str:
        return f"{self.webhook} in {self.target}" if self.webhook else str(self.target)

    def write(self, current: Json) -> Write | None:
        if self.webhook:
            before = current.get("webhooks") or []
            after = [self._in_webhook(each) for each in before]
            change: Json = {"webhooks": after}
        else:
            before = (current["spec"].get("matchResources") or {}).get("excludeResourceRules") or []
            after = self._in(before)
            change = {"spec": {"matchResources": {"excludeResourceRules": after}}}
        return None if after == before else versioned_patch(self.target, current, change)

    def inverse(self, backup: Json) -> Operation:
        return replace(self, ended=not self.ended)

    def _in_webhook(self, webhook: Json) -> Json:
        before = webhook.get("matchConditions") or []
        changes = webhook["name"] == self.webhook and self._in(before) != before
        return webhook | {"matchConditions": self._in(before)} if changes else webhook

    def _in(self, entries: list[Json]) -> list[Json]:
        if self.ended:
            return [each for each in entries if each != self.exemption]
        return entries if self.exemption in entries else [*entries, self.exemption]
