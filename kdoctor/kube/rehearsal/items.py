"""The objects that a rehearsal replays. Manifests stay as they are, faults and all."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kdoctor.files.helm_release import decode_manifests
from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import list_objects
from kdoctor.kube.objects import get_object
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, split_api_version
from kdoctor.model.rehearsal import Origin, Rehearsal
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS

_OWN_METADATA = ("name", "generateName", "labels", "annotations")


class Item(NamedTuple):
    origin: Origin
    ref: ObjectRef
    body: Json
    release: str = ""
    home: str = "default"  # where it goes if it names no namespace, and its type has one

    @property
    def namespace(self) -> str:
        return self.ref.namespace or self.home


def items_of(
    client: Client | None, snapshot: Snapshot, query: Rehearsal
) -> tuple[list[Item], list[Item]]:
    """Those to judge; and the live CRDs and namespaces, which they may need. Raises ApiError."""
    home = snapshot.options.change.home or snapshot.default_namespace
    items = [Item("manifest", ref, body, home=home) for ref, body in query.manifests]
    if client is None:
        return items, []
    given = {each.ref.key for each in items}
    read = _live if query.with_live_crds else _live_if_allowed
    crds = list(read(client, snapshot, "live CRD", CRDS.resource))
    live = [*crds] if query.with_live_crds else []
    for crd, version in query.live_objects:
        live += _live(client, snapshot, "live object", crd, version)
    for record in query.releases:
        live += (each for each in _of_release(client, snapshot, record) if not each.ref.is_crd)
    namespaces = read(client, snapshot, "live object", "namespaces")
    return [*items, *(each for each in live if each.ref.key not in given)], [*crds, *namespaces]


def _live(
    client: Client, snapshot: Snapshot, origin: Origin, name: str, version: str = ""
) -> Iterator[Item]:
    resource = snapshot.discovery.named(name)
    if resource and not snapshot.excludes(name):
        api_version = resource.at(version).api_version
        query: Objects[Any] = Objects(name, dict, version=version)
        for each in list_objects(client, resource, query):
            meta = each["metadata"]
            ref = ObjectRef(resource.group, resource.kind, meta.get("namespace"), meta["name"])
            own = {key: meta[key] for key in _OWN_METADATA if key in meta}
            body = each | {"apiVersion": api_version, "kind": resource.kind, "metadata": own}
            yield Item(origin, ref, body)


def _live_if_allowed(
    client: Client, snapshot: Snapshot, origin: Origin, name: str
) -> Iterator[Item]:
    """A team with only its namespace can do without: what needs them is then not tried."""
    try:
        yield from _live(client, snapshot, origin, name)
    except ApiError as error:
        if error.reason != "forbidden":
            raise


def _of_release(client: Client, snapshot: Snapshot, record: ObjectRef) -> Iterator[Item]:
    resource = snapshot.discovery.of(record)
    stored = get_object(client, resource, record) if resource else None
    try:
        name, home, bodies = decode_manifests(stored, record.kind) if stored else ("", "", [])
    except ValueError as error:
        raise ApiError("damaged", f"{record} holds no Helm release: {error}").redacted() from None
    for body in bodies:
        group, meta = split_api_version(body["apiVersion"])[0], body["metadata"]
        kind = snapshot.discovery.of_kind(group, body["kind"])
        namespace = meta.get("namespace") or (home if not kind or kind.namespaced else None)
        ref = ObjectRef(group, body["kind"], namespace, meta["name"])
        yield Item("release", ref, body, f"{home}/{name}")
