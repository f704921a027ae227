"""What a check returns."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from kdoctor.model.operations import Operation
from kdoctor.model.reach import Reach
from kdoctor.model.refs import Location, ObjectRef

Severity = Literal["error", "warning", "info"]
Safety = Literal["routine", "risky", "manual"]
# How wide a fault's harm is, from the widest: no pod can start; no namespace can be deleted; an
# operator, an API or a node is out; single objects.
Harm = Literal["pods", "namespaces", "component", "objects"]

RANK: dict[Severity, int] = {"info": 0, "warning": 1, "error": 2}


class Blocker(Struct, frozen=True, gc=False):
    """Points at the findings about an object, or about one finalizer or webhook of it."""

    object: ObjectRef
    part: str | None = None


class Advice(Struct, frozen=True):
    """A gentle cure for a person to try before the fix. Its precondition has been checked."""

    summary: str
    command: str | None = None


class Fix(Struct, frozen=True, kw_only=True):
    """A repair, as data. A `manual` one has a `command` or `notes` in place of an operation."""

    safety: Safety
    summary: str = ""  # by default, the operation's
    operation: Operation | None = None
    command: str | None = None  # the engine fills in the `kdoctor fix` for an operation
    reversible: bool = False  # derived from the operation; set it only to say that nothing is lost
    undoable_in_part: bool = False  # `undo` restores its object, though not all of its reach
    notes: tuple[str, ...] = ()  # what to know before saying yes
    harmless_hint: str = ""  # when to pass `--harmless`, if that alone would make it routine
    reach: Reach = Reach()  # what else goes, which the engine works out
    needs: tuple[Blocker, ...] = ()  # faults to cure first, besides the finding's causes
    bypasses_causes: bool = False  # when forced, it waits only for what it `needs`
    not_yet: str = ""  # why it must wait, where no finding says so
    live: bool = False  # the object is not being deleted, so `--include-live` is needed
    recheck: bool = False  # the evidence is a condition, which its controller must work out anew
    until: tuple[ObjectRef, ...] = ()  # a stopgap is needed until these objects have gone

    def __post_init__(self) -> None:
        if not self.summary and self.operation:
            force_setattr(self, "summary", self.operation.summary)

    def all_notes(self, most: int | None = None) -> tuple[str, ...]:
        return *self.notes, *self.reach.sentences(most), *filter(None, [self.harmless_hint])

    @classmethod
    def routine(cls, operation: Operation) -> "Fix":
        return cls(safety="routine", operation=operation, reversible=True)

    @classmethod
    def manual(cls, summary: str, command: str | None = None, notes: tuple[str, ...] = ()) -> "Fix":
        return cls(safety="manual", summary=summary, command=command, notes=notes)


class Due(Struct, frozen=True):
    """Work that must be done before the control plane moves to a minor version."""

    minor: int
    work: str = ""  # by default, the summary of the finding's fix
    is_after: bool = False  # it can be done only once the control plane has that version


class Finding(Struct, frozen=True, kw_only=True):
    """What a check says about one fault on one object."""

    code: str
    severity: Severity
    object: ObjectRef
    message: str
    harm: Harm = "objects"  # the summary lists the widest first, and `Next:` is about it
    brief: str = ""  # for the summary, if `message` is long: what is hit, a colon, and the cause
    evidence: tuple[str, ...] = ()
    location: Location | None = None
    details: dict[str, Any] = {}
    advice: tuple[Advice, ...] = ()
    fix: Fix | None = None
    part: str | None = None  # the finalizer or webhook, where one object can have several
    blocked_by: tuple[Blocker, ...] = ()  # those that have findings become causes
    symptom: bool = False  # no fault in itself: if it has causes, they alone set its severity
    comes_first: bool = False  # it is listed before worse findings, as lost data is
    minor: bool = False  # without -v, text leaves out such info, and gives such a warning one line
    reaches_namespace: bool = False  # it lies outside `-n`, but matters there
    nudge: Fix | None = None  # speeds up recovery once the causes are cured
    settles_by: datetime | None = None  # the evidence is about to change, so `fix` waits for it
    schedule: tuple[Due, ...] = ()  # for a cluster upgrade; if empty, it is due before the start


def lacks_only_harmless(finding: Finding) -> bool:
    return bool(finding.fix and finding.fix.harmless_hint)


class LinkedFinding(Finding, frozen=True, kw_only=True):
    """What the engine made of a finding. Its severity is raised to that of its worst cause."""

    check: str
    id: str
    caused_by: tuple[str, ...] = ()  # the ids of those in `blocked_by` that have findings
    prerequisites: tuple[str, ...] = ()  # and of those in `fix.needs`
    is_particular: bool = False  # its evidence is rarely true of the next, as with a manifest


class Unread(Struct, frozen=True):
    """Something that could not be examined, which makes a run incomplete."""

    resource: str
    reason: str
    message: str = ""


class Untested(Struct, frozen=True):
    """A dry run that could not be made, or a read that is not needed. The run stays complete."""

    object: ObjectRef | None  # None for a whole question, which `message` then names
    reason: str
    message: str
    # What people read for all that share it, in place of the messages. It may hold `{objects}`.
    summary: str = ""
    causes_nothing: bool = False  # so it is left out where its check only looks for causes
    minor: bool = False  # nobody can do anything about it, so all such gaps share one line
    command: str = ""  # shows what kdoctor could not read. The message has it too.


class Passed(Struct, frozen=True):
    """Something that was checked in full and is in order, for a change ticket."""

    sentence: str
    items: tuple[tuple[str, str], ...] = ()  # what it covers, each with a sentence for the ticket


class Question(Struct, frozen=True, kw_only=True):
    """One question of a change ticket. What it holds is among the check's results as well."""

    topic: str  # a word or two, for a column
    text: str
    codes: frozenset[str]  # of the findings that answer it
    passed: tuple[Passed, ...]
    unread: tuple[Unread, ...]
    untested: tuple[Untested, ...]
    lacked: frozenset[str]  # the keys of its unanswered queries, which the engine adds as gaps


Result = Finding | Unread | Untested | Passed | Question
