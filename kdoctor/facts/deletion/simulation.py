"""All that goes along with the objects of an installation."""

from dataclasses import dataclass, replace
from functools import cached_property

from kdoctor.facts import installations
from kdoctor.facts.deletion.claims import claims_deleted_with
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.model.queries import Sweep
from kdoctor.model.refs import Key, ObjectRef, crd_ref, namespace_ref
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_uid, contents, existing


@dataclass(frozen=True)
class Removal:
    installation: Installation
    doomed: dict[Key, Entry]  # its objects that exist, and all that goes with them
    nested: dict[Key, Installation]  # the GitOps parents among those
    gone_before: frozenset[Key] = frozenset()  # what earlier steps have deleted

    @cached_property
    def uids(self) -> set[str | None]:
        return {entry.metadata.uid for entry in self.doomed.values()}

    @cached_property
    def takes_a_workload(self) -> bool:
        return any(key[:2] in POD_SETS for key in self.doomed)

    @property
    def with_nested(self) -> tuple[Installation, ...]:
        return self.installation, *self.nested.values()

    def takes(self, ref: ObjectRef) -> bool:
        return ref.key in self.installation.objects or ref.key in self.doomed

    def after(self, gone: frozenset[Key]) -> "Removal":
        doomed = {key: entry for key, entry in self.doomed.items() if key not in gone}
        return replace(self, doomed=doomed, gone_before=gone)

    def is_own(self, key: Key) -> bool:
        """Whether a tool installed it, and so can install it again."""
        return any(key in each.objects or key in each.records for each in self.with_nested)


def simulate(snapshot: Snapshot, installation: Installation) -> Removal:
    """Follows namespaces, CRDs, pruning GitOps parents, owners and claims' retention policies."""
    doomed: dict[Key, Entry] = {}
    nested: dict[Key, Installation] = {}
    new = existing(snapshot, installation.objects | installation.hooks)
    while new:
        doomed |= {entry.ref.key: entry for entry in new}
        parents = {e.ref.key: installations.managed_by(snapshot, e) for e in new}
        pruning = {key: each for key, each in parents.items() if each and each.is_certain}
        if pruning:
            snapshot.need(Sweep(whole_cluster=True))
        nested |= pruning
        orphaning = {
            key for each in (installation, *nested.values()) if each.orphans for key in each.objects
        }
        owners = [entry for key, entry in doomed.items() if key not in orphaning]
        further = [
            *(inside for entry in new for inside in contents(snapshot, entry)),
            *(e for one in pruning.values() for e in existing(snapshot, one.objects | one.hooks)),
            *(claim for entry in owners for claim in claims_deleted_with(snapshot, entry)),
            *collected_with(snapshot, owners),
        ]
        new = [entry for entry in further if entry.ref.key not in doomed]
    return Removal(installation, doomed, nested)


def takers(snapshot: Snapshot, removal: Removal) -> dict[Key, list[Key]]:
    """For each object that goes, those that may take it along."""
    found: dict[Key, list[Key]] = {}
    for key, entry in removal.doomed.items():
        owners = (by_uid(snapshot).get(each.uid) for each in entry.metadata.owner_references)
        found.setdefault(key, []).extend(each.ref.key for each in owners if each)
        found[key] += namespace_ref(key[2] or "").key, crd_ref(entry.resource.name).key
        for claim in claims_deleted_with(snapshot, entry):
            found.setdefault(claim.ref.key, []).append(key)
    return found
