"""A set of objects, and the tool that manages it."""

from dataclasses import dataclass

from kdoctor.model.refs import Key, ObjectRef


@dataclass(frozen=True, kw_only=True)
class Installation:
    ref: ObjectRef
    title: str  # "the Helm release ops/acme"
    noun: str  # what its tool calls it: "release"
    objects: frozenset[Key]  # what its tool deletes with it
    kept: frozenset[Key] = frozenset()  # what its tool installed, and leaves
    records: frozenset[Key] = frozenset()  # where its tool keeps its own state
    removal: str  # the command that removes it
    delete_hooks: tuple[str, ...] = ()
