"""A set of objects, and the tool that manages it."""

from dataclasses import dataclass
from typing import NamedTuple

from kdoctor.facts.installations.applier import UNKNOWN, Applier
from kdoctor.model.findings import Unread
from kdoctor.model.refs import Key, ObjectRef

NOT_INSTALLED = "no Helm release of it was found"


class Detach(NamedTuple):
    """What keeps a GitOps parent from deleting its objects when it is deleted."""

    how: str  # "Suspend it"
    patch: str  # a merge patch


@dataclass(frozen=True, kw_only=True)
class Installation:
    ref: ObjectRef
    title: str  # "the Helm release ops/acme"
    noun: str  # what its tool calls it: "release"
    objects: frozenset[Key] = frozenset()  # what its tool deletes with it
    kept: frozenset[Key] = frozenset()  # what its tool installed, and leaves
    members: frozenset[Key] = frozenset()  # what an upgrade compares the new manifests with
    applier: Applier = UNKNOWN
    record: ObjectRef | None = None  # the Helm record that holds their manifests
    records: frozenset[Key] = frozenset()  # where its tool keeps its own state
    removal: str = ""  # the command that removes it
    detach: Detach | None = None  # only a GitOps parent has one, and puts back what is deleted
    to_keep: str = ""  # completes "To keep it, ..."
    caveats: tuple[str, ...] = ()
    is_certain: bool = True  # False if it depends on how it is removed whether `objects` go
    waits: bool = False  # its deletion does not finish until `objects` have gone
    unread: str = ""  # why its objects are not known

    @property
    def gap(self) -> Unread:
        why = f"the objects of {self.title} are not known: {self.unread}"
        return Unread(self.ref.argument, "unknown", why)
