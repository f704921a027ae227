"""The objects that a rehearsal replays, in the form in which they may leave the cluster."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from kdoctor.files.helm_release import decode_manifests
from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import list_objects
from kdoctor.kube.objects import get_object
from kdoctor.model.exclusions import is_excluded
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, join_api_version, split_api_version
from kdoctor.model.rehearsal import Origin, Rehearsal
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS

_OWN_METADATA = ("name", "generateName", "labels", "annotations")
_OF_THE_NETWORK = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
_STAND_IN = "e30="  # {}, which every type of Secret accepts
_NOT_BASE64 = "!"


class Item(NamedTuple):
    origin: Origin
    ref: ObjectRef
    body: Json
    release: str = ""


def items_of(
    client: Client | None, snapshot: Snapshot, query: Rehearsal
) -> tuple[list[Item], list[Item]]:
    """Those to judge; and the live CRDs and namespaces, which they may need. Raises ApiError."""
    items = [_item("manifest", body, None)._replace(ref=ref) for ref, body in query.manifests]
    if client is None:
        return items, []
    given = {each.ref.key for each in items}
    read = _live if query.with_live_crds else _live_if_allowed
    crds = list(read(client, snapshot, "live CRD", CRDS.resource))
    live = [
        *crds * query.with_live_crds,
        *(
            i
            for crd, version in query.live_objects
            for i in _live(client, snapshot, "live object", crd, version)
        ),
        *(
            i
            for each in query.releases
            for i in _of_release(client, snapshot, each)
            if not i.ref.is_crd
        ),
    ]
    namespaces = read(client, snapshot, "live object", "namespaces")
    return [*items, *(each for each in live if each.ref.key not in given)], [*crds, *namespaces]


def _live(
    client: Client, snapshot: Snapshot, origin: Origin, name: str, version: str = ""
) -> Iterator[Item]:
    resource = snapshot.discovery.named(name)
    if resource and not is_excluded(snapshot, name):
        api_version = join_api_version(resource.group, version or resource.versions[0])
        query: Objects[Any] = Objects(name, dict, version=version)
        for each in list_objects(client, resource, query):
            yield _item(origin, each | {"apiVersion": api_version, "kind": resource.kind}, None)


def _live_if_allowed(
    client: Client, snapshot: Snapshot, origin: Origin, name: str, version: str = ""
) -> Iterator[Item]:
    """A team with only its namespace can do without: what needs them is then not tried."""
    try:
        yield from _live(client, snapshot, origin, name, version)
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
        kind = snapshot.discovery.of_kind(split_api_version(body["apiVersion"])[0], body["kind"])
        item = _item("release", body, home if not kind or kind.namespaced else None)
        yield item._replace(release=f"{home}/{name}")


def _item(origin: Origin, whole: Json, home: str | None) -> Item:
    meta = whole["metadata"]
    body = {key: value for key, value in whole.items() if key != "status"}
    body["metadata"] = {key: meta[key] for key in _OWN_METADATA if key in meta}
    kind = body["apiVersion"], body["kind"]
    if kind == ("v1", "Secret"):
        sections = {key: body.pop(key, None) for key in ("data", "stringData")}
        body["data"] = {
            key: _STAND_IN if name == "stringData" or _is_base64(value) else _NOT_BASE64
            for name, section in sections.items()
            if isinstance(section, dict)
            for key, value in section.items()
        }
        if isinstance(marks := meta.get("annotations"), dict):  # one of them may copy the data
            body["metadata"]["annotations"] = dict.fromkeys(marks, "x")
    spec = body.get("spec")
    if kind == ("v1", "Service") and isinstance(spec, dict) and spec.get("clusterIP") != "None":
        body["spec"] = {key: value for key, value in spec.items() if key not in _OF_THE_NETWORK}
    name = meta.get("name") or meta.get("generateName")
    ref = ObjectRef(split_api_version(kind[0])[0], kind[1], meta.get("namespace") or home, name)
    return Item(origin, ref, body)


def _is_base64(value: object) -> bool:
    try:
        b64decode("".join(str(value or "").split()), validate=True)
    except ValueError:
        return False
    return True
