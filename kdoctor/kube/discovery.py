"""Ask the server which types it serves."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from kdoctor.kube.client import JSON, Client, decoder
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.model.discovery import Discovery
from kdoctor.model.refs import Resource, join_api_version
from kdoctor.model.shapes import Metadata, Shape

_AGGREGATED = ",".join(
    [f"{JSON};g=apidiscovery.k8s.io;v={v};as=APIGroupDiscoveryList" for v in ("v2", "v2beta1")]
    + [JSON]
)
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_LAG_SECONDS = (0, 0.2, 0.8, 2)  # discovery drops a type a moment after its last request is served


class _Kind(Shape, frozen=True):
    kind: str = ""


class _Type(Shape, frozen=True):
    """A resource, in either of the two spellings that discovery has."""

    name: str = ""
    kind: str = ""
    namespaced: bool = False
    singular_name: str = ""
    resource: str = ""
    response_kind: _Kind = _Kind()
    scope: str = ""
    singular_resource: str = ""
    verbs: tuple[str, ...] = ()
    short_names: tuple[str, ...] = ()


class _Version(Shape, frozen=True):
    version: str = ""
    resources: tuple[_Type, ...] = ()
    freshness: str = ""


class _Group(Shape, frozen=True):
    name: str = ""
    metadata: Metadata = Metadata()
    versions: tuple[_Version, ...] = ()


class _Root(Shape, frozen=True):
    items: tuple[_Group, ...] = ()
    groups: tuple[_Group, ...] = ()
    versions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not any(_group_versions(self)):
            raise ValueError("it names no API")  # and must not pass for a cluster without types


class _TypeList(Shape, frozen=True):
    kind: str = ""
    resources: tuple[_Type, ...] = ()

    def __post_init__(self) -> None:
        if not self.resources and self.kind != "APIResourceList":
            raise ValueError("it is not a list of types")


class _Crds(Shape, frozen=True):
    items: tuple[Shape, ...]


class _Served(NamedTuple):
    group: str
    version: str
    types: tuple[_Type, ...] | None = None  # None: to be asked for separately
    failure: str | None = None

    def has(self, plural: str) -> bool:
        return any(plural in (each.name, each.resource) for each in self.types or ())


def group_version_path(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


def discover(client: Client) -> Discovery:
    """Raises ApiError only if the list of groups itself cannot be had."""
    roots = side_by_side(
        lambda path: client.get(path, decoder(_Root), accept=_AGGREGATED), ["/api", "/apis"]
    )
    listed = [served for root in roots for served in _group_versions(root)]
    resources: dict[str, Resource] = {}
    failed = {}
    for group, version, types, failure in side_by_side(lambda s: _complete(client, s), listed):
        if failure:
            failed[join_api_version(group, version)] = failure
        for resource in (_resource(group, version, each) for each in types or ()):
            if known := resources.get(resource.name):
                resource = structs.replace(known, versions=(*known.versions, version))
            if resource.kind and "/" not in resource.plural:
                resources[resource.name] = resource
    return Discovery(tuple(resources.values()), failed)


def is_withdrawn(client: Client, resource: Resource) -> bool:
    """Whether a type that answers 404 has gone since discovery.

    A gateway may answer 404 for a whole group, just as the server does for one whose last CRD has
    gone. Only the list of groups tells them apart.
    """
    for pause in () if resource.built_in else _LAG_SECONDS:
        time.sleep(pause)
        try:
            root = client.get("/apis", decoder(_Root), accept=_AGGREGATED)
        except ApiError:
            return False
        versions = (
            _complete(client, each)
            for each in _group_versions(root)
            if each.group == resource.group and each.version in resource.versions
        )
        if not any(each.failure or each.has(resource.plural) for each in versions):
            return not (resource.custom and _may_have_crd(client, resource))
    return False


def _may_have_crd(client: Client, resource: Resource) -> bool:
    """A server that has yet to hear of a new CRD answers just as if it had gone."""
    named = {"fieldSelector": f"metadata.name={resource.name}"}
    try:
        return bool(client.get(_CRDS, decoder(_Crds), named).items)
    except ApiError as error:
        return error.reason != "forbidden"


def _group_versions(root: _Root) -> Iterator[_Served]:
    for version in root.versions:
        yield _Served("", version)
    for group in root.groups:
        yield from (_Served(group.name, each.version) for each in group.versions)
    for group in root.items:
        for each in group.versions:
            if each.freshness == "Stale":  # it would otherwise pass for an empty group
                yield _Served(group.metadata.name, each.version, (), "discovery is stale")
            else:
                yield _Served(group.metadata.name, each.version, each.resources)


def _complete(client: Client, served: _Served) -> _Served:
    if served.types is not None:
        return served
    try:
        path = group_version_path(served.group, served.version)
        return served._replace(types=client.get(path, decoder(_TypeList)).resources)
    except ApiError as error:
        return served._replace(failure=f"discovery failed: {error.message}")


def _resource(group: str, version: str, served: _Type) -> Resource:
    singular = served.singular_name or served.singular_resource
    return Resource(
        group=group,
        plural=served.name or served.resource,
        kind=served.kind or served.response_kind.kind,
        namespaced=served.namespaced or served.scope == "Namespaced",
        versions=(version,),
        verbs=served.verbs,
        aliases=tuple(filter(None, (singular, *served.short_names))),
    )
