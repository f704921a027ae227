"""What the garbage collector would take if an owner were released."""

from dataclasses import dataclass
from functools import partial
from itertools import compress

from kdoctor.analysis.controllers.catalogue import guards_something, known_on
from kdoctor.analysis.controllers.verdict import verdict_on
from kdoctor.analysis.deletion.garbage_collector import collected_with
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.resources.sweep import PRECIOUS, by_namespace, unswept

# Often withheld from kdoctor. Unseen, they matter only where something has one as its owner.
_PLAIN = {"secrets", "configmaps", "events"}


@dataclass(frozen=True)
class Collateral:
    collected: list[Entry]
    precious: list[Entry]
    unseen: list[str]  # types that may hide more

    @property
    def risky(self) -> bool:
        return bool(self.precious or self.unseen)


def collateral(snapshot: Snapshot, owner: Entry) -> Collateral:
    collected = collected_with(snapshot, [owner])
    precious = list(
        compress(collected, for_each(partial(_is_precious, snapshot, owner), collected))
    )
    return Collateral(collected, precious, _blind_spots(snapshot, owner.metadata.namespace))


@derived
def _blind_spots(snapshot: Snapshot, namespace: str | None) -> list[str]:
    """Unread types that an owner there could own, and that may matter or own what does."""
    unread = [
        resource
        for resource in unswept(snapshot)
        if "delete" in resource.verbs and (resource.namespaced or not namespace)
    ]
    if not unread and not snapshot.discovery.failed:
        return []
    nearby = by_namespace(snapshot).get(namespace, []) if namespace else snapshot.entries
    owners = {(o.api_version, o.kind) for entry in nearby for o in entry.metadata.owner_references}
    failing = sorted({version for version, _ in owners} & snapshot.discovery.failed.keys())
    return failing + [r.name for r in unread if r.name not in _PLAIN or ("v1", r.kind) in owners]


def _is_precious(snapshot: Snapshot, owner: Entry, entry: Entry) -> bool:
    return entry.resource.name in PRECIOUS or any(
        _is_risky(snapshot, owner, entry, finalizer) for finalizer in entry.metadata.finalizers
    )


def _is_risky(snapshot: Snapshot, owner: Entry, entry: Entry, finalizer: str) -> bool:
    known = known_on(snapshot, entry.resource, finalizer)
    if finalizer in ("foregroundDeletion", "orphan") or (known and known.risk == "bookkeeping"):
        return False
    if guards_something(known, entry.metadata) or (known and known.risk == "kubernetes"):
        return True
    cleanup_would_run = verdict_on(snapshot, entry, finalizer).state != "gone"
    if cleanup_would_run or known:
        return cleanup_would_run
    # Where the owner has the same unknown finalizer, one `--harmless` answers for both.
    is_shared = finalizer in owner.metadata.finalizers
    return not is_shared or known_on(snapshot, owner.resource, finalizer) is not None
