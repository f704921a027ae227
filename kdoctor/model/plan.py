"""A step of a repair, from its planning to its outcome."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from kdoctor.model.findings import Fix, Safety
from kdoctor.model.operations import RemoveWebhook
from kdoctor.model.refs import ObjectRef

Status = Literal[
    "planned",  # will be applied, once agreed to
    "withheld",  # needs a flag or a typed name
    "blocked",  # waits for something that this run does not cure
    "manual",
    "irreversible",  # for `undo`
    "declined",
    "unneeded",  # the fault went, or the object was replaced, before anything was written
    "refused",  # by the dry run or the server
    "failed",
    "applied",
    "reverted",  # applied, and then undone by someone else
]
WENT_WRONG: tuple[Status, ...] = ("refused", "failed", "reverted")


class Step(Struct, frozen=True, kw_only=True):
    finding: str  # its id
    object: ObjectRef
    fix: Fix
    status: Status = "planned"
    reason: str = ""  # the fault, or why the step has its status
    backup: str | None = None
    waits: bool = False  # for an earlier step of the same plan

    @property
    def what(self) -> str:
        operation = self.fix.operation
        webhook = f"{operation.webhook} in " if isinstance(operation, RemoveWebhook) else ""
        return f"{webhook}{self.object}"

    @property
    def is_worth_undoing(self) -> bool:
        lasting = self.fix.operation is not None and self.fix.operation.verifiable
        return self.status == "applied" and self.fix.reversible and lasting

    @property
    def key(self) -> tuple[str, str | None, Safety]:
        """What a yes was given to. Another object or another grade needs a new one."""
        return self.finding, self.object.uid, self.fix.safety


class RunSummary(Struct, frozen=True):
    id: str
    started: datetime
    command: str
    context: str
    changes: int
