"""What the deletion of a GitOps parent waits for."""

from collections.abc import Set
from typing import NamedTuple

from kdoctor.facts.installations.tools import parent_kind
from kdoctor.model.queries import Sweep
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot


class Awaited(NamedTuple):
    is_local: bool  # its objects are in this cluster
    objects: Set[Key] = frozenset()
    unconfirmed: tuple[str, ...] = ()  # those whose deletion someone must confirm
    confirmation: str = ""  # the command for that


def awaited_by(snapshot: Snapshot, entry: Entry) -> Awaited | None:
    """None unless it is a GitOps parent."""
    resource, meta = entry
    kind = parent_kind(resource.group, resource.kind)
    siblings = snapshot.objects(kind.query(meta.namespace)) if kind else ()
    parent = next((each for each in siblings if each.name == meta.name), None)
    if parent is None:
        return None
    if not parent.is_local(snapshot):
        return Awaited(is_local=False)
    snapshot.need(Sweep(whole_cluster=True))
    return Awaited(True, parent.members(snapshot) - {entry.ref.key}, *parent.unconfirmed(snapshot))
