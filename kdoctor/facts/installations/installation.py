"""A set of objects, and the tool that manages it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kdoctor.facts.installations.applier import Applier
from kdoctor.facts.installations.helm.applying import UNKNOWN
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
    spared: frozenset[Key] = frozenset()  # members that no upgrade deletes
    # What an upgrade deletes once the object that it belongs to has gone.
    followers: dict[Key, Key] = field(default_factory=dict, compare=False)
    hooks: frozenset[Key] = frozenset()  # what is deleted because it is a hook of the removal
    delete_hooks: tuple[str, ...] = ()  # the names of the Helm hooks that the removal runs
    needs_confirmation: frozenset[Key] = frozenset()  # the removal halts until someone says yes
    orphans: bool = False  # the dependents of `objects` stay
    home: str = ""  # where manifests go that name no namespace
    overrules_namespaces: bool = False  # and those that name one
    applier: Applier = UNKNOWN
    record: ObjectRef | None = None  # the Helm record that holds their manifests
    records: frozenset[Key] = frozenset()  # where its tool keeps its own state
    removal: str = ""  # the command that removes it, if there is one that can be pasted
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
