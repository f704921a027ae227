"""All that Kubernetes deletes after an operation: by owners, CRDs, namespaces and controllers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kdoctor.facts.deletion.claims import volumes_of
from kdoctor.facts.deletion.foreground import FOREGROUND
from kdoctor.facts.deletion.own_sweep import PURPOSE, swept, widened
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.facts.objects.deletion_state import deletion_of
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.operations import Operation
from kdoctor.model.queries import Objects
from kdoctor.model.reach import Reach
from kdoctor.model.refs import Key, ObjectRef, crd_ref, namespace_ref
from kdoctor.model.shapes import TOKEN_OF, Entry, Metadata, OwnerReference
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crds import crds_by_name
from kdoctor.resources.pods import Pod
from kdoctor.resources.sweep import (
    by_key,
    by_namespace,
    by_resource,
    by_uid,
    contents,
    existing,
    unswept,
)

# Left out on purpose, they hide something that matters only if something has one as its owner.
_PLAIN = {"secrets", "configmaps"}

Uids = frozenset[str | None]


@dataclass(frozen=True)
class Cascade:
    """A `Reach`, with each object's metadata."""

    seen_in: Snapshot
    target: Entry | None = None  # if the operation removes it
    taken: Sequence[Entry] = ()
    finishing: tuple[ObjectRef, ...] = ()
    following: Sequence[Entry] = ()
    unseen: Sequence[str] = ()
    is_blind: bool = False  # what is unseen may matter

    @property
    def reach(self) -> Reach:
        taken, following = (tuple(e.ref for e in part) for part in (self.taken, self.following))
        return Reach(taken, self.finishing, following, tuple(self.unseen))


def cascade(
    snapshot: Snapshot,
    operation: Operation,
    held_up: tuple[ObjectRef, ...] = (),
    alongside: frozenset[ObjectRef] = frozenset(),
) -> Cascade:
    """`held_up` are deletions that wait for the operation; other steps remove `alongside`.

    A report makes do with what was swept. A repair reads whatever more it takes.
    """
    if not (operation.removes_object or held_up):
        return Cascade(snapshot)
    if not snapshot.options.inquiry.try_repairs:
        return _within(snapshot, operation, (), alongside) if snapshot.swept else Cascade(snapshot)
    home = snapshot.options.namespace
    if home is None or operation.target.namespace != home:
        return _within(swept(snapshot, None), operation, held_up, alongside)
    found = _within(swept(snapshot, home), operation, held_up, alongside)
    if _may_leave_namespace(found):
        return _within(widened(snapshot, home), operation, held_up, alongside)
    return found


def _may_leave_namespace(found: Cascade) -> bool:
    """Whether it meets something cluster-scoped, which the sweep of one namespace lacks."""
    snapshot = found.seen_in

    def is_cluster_scoped(owner: OwnerReference) -> bool:
        resource = snapshot.discovery.of_kind(owner.group, owner.kind)
        return resource is not None and not resource.namespaced

    return bool(found.finishing) or any(
        each.resource.name == "persistentvolumeclaims"
        or ((crd := crds_by_name(snapshot).get(each.resource.name)) and crd.terminating)
        or any(map(is_cluster_scoped, each.metadata.owner_references))
        for each in (*filter(None, [found.target]), *found.taken)
    )


def _within(
    snapshot: Snapshot,
    operation: Operation,
    held_up: tuple[ObjectRef, ...],
    alongside: frozenset[ObjectRef],
) -> Cascade:
    target = _entry(snapshot, operation.target) if operation.removes_object else None
    doomed = _doomed(snapshot, alongside)
    going = _going_with(snapshot, [target], doomed) if target else {}
    waiting = tuple(dict.fromkeys(k for e in going.values() for k in _waiting_for(snapshot, e)))
    # A container has deleted its other content already, unless it waits for its pods to go first.
    emptying = {k for e in going.values() if e.resource.name != "pods" for k in _containers_of(e)}
    due, finishing, following = _released(snapshot, held_up, waiting, frozenset(emptying))
    if not due.isdisjoint(going):
        finishing = tuple(each for each in finishing if each.key not in going)
    unseen, is_blind = _unseen(snapshot, going.values()) if operation.destroys else ((), False)
    return Cascade(
        snapshot,
        target,
        list(going.values())[1:],
        finishing,
        [each for each in following if each.ref.key not in going],
        unseen,
        is_blind,
    )


def _entry(snapshot: Snapshot, ref: ObjectRef) -> Entry | None:
    """Where its own type is unread, its uid still leads to its dependents."""
    if not (resource := snapshot.discovery.of(ref)):
        return None
    unread = Entry(resource, Metadata(ref.name, ref.namespace, ref.uid))
    return by_key(snapshot).get(ref.key, unread)


@derived
def _doomed(snapshot: Snapshot, refs: frozenset[ObjectRef]) -> Uids:
    """An object with several owners outlives each of these steps, but not all of them together."""
    roots = existing(snapshot, (each.key for each in refs))
    live = [each for each in roots if not each.metadata.deletion_timestamp]
    return frozenset(e.metadata.uid for e in _going_with(snapshot, live, frozenset()).values())


def _going_with(snapshot: Snapshot, roots: Sequence[Entry], doomed: Uids) -> dict[Key, Entry]:
    """The roots come first."""
    going: dict[Key, Entry] = {}
    new = roots
    while new:
        going |= {each.ref.key: each for each in new}
        bound = [other for each in new for other in _bound_to(snapshot, each)]
        collected = collected_with(snapshot, list(going.values()), doomed)
        new = [each for each in (*bound, *collected) if each.ref.key not in going]
    return going


def _bound_to(snapshot: Snapshot, entry: Entry) -> Sequence[Entry]:
    """What Kubernetes deletes with an object, though it has no owner reference to it."""
    kind, name, home = entry.resource.name, entry.metadata.name, entry.metadata.namespace
    keys: Iterable[Key] = ()
    if kind == "services":
        keys = [("", "Endpoints", home, name)]
    elif kind == "serviceaccounts":
        return _tokens(snapshot).get((home, name), ())
    elif kind == "persistentvolumeclaims":
        volumes = (each for each in volumes_of(snapshot, entry.ref) if not each.is_retained)
        keys = [("", "PersistentVolume", None, each.name) for each in volumes]
    elif kind == "nodes":
        pods = Objects("pods", Pod, fields=f"spec.nodeName={name}", optional=PURPOSE)
        keys = [each.object.key for each in snapshot.objects(pods) if each.spec.node_name == name]
    elif not entry.metadata.deletion_timestamp:
        return contents(snapshot, entry)
    return existing(snapshot, keys)


@derived
def _tokens(snapshot: Snapshot) -> dict[object, list[Entry]]:
    """By the namespace and the name of their account."""
    secrets = by_resource(snapshot).get("secrets", ())
    return grouped(secrets, lambda e: (e.metadata.namespace, e.metadata.annotations.get(TOKEN_OF)))


def _containers_of(entry: Entry) -> list[Key]:
    home = entry.metadata.namespace
    return [crd_ref(entry.resource.name).key, *([namespace_ref(home).key] if home else [])]


def _waiting_for(snapshot: Snapshot, entry: Entry) -> Iterator[Key]:
    """Its namespace, its CRD and its owners, where their deletion cannot finish before its own."""
    for key in _containers_of(entry):
        if (container := by_key(snapshot).get(key)) and container.metadata.deletion_timestamp:
            yield key
    for reference in entry.metadata.owner_references:
        owner = by_uid(snapshot).get(reference.uid)
        if owner and owner.metadata.deletion_timestamp and FOREGROUND in owner.metadata.finalizers:
            yield owner.ref.key


@derived
def _released(
    snapshot: Snapshot,
    held_up: tuple[ObjectRef, ...],
    waiting: tuple[Key, ...],
    emptying: frozenset[Key],
) -> tuple[set[Key], tuple[ObjectRef, ...], list[Entry]]:
    """The deletions that can finish, by key and in order; and the live objects that follow them."""
    entries = by_key(snapshot)
    first = [*(each.key for each in held_up if each.key in entries), *waiting]
    roots = [entries[key] for key in reach(first, lambda k: _waiting_for(snapshot, entries[k]))]
    roots += [
        inside
        for each in roots
        if each.ref.key not in emptying
        for inside in contents(snapshot, each)
        if not inside.metadata.deletion_timestamp
    ]
    # A deletion in the foreground has been passed on to the dependents already.
    owners = [each for each in roots if FOREGROUND not in each.metadata.finalizers]
    due = {each.ref.key: each for each in roots}
    rest = [
        each
        for key, each in _going_with(snapshot, owners, frozenset()).items()
        if key not in due and not each.metadata.deletion_timestamp
    ]
    due |= {each.ref.key: each for each in rest if deletion_of(snapshot, each)}
    following = [each for each in rest if each.ref.key not in due]
    return set(due), tuple(each.ref for each in due.values()), following


def _unseen(snapshot: Snapshot, going: Iterable[Entry]) -> tuple[Sequence[str], bool]:
    homes = {each.metadata.namespace for each in going}
    return _blind_spots(snapshot, homes.pop() if len(homes) == 1 else None)


@derived
def _blind_spots(snapshot: Snapshot, namespace: str | None) -> tuple[list[str], bool]:
    """Unread types that an owner there could own, and whether that may matter."""
    unread = {
        resource: why
        for resource, why in unswept(snapshot).items()
        if "delete" in resource.verbs and (resource.namespaced or not namespace)
        if resource.name != "events"
    }
    if not unread and not snapshot.discovery.failed:
        return [], False
    nearby = by_namespace(snapshot).get(namespace, []) if namespace else snapshot.entries
    owners = {(o.api_version, o.kind) for entry in nearby for o in entry.metadata.owner_references}
    failing = sorted({version for version, _ in owners} & snapshot.discovery.failed.keys())
    matters = (
        why != "excluded" or each.name not in _PLAIN or ("v1", each.kind) in owners
        for each, why in unread.items()
    )
    return [*failing, *(each.name for each in unread)], bool(failing) or any(matters)
