"""How a tool applies manifests, and what it does with objects that drop out of them."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from kdoctor.model.json_fields import KeyPath
from kdoctor.model.options import Tool
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot

Marks = dict[str, str]  # labels, annotations, or both together
Fate = Literal["deleted", "deleted-once-confirmed", "kept"]


class Subject(NamedTuple):
    """A manifest that is about to be applied."""

    ref: ObjectRef
    labels: Marks
    annotations: Marks
    live: Metadata | None
    from_crds_folder: bool


class Hook(NamedTuple):
    deleted_first: bool  # what is left of an earlier run
    deleted_afterwards: bool
    is_created: bool = False  # and not applied, so that it fails if it still exists
    deleted_on_failure: bool = False  # of any other manifest


class IgnoreRule(NamedTuple):
    """Fields that a tool leaves as they are."""

    patterns: tuple[str, str, str, str]  # for the group, kind, namespace and name
    pointers: tuple[str, ...]


def ignored_in(rules: tuple[IgnoreRule, ...], subject: Subject) -> tuple[KeyPath, ...]:
    return tuple(
        tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
        for patterns, pointers in (rules if subject.live else ())
        if all(map(fnmatchcase, (e or "" for e in subject.ref.key), patterns))
        for pointer in pointers
        if pointer.startswith("/")
    )


@dataclass(frozen=True)
class Applier:
    """A tool that heeds marks on objects overrides the methods."""

    tool: Tool | None  # None: nothing tells
    title: str
    manager: str = ""  # its field manager
    run_by: Tool | None = None  # the GitOps tool that runs it, if it is Helm
    server_side: bool = False
    replaces: bool = False  # it sends the whole object in place of the live one
    has_both_ways: bool = False  # the live objects show whether it applies server-side
    forces: bool = True  # it takes fields from other managers
    takes_its_old_fields: bool = False  # those of its own merges on the client, so far
    strict: bool = True  # an unknown field is refused, and not dropped
    annotates: bool = False  # it copies each object into last-applied-configuration
    recreates: Literal["always", "if-invalid"] | None = None  # it deletes it, and creates it anew
    reinstalls: str = ""  # a clause, if it uninstalls all before it applies the manifests
    after_a_failure: Literal["uninstalls", "rolls back"] | None = None
    ignore_rules: tuple[IgnoreRule, ...] = ()
    creates_namespace: str = ""  # which one, if it is missing
    adopts: bool = True  # objects that it did not create
    prunes: bool | None = True  # None: it depends on how it is run
    orphans: bool = False  # the dependents of what it prunes or uninstalls stay
    to_keep: str = ""  # completes "To keep it, ..."
    to_recreate: str = ""  # completes "To have it deleted and created anew instead, ..."
    to_stop_recreating: str = ""  # a sentence
    to_upgrade_crds: str = ""  # a sentence, if it can be told to
    to_apply_server_side: str = (
        "Use `kubectl apply --server-side`, the first time with --force-conflicts"
    )
    # Only `for_object` sets these.
    skips: bool = False
    ignored: tuple[KeyPath, ...] = ()  # fields that keep their live values
    refuses: tuple[str, str] | None = None  # why it would, before it asks the server, and the cure
    hook: Hook | None = None

    def for_object(self, snapshot: Snapshot, subject: Subject) -> "Applier":
        return self

    def fate_if_dropped(self, ref: ObjectRef, labels: Marks, annotations: Marks) -> Fate:
        """Of a live object with these marks, once the manifests no longer have it."""
        return "kept" if self.prunes is False else "deleted"


def listed_in(annotations: Marks, key: str) -> list[str]:
    return list(filter(None, map(str.strip, annotations.get(key, "").split(","))))


KUBECTL = Applier("kubectl", "kubectl apply", annotates=True, prunes=False)
SERVER_SIDE = Applier(
    "server-side", "server-side apply", "kubectl", server_side=True, forces=False, prunes=False
)
