"""What is known about well-known finalizers."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.model.redaction import REDACTED
from kdoctor.model.refs import Resource
from kdoctor.model.rules import KnownFinalizer
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot


@cache
def built_in() -> tuple[KnownFinalizer, ...]:
    data = files(__package__).joinpath("finalizers.json").read_bytes()
    return msgspec.json.decode(data, type=tuple[KnownFinalizer, ...])


def known_on(snapshot: Snapshot, resource: Resource, finalizer: str) -> KnownFinalizer | None:
    """The entry for a finalizer on objects of this type. `--harmless` counts where none is."""
    options = snapshot.options
    known = look_up(finalizer, options.finalizers, resource)
    if not known and finalizer in options.harmless:
        return KnownFinalizer(finalizer, "bookkeeping")
    return known


@cache
def look_up(
    finalizer: str, own: tuple[KnownFinalizer, ...] = (), resource: Resource | None = None
) -> KnownFinalizer | None:
    """The first entry that matches. With no resource, it is one that is about every kind."""
    return next((each for each in entries_for(finalizer, own) if _is_about(each, resource)), None)


@cache
def entries_for(finalizer: str, own: tuple[KnownFinalizer, ...]) -> list[KnownFinalizer]:
    """In the order that they count. The user's `own` win, except over Kubernetes' finalizers."""
    theirs, ours = (
        [known for known in entries if _is_named(known, finalizer)] for entries in (own, built_in())
    )
    return ours if ours and ours[0].risk == "kubernetes" else theirs + ours


def is_among(
    snapshot: Snapshot, given: tuple[str, ...], resource: Resource, finalizer: str
) -> bool:
    """Whether a flag names it. Where operators share a name, the user's entries say whose it is."""
    own = [each for each in snapshot.options.finalizers if _is_named(each, finalizer)]
    return finalizer in given and (not own or any(_is_about(each, resource) for each in own))


def _is_about(known: KnownFinalizer, resource: Resource | None) -> bool:
    if not known.kinds or resource is None:
        return not known.kinds
    bare = resource.kind.lower(), resource.plural
    names = *bare, *(f"{name}.{resource.group}" for name in bare)
    return any(fnmatchcase(name, glob.lower()) for glob in known.kinds for name in names)


def _is_named(known: KnownFinalizer, finalizer: str) -> bool:
    """Most of the hundreds of entries are plain names, and not worth compiling."""
    return fnmatchcase(finalizer, known.name) if is_glob(known.name) else finalizer == known.name


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


def is_kubernetes_own(finalizer: str) -> bool:
    known = look_up(finalizer)
    return known is not None and known.risk == "kubernetes"


def applies_to(known: KnownFinalizer, meta: Metadata) -> bool:
    """Whether the entry's risk holds for this object. A value that we do not keep may match."""
    key, _, value = known.only_if.partition("=")
    return not key or meta.annotations.get(key) in (value, REDACTED)


def guards_something(known: KnownFinalizer | None, meta: Metadata) -> bool:
    """Whether stripping it loses data or leaks something outside the cluster."""
    return bool(known and known.risk in ("data-loss", "leaks-external") and applies_to(known, meta))
