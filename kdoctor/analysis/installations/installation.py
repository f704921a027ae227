"""A set of objects, and the tool that manages it."""

from collections.abc import Sequence
from dataclasses import dataclass

from kdoctor.analysis.installations.applier import APPLIERS, Applier
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Unread
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some


@dataclass(frozen=True, kw_only=True)
class Installation:
    ref: ObjectRef
    title: str  # "the Helm release ops/acme"
    noun: str  # what its tool calls it: "release"
    objects: frozenset[Key] = frozenset()  # what its tool deletes with it
    kept: frozenset[Key] = frozenset()  # what its tool installed, and leaves
    members: frozenset[Key] = frozenset()  # what an upgrade compares the new manifests with
    applier: Applier = APPLIERS[None]
    record: ObjectRef | None = None  # the Helm record that holds their manifests
    records: frozenset[Key] = frozenset()  # where its tool keeps its own state
    removal: str = ""  # the command that removes it
    to_keep: str = ""  # completes "To keep it, ..."
    caveats: tuple[str, ...] = ()
    is_certain: bool = True  # False if it depends on how it is removed whether `objects` go
    waits: bool = False  # its deletion does not finish until `objects` have gone
    unread: str = ""  # why its objects are not known

    @property
    def gap(self) -> Unread:
        why = f"the objects of {self.title} are not known: {self.unread}"
        return Unread(self.ref.argument, "unknown", why)


def the_one(
    snapshot: Snapshot, what: str, name: str, found: Sequence[tuple[ObjectRef, set[str | None]]]
) -> int:
    """The index of the one that has this name, and `-n` among its namespaces."""
    home = snapshot.options.change.home
    nearby = {n: ref for n, (ref, homes) in enumerate(found) if home is None or home in homes}
    named = {n: f"{ref.namespace}/{name}" for n, ref in nearby.items() if ref.name == name}
    if len(named) > 1:
        raise KdoctorError(
            f"Several {what}s are named {name} ({some(named.values())}); choose with -n."
        )
    if not named:
        where = f" in the namespace {home}" if home else ""
        hint = did_you_mean(name, (ref.name for ref in nearby.values()))
        raise NoSuchInstallation(f"There is no {what} {name}{where}{hint}.")
    return next(iter(named))


class NoSuchInstallation(KdoctorError):
    pass
