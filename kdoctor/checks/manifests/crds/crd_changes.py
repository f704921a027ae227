"""The CRDs among the manifests, each beside the one that it replaces."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from msgspec import json

from kdoctor.checks.manifests.crds.schema_diff import Difference, differences
from kdoctor.checks.manifests.input.incoming import is_left_out
from kdoctor.checks.manifests.input.placing import Incoming, given
from kdoctor.checks.manifests.input.replaced import old_manifests
from kdoctor.checks.manifests.validation.formats import as_enforced, strictest_minor
from kdoctor.checks.manifests.validation.schema_fields import ANYTHING
from kdoctor.checks.manifests.validation.schemas import Validator
from kdoctor.model.queries import Objects
from kdoctor.model.snapshot import Snapshot, derived, paired
from kdoctor.resources.crd_schemas import Schema, WholeCrd, WholeVersion
from kdoctor.resources.crds import CRDS, crds_by_name


class SchemaChange(NamedTuple):
    old_version: str
    new_version: str
    old: Schema
    new: Schema
    is_stored: bool  # or else it concerns only the clients of that version
    differences: list[Difference]

    @property
    def narrows(self) -> bool:
        return any(each.kind == "narrows" for each in self.differences)


@dataclass(frozen=True)
class CrdChange:
    item: Incoming
    old: WholeCrd
    new: WholeCrd
    is_applied: bool  # Helm leaves a CRD from crds/ as it is
    minor: int | None  # the Kubernetes version that judges the schemas

    @property
    def is_the_same(self) -> bool:
        return self.old.versions == self.new.versions

    @cached_property
    def unserved(self) -> list[str]:
        return [each for each in self.old.served if each not in self.new.served]

    def validators(self, version: str) -> tuple[Validator, ...]:
        """The old and the new one. Nothing if a schema is missing or invalid."""
        roots = [each.versions[version].schema.root for each in (self.old, self.new)]
        if version not in self._validators:
            self._validators[version] = ()
            with suppress(ValueError):
                made = (Validator(as_enforced(each, self.minor)) for each in roots if each)
                self._validators[version] = tuple(made) if all(roots) else ()
        return self._validators[version]

    @cached_property
    def _validators(self) -> dict[str, tuple[Validator, ...]]:
        return {}

    @cached_property
    def schema_changes(self) -> list[SchemaChange]:
        converts = bool(self.item.crd and self.item.crd.converts_by_webhook)
        return _schema_changes(
            json.encode([self.old.spec.versions, self.new.spec.versions]), converts, self.minor
        )


@lru_cache(maxsize=4096)  # so that it lasts from one round of reading to the next
def _schema_changes(versions: bytes, converts: bool, minor: int | None) -> list[SchemaChange]:
    """`versions` are the old and the new ones, in JSON since a schema cannot be hashed."""
    old, new = json.decode(versions, type=list[list[WholeVersion]])
    found = []
    for was, now in product(old, new):
        # With no converter, an object moves to a new storage version just as it is.
        moves = was.storage and now.storage and not converts
        stays = was.name == now.name and (now.served or now.storage)
        roots = was.schema.root or ANYTHING, now.schema.root or ANYTHING
        if not (was.served and (moves or stays)) or roots[0] == roots[1]:
            continue
        roots = as_enforced(roots[0], minor), as_enforced(roots[1], minor)
        if changes := list(differences(*roots)):
            found.append(
                SchemaChange(was.name, now.name, *roots, was.storage or now.storage, changes)
            )
    return sorted(found, key=lambda each: not each.is_stored)


@derived
def crd_changes(snapshot: Snapshot) -> dict[str, CrdChange]:
    crds = [item for item in given(snapshot) if item.whole_crd and not item.manifest.draft]
    minor = strictest_minor(snapshot)
    return {
        item.ref.name: CrdChange(item, old, item.whole_crd, not is_left_out(snapshot, item), minor)
        for item, old in paired(lambda item: _old(snapshot, item.ref.name), crds)
        if item.whole_crd
    }


def _old(snapshot: Snapshot, name: str) -> WholeCrd | None:
    """The live one counts, whatever the old manifests say."""
    if snapshot.options.change.offline:
        return next(
            (e.whole_crd for e in old_manifests(snapshot) if e.ref.is_crd and e.ref.name == name),
            None,
        )
    if name not in crds_by_name(snapshot):
        return None
    query = Objects(
        CRDS.resource, WholeCrd, name=name, optional="what changes in the CRDs' schemas"
    )
    return next(iter(snapshot.objects(query)), None)
