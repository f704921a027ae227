"""Let some requests pass one webhook, policy or policy binding, and end that again."""

from msgspec.structs import replace

from kdoctor.model.exemption_marks import (
    BINDING,
    CONDITIONS,
    EXCLUDED_RULES,
    NAMESPACE_TESTS,
    entries_at,
    name_for,
)
from kdoctor.model.operations import Json, Operation, Right, Submission, Write
from kdoctor.operations.writes import versioned_patch


class Exempt(Operation, frozen=True):
    """Add a match condition to a webhook or a policy, or an exclusion to a binding."""

    exemption: Json
    webhook: str = ""
    ended: bool = False
    for_good: bool = False  # `undo` must not open the hole again

    # The second is for dry runs alone: they show whether a namespace needs an exemption.
    rights = (Right("patch"), Right("deletecollection"))

    @property
    def leaves_a_trace(self) -> bool:  # type: ignore[override]
        return not self.for_good

    @property
    def summary(self) -> str:
        return "End the exemption" if self.ended else "Add a narrow exemption"

    @property
    def subject(self) -> str:
        return f"{self.webhook} in {self.target}" if self.webhook else str(self.target)

    @property
    def ending(self) -> Operation | None:
        return None if self.ended else replace(self, ended=True, for_good=True)

    def write(self, current: Json) -> Write | None:
        path = self._path
        before = entries_at(current, path)
        after = list(map(self._in_webhook, before)) if self.webhook else self._in(before)
        if after == before:
            return None
        change: Json = {path[-1]: after}
        for key in reversed(path[:-1]):
            change = {key: change}
        if self.target.kind != BINDING:
            return versioned_patch(self.target, current, change)
        # An exclusion has no name, so an annotation says whose it is. Earlier releases wrote
        # none, and their exclusions are told by the manager `kdoctor`: hence another one here.
        mark = {"annotations": {name_for(self.exemption): None if self.ended else "true"}}
        body = versioned_patch(self.target, current, change | {"metadata": mark}).body
        return Submission("merge-patch", self.target, body, manager="kdoctor-exemptions")

    def inverse(self, backup: Json) -> Operation:
        return replace(self, ended=not self.ended)

    @property
    def _path(self) -> tuple[str, ...]:
        if self.webhook:
            return ("webhooks",)
        if self.target.kind != BINDING:
            return CONDITIONS
        return NAMESPACE_TESTS if "key" in self.exemption else EXCLUDED_RULES

    def _in_webhook(self, webhook: Json) -> Json:
        before = webhook.get("matchConditions") or []
        changes = webhook["name"] == self.webhook and self._in(before) != before
        return webhook | {"matchConditions": self._in(before)} if changes else webhook

    def _in(self, entries: list[Json]) -> list[Json]:
        name = self.exemption.get("name")
        others = [e for e in entries if not (e["name"] == name if name else e == self.exemption)]
        if self.ended:
            return others
        return [*entries, self.exemption] if others == entries else entries
