"""Judge namespaced manifests for a team that may read nothing but its own namespaces."""

from collections.abc import Iterator, Sequence

from kdoctor.checks.manifests.input.pairing import default_home, olds
from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.manifests.input.replaced import (
    owners,
    parts,
    replaced,
    replaces_nothing,
    replacing,
)
from kdoctor.checks.manifests.pruning.dropped import dropped
from kdoctor.checks.manifests.pruning.recreated import deleted_by_applying
from kdoctor.model.check import Confinement
from kdoctor.model.findings import Unread
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import Key
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.data_kinds import types_holding


def _homes(snapshot: Snapshot) -> list[str]:
    """Where the manifests go; nothing if one of them is cluster-scoped."""
    homes = [
        (each.namespace or default_home(snapshot)) if resource.namespaced else None
        for each in snapshot.options.change.manifests
        if (resource := snapshot.discovery.of_kind(each.group, each.kind))
    ]
    return sorted(set(filter(None, homes))) if all(homes) else []


def _needless(snapshot: Snapshot, gaps: Sequence[Unread]) -> list[Unread]:
    if not all(each.bundle or each.installation for each in olds(snapshot)):
        return []  # what the manifests replace may be among what is unread
    needed = _needed_yet_unread(snapshot)
    return [gap for gap in gaps if gap.resource not in needed]


def _needed_yet_unread(snapshot: Snapshot) -> set[str]:
    unread_at_home = {
        query.resource
        for query in snapshot.queries
        if not isinstance(query, DryRun)
        if (answer := snapshot.answers[query.key]).reason and answer.value is None
    }
    needed, homes = set(), _homes(snapshot)
    for group, kind, namespace, _ in _objects_at_stake(snapshot):
        resource = snapshot.discovery.of_kind(group, kind)
        if resource is None:
            needed.add(f"*.{group}")
        elif namespace not in homes or resource.name in unread_at_home:
            needed.add(resource.name)
    # The garbage collector may take more, and an installation that is unread may have more.
    is_suspected = any(each.basis == "suspected" for each in replacing(snapshot))
    is_dropping = any(dropped(snapshot, each).deleted for each in replacing(snapshot))
    if is_dropping or deleted_by_applying(snapshot) or (is_suspected and "secrets" not in needed):
        storage = types_holding("storage") & unread_at_home
        needed |= {each for each in storage if _is_namespaced(snapshot, each)}
    return needed


def _is_namespaced(snapshot: Snapshot, name: str) -> bool:
    resource = snapshot.discovery.named(name)
    return resource is not None and resource.namespaced


def _objects_at_stake(snapshot: Snapshot) -> Iterator[Key]:
    """The manifests, what they replace, and the Helm records that would tell what that is."""
    yield from (item.ref.key for item in given(snapshot))
    yield from (key for each in replaced(snapshot) for key in each.members)
    if not replaces_nothing(snapshot):
        unknown = (each for each in parts(snapshot) if not each.installation)
        releases = (each for part in unknown for each in owners(snapshot, part) if not each.parent)
        yield from (("", "Secret", each.namespace, each.name) for each in releases)


CONFINEMENT = Confinement(_homes, _needless)
