"""What is known about well-known finalizers."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.model.redaction import REDACTED
from kdoctor.model.rules import KnownFinalizer
from kdoctor.model.shapes import Metadata


@cache
def built_in() -> tuple[KnownFinalizer, ...]:
    data = files(__package__).joinpath("finalizers.json").read_bytes()
    return msgspec.json.decode(data, type=tuple[KnownFinalizer, ...])


@cache
def look_up(finalizer: str, own: tuple[KnownFinalizer, ...] = ()) -> KnownFinalizer | None:
    """The first entry that matches. The user's `own` win, except over Kubernetes' finalizers."""
    theirs, ours = (
        next((known for known in entries if _is_named(known, finalizer)), None)
        for entries in (own, built_in())
    )
    return ours if ours and ours.risk == "kubernetes" else theirs or ours


def _is_named(known: KnownFinalizer, finalizer: str) -> bool:
    """Most of the hundreds of entries are plain names, and not worth compiling."""
    is_plain = set("*?[").isdisjoint(known.name)
    return finalizer == known.name if is_plain else fnmatchcase(finalizer, known.name)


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
