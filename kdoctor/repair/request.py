"""The arguments of `fix` that say what to repair."""

from msgspec import Struct

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import ObjectRef


class Request(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """Saved plans store it."""

    names: tuple[str, ...] = ()
    finalizers: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = ()
    only: tuple[ObjectRef, ...] = ()
    include_live: bool = False
    force: bool = False
    at_prompt: bool = False  # someone is there to type a risky step's name

    @property
    def has_selector(self) -> bool:
        return bool(self.finalizers or self.webhooks or self.only)

    @property
    def clearing(self) -> tuple[str, ...]:
        """The finalizers that are to come off every object, as a cleanup hook asks."""
        return self.finalizers if self.include_live else ()

    def forces(self, finding: LinkedFinding) -> bool:
        return self.force and self.has_selector and self.selects(finding)

    def selects(self, finding: LinkedFinding) -> bool:
        return (
            (not self.finalizers or finding.details.get("finalizer") in self.finalizers)
            and (not self.webhooks or finding.details.get("webhook") in self.webhooks)
            and (not self.only or any(finding.object.key == ref.key for ref in self.only))
        )
