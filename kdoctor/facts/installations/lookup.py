"""Finds the installation that the user means by a name."""

from collections.abc import Sequence
from typing import NamedTuple

from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import some


class Wanted(NamedTuple):
    kind: str  # as the user writes it
    name: str
    namespace: str | None
    may_be_elsewhere: bool = False  # the namespace only decides between namesakes


class NoSuchInstallation(KdoctorError):
    pass


def the_one(what: str, wanted: Wanted, found: Sequence[tuple[ObjectRef, set[str | None]]]) -> int:
    """The index of the one that has this name, and the wanted namespace among its own."""
    name, home = wanted.name, wanted.namespace
    nearby = {n: ref for n, (ref, homes) in enumerate(found) if home is None or home in homes}
    named = {n: f"{ref.namespace}/{name}" for n, ref in nearby.items() if ref.name == name}
    if len(named) > 1:
        how = (
            f"write {wanted.kind}/NAMESPACE/{name}" if wanted.may_be_elsewhere else "choose with -n"
        )
        raise KdoctorError(f"Several {what}s are named {name} ({some(named.values())}); {how}.")
    if named:
        return next(iter(named))
    if home and wanted.may_be_elsewhere:
        return the_one(what, wanted._replace(namespace=None), found)
    where = f" in the namespace {home}" if home else ""
    hint = did_you_mean(name, (ref.name for ref in nearby.values()))
    raise NoSuchInstallation(f"There is no {what} {name}{where}{hint}.")
