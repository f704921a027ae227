"""Which lists make up the sweep, and ways to look things up in it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kdoctor.model.grouping import by_first, grouped, reach
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.shapes import Entry, KubeObject, Metadata, OwnerReference
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crds import CRDS, crds_by_name

_SECOND_NAME_FOR_EVENTS = "events.events.k8s.io"


def listing(snapshot: Snapshot, resource: Resource, namespace: str | None) -> Objects[KubeObject]:
    """The query for one type's metadata."""
    crd = None if resource.built_in else crds_by_name(snapshot).get(resource.name)
    # With a dead conversion webhook, the watch cache goes on answering as if all were well.
    may_convert = crd.converts_by_webhook if crd else not (resource.built_in or snapshot.has(CRDS))
    decides_a_write = snapshot.options.inquiry.try_repairs
    within = namespace if resource.namespaced else None
    return Objects(resource.name, KubeObject, within, fresh=may_convert or decides_a_write)


def optional_listing(
    snapshot: Snapshot, name: str, purpose: str, everywhere: bool = False
) -> list[Objects[KubeObject]]:
    """Within `-n`, and none if the type is not served. A full check has it from its sweep."""
    resource = snapshot.discovery.named(name)
    home = None if everywhere else snapshot.options.namespace
    return [replace(listing(snapshot, resource, home), optional=purpose)] if resource else []


@derived
def metadata_of(
    snapshot: Snapshot, name: str, purpose: str, everywhere: bool = False
) -> list[Metadata]:
    queries = optional_listing(snapshot, name, purpose, everywhere)
    return [each.metadata for query in queries for each in snapshot.objects(query)]


def metadata_for(snapshot: Snapshot, ref: ObjectRef, purpose: str) -> Metadata | None:
    """By its name, from the list of its type alone. It may lie outside `-n`."""
    resource, is_outside = snapshot.discovery.of(ref), ref.namespace != snapshot.options.namespace
    found = _by_name(snapshot, resource.name, purpose, is_outside) if resource else {}
    return found.get((ref.namespace, ref.name))


@derived
def _by_name(
    snapshot: Snapshot, name: str, purpose: str, everywhere: bool
) -> dict[tuple[str | None, str], Metadata]:
    return {(e.namespace, e.name): e for e in metadata_of(snapshot, name, purpose, everywhere)}


def plan_sweep(
    snapshot: Snapshot, namespace: str | None
) -> list[tuple[Resource, Objects[KubeObject]]]:
    """Built-in types first, so that an object served under two groups keeps its usual name.

    The others are left out until the CRDs, which decide how each is listed, have been asked for.
    """
    return [
        (resource, listing(snapshot, resource, namespace))
        for resource in sorted(snapshot.discovery.resources, key=lambda each: not each.built_in)
        if _is_swept(resource)
        if resource.built_in or snapshot.asked(CRDS)
        if namespace is None or resource.namespaced or resource.name == "namespaces"
    ]


def _is_swept(resource: Resource) -> bool:
    """What can be neither deleted nor patched is computed on request, and cannot be stuck."""
    is_stored = "delete" in resource.verbs or "patch" in resource.verbs
    return is_stored and "list" in resource.verbs and resource.name != _SECOND_NAME_FOR_EVENTS


def entries_of(snapshot: Snapshot) -> list[Entry]:
    """Every swept object, once: some are served under two API groups."""
    seen: set[str | None] = set()
    entries = []
    for resource, query in snapshot.swept:
        for item in snapshot.objects(query):
            if item.metadata.uid is None or item.metadata.uid not in seen:
                seen.add(item.metadata.uid)
                entries.append(Entry(resource, item.metadata))
    return entries


@derived
def by_namespace(snapshot: Snapshot) -> dict[str | None, list[Entry]]:
    return grouped(snapshot.entries, lambda entry: entry.metadata.namespace)


@derived
def by_resource(snapshot: Snapshot) -> dict[str, list[Entry]]:
    return grouped(snapshot.entries, lambda entry: entry.resource.name)


@derived
def by_uid(snapshot: Snapshot) -> dict[str | None, Entry]:
    return {entry.metadata.uid: entry for entry in snapshot.entries}


@derived
def by_key(snapshot: Snapshot) -> dict[Key, Entry]:
    return {entry.ref.key: entry for entry in snapshot.entries}


def existing(snapshot: Snapshot, keys: Iterable[Key]) -> list[Entry]:
    """The swept objects at these addresses, in a fixed order."""
    return [by_key(snapshot)[key] for key in sorted(keys, key=str) if key in by_key(snapshot)]


@derived
def by_owner(snapshot: Snapshot) -> dict[str | None, list[Entry]]:
    return by_first(
        (o.uid, each) for each in snapshot.entries for o in each.metadata.owner_references
    )


def owners_above(snapshot: Snapshot, references: Sequence[OwnerReference]) -> list[OwnerReference]:
    """These and their owners, at any depth, the nearest first. Some of them may be gone."""

    def owners(reference: OwnerReference) -> Sequence[OwnerReference]:
        entry = by_uid(snapshot).get(reference.uid)
        return entry.metadata.owner_references if entry else ()

    return list(reach(references, owners))


def owners_of(snapshot: Snapshot, entry: Entry) -> list[Entry]:
    """Those that exist, at any depth, the nearest first."""
    above = owners_above(snapshot, entry.metadata.owner_references)
    uids = dict.fromkeys(each.uid for each in above if each.uid != entry.metadata.uid)
    return [by_uid(snapshot)[uid] for uid in uids if uid in by_uid(snapshot)]


@derived
def unswept(snapshot: Snapshot) -> dict[Resource, str]:
    """Types that could not be read or were excluded, with the reason."""
    reasons = ((resource, snapshot.answer(query).reason) for resource, query in snapshot.swept)
    return {resource: reason for resource, reason in reasons if reason}


@derived
def swept_types(snapshot: Snapshot) -> set[Resource]:
    """Those in which the sweep's lack of an object means something."""
    return {resource for resource, _ in snapshot.swept} - unswept(snapshot).keys()


def content_of(snapshot: Snapshot, namespace: str) -> Sequence[Entry]:
    """What a namespace holds. Events are left out: they expire by themselves."""
    return [
        entry
        for entry in by_namespace(snapshot).get(namespace, ())
        if entry.resource.name != "events" and "delete" in entry.resource.verbs
    ]


def contents(snapshot: Snapshot, entry: Entry) -> Sequence[Entry]:
    """Of a namespace or of a CRD."""
    if entry.ref.is_namespace:
        return content_of(snapshot, entry.metadata.name)
    return by_resource(snapshot).get(entry.metadata.name, ()) if entry.ref.is_crd else ()
