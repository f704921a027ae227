"""A step of a repair, from its planning to its outcome."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kdoctor.model.findings import Fix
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
RUN_LABEL = "kdoctor-run"  # on the Secrets that hold a copy of a run's backups
# What kept a write from being made, where that decides what is done next.
Obstacle = Literal[
    "done-already",
    "being-deleted",
    "not-served",
    "changed",
    "no-right",
    "unconfirmed",  # it was sent, and may have been made
]


class Step(Struct, frozen=True, kw_only=True):
    finding: str  # its id
    code: str = ""
    object: ObjectRef
    fix: Fix
    status: Status = "planned"
    reason: str = ""  # the fault, or why the step has its status
    obstacle: Obstacle | None = None  # code goes by this, and only people by the reason
    backup: str | None = None
    after: tuple[str, ...] = ()  # the findings of the plan's steps that it waits for
    stage: int = 0  # how many rounds of those must pass
    finalizer: str | None = None  # that the finding is about
    product: str | None = None  # that the object is left over from
    command_for_all: str | None = None  # for this step and those like it

    def marked(self, status: Status, reason: str, obstacle: Obstacle | None = None) -> "Step":
        return replace(self, status=status, reason=reason, obstacle=obstacle)

    @property
    def waits(self) -> bool:
        return self.stage > 0

    @property
    def wave(self) -> Hashable:
        """Steps that share this are applied side by side."""
        return self.stage, self.product or self.code

    @property
    def likeness(self) -> Hashable:
        """Steps that share this are shown, confirmed and forced as one."""
        grade = self.fix.safety, self.fix.reversible, self.fix.undoable_in_part
        return self.product or self.code, self.fix.summary, grade

    @property
    def what(self) -> str:
        return self.fix.operation.subject if self.fix.operation else str(self.object)

    @property
    def leaves_a_trace(self) -> bool:
        """False for a mere signal, which can be neither read back nor undone."""
        return self.fix.operation is not None and self.fix.operation.leaves_a_trace

    @property
    def key(self) -> Hashable:
        """What a yes was given to. If any of it changes, the step is shown and must stand anew."""
        warnings = self.fix.notes if self.fix.safety == "risky" else ()
        grade = self.fix.safety, self.fix.reversible, warnings
        return self.finding, self.code, self.object.uid, grade


class RunChange(Struct, frozen=True):
    summary: str
    objects: list[ObjectRef]


class RunSummary(Struct, frozen=True):
    id: str
    started: datetime
    command: str
    context: str
    changes: int
    changed: list[RunChange]
