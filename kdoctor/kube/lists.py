"""List the objects of one type."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Generic

import msgspec

from kdoctor.kube.client import JSON, Client, decoder
from kdoctor.kube.errors import ApiError
from kdoctor.kube.long_lists import short_lists
from kdoctor.kube.objects import collection_path, name_selector
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects, S
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.resources.crds import CRDS
from kdoctor.resources.rbac import BINDINGS

METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
CACHED: dict[str, Any] = {"resourceVersion": "0"}
_METADATA_PAGE = 2000
_WHOLE_PAGE = 250
_SMALL_AND_MANY = ("services", *(each.resource for each in BINDINGS))
_OTHER_PAGES = {
    CRDS.resource: 50,  # their schemas run to 1 MB
    **dict.fromkeys(["namespaces", *_SMALL_AND_MANY], 2500),
}
# Every full check reads all of these, and from etcd they cost the server three times as much.
WHOLE_FROM_CACHE = {CRDS.resource, "deployments.apps", *_SMALL_AND_MANY}
_STREAMS_LISTS_SINCE = 33
# How a list fails that is too long for the timeout, or for a gateway.
_SIGNS_OF_A_LIMIT = {"timeout", "damaged", "connection", "server-error", "unavailable"}
_MOST_EXPIRIES = 3
_MOST_PAGES = 20_000


class _ListMeta(Shape, frozen=True):
    token: str = msgspec.field(default="", name="continue")
    resource_version: str = ""


class _Page(Shape, Generic[S], frozen=True):
    api_version: str = ""
    kind: str = ""
    metadata: _ListMeta = _ListMeta()
    items: list[S] | None = None


def _page_decoder(resource: Resource, shape: Any) -> Callable[[bytes], _Page[Any]]:
    """It takes only the server's own list, since anything else would pass for an empty one."""
    if isinstance(shape, tuple):
        return partial(_in_each_shape, [_page_decoder(resource, each) for each in shape])
    decode = decoder(_Page[shape])
    # Aggregated APIs, and types that are computed on request, may have no resourceVersion.
    is_stored = resource.custom or (resource.built_in and "watch" in resource.verbs)

    def decode_page(body: bytes) -> _Page[Any]:
        page = decode(body)
        usual = page.kind in (f"{resource.kind}List", "PartialObjectMetadataList")
        # A CRD may call its list what it likes.
        renamed = not resource.built_in and page.api_version == resource.api_version
        if not (usual or (renamed and page.kind not in ("", "Status", resource.kind))):
            raise ValueError(f"it is not a list of {resource.plural}")
        if is_stored and not page.metadata.resource_version:
            raise ValueError("the list has no resourceVersion")
        return page

    return decode_page


def _in_each_shape(decoders: list[Callable[[bytes], _Page[Any]]], body: bytes) -> _Page[Any]:
    pages = [decode(body) for decode in decoders]
    rows = zip(*(each.items or () for each in pages), strict=True)
    return _Page(metadata=pages[0].metadata, items=list[Any](rows))


def read_first(client: Client, resource: Resource, namespace: str | None, limit: int) -> list[Json]:
    """The first whole objects of a type, each with the type that lists leave out."""
    path = collection_path(resource, namespace)
    page = client.get(path, _page_decoder(resource, dict), {"limit": limit})
    return [_typed(resource, item) for item in page.items or ()]


def read_named(
    client: Client, resource: Resource, namespace: str | None, names: Collection[str]
) -> dict[str, Json]:
    """Those of the objects that exist, whole and as they are now. It takes only `list`."""
    found = {}

    def keep(item: Json) -> None:
        if (name := item["metadata"]["name"]) in names:
            found[name] = _typed(resource, item)

    only = {"fieldSelector": name_selector(*names)} if len(names) == 1 else {}
    visit_each(client, resource, namespace, {"limit": _WHOLE_PAGE, **only}, keep)
    return found


def _typed(resource: Resource, item: Json) -> Json:
    return {"apiVersion": resource.api_version, "kind": resource.kind, **item}


def list_objects(
    client: Client,
    resource: Resource,
    query: Objects[S],
    consistently: bool = True,
    minor: int | None = None,
) -> list[S]:
    """In pages, if it is read `consistently` or the query is `fresh`.

    Otherwise metadata and the costliest whole lists come from the watch cache. Whole objects of
    one namespace or name are always read consistently, since they confirm an absence.
    """
    if resource.name == "secrets" and query.shape is not KubeObject:
        raise ApiError("refused", "checks may read only the metadata of Secrets")
    resource = resource.at(query.version)
    path = collection_path(resource, query.namespace)
    decode = _page_decoder(resource, query.shape)
    params = _selectors(query)
    is_consistent = consistently or query.fresh or query.namespace or query.name
    try:
        if query.shape is KubeObject:
            how = {"limit": _METADATA_PAGE} if consistently or query.fresh else CACHED
            return _read_pages(client, path, decode, params | how, METADATA_ONLY)
        if _is_cached_whole(resource, minor) and not is_consistent:
            return _read_pages(client, path, decode, params | CACHED)
    except ApiError as error:
        if not may_work_in_pages(error, query):
            raise
    limit = _OTHER_PAGES.get(resource.name, _WHOLE_PAGE)
    return _read_pages(client, path, decode, params | {"limit": limit})


def may_work_in_pages(error: ApiError, query: Objects[Any]) -> bool:
    """Whether to ask for plain pages of whole objects, now that a cheaper way has failed."""
    may_be_too_long = error.reason in _SIGNS_OF_A_LIMIT or error.http_status == 413
    return (may_be_too_long and query.shape is not KubeObject) or error.http_status == 406


def _is_cached_whole(resource: Resource, minor: int | None) -> bool:
    """The cache does not page, and an older server would hold the text of all pods in memory."""
    is_streamed = (minor or 0) >= _STREAMS_LISTS_SINCE
    return resource.name in WHOLE_FROM_CACHE or (resource.name == "pods" and is_streamed)


def _selectors(query: Objects[Any]) -> dict[str, Any]:
    fields = ",".join(filter(None, [query.name and name_selector(query.name), query.fields]))
    selectors = {"fieldSelector": fields, "labelSelector": query.labels}
    return {key: value for key, value in selectors.items() if value}


def visit_each(
    client: Client,
    resource: Resource,
    namespace: str | None,
    params: dict[str, Any],
    visit: Callable[[Json], None],
    accept: str = JSON,
) -> None:
    """For objects too large to hold all at once. After a retry, some are visited twice."""
    decode = _page_decoder(resource, dict)

    def visited(body: bytes) -> _Page[Any]:
        page = decode(body)
        for item in page.items or ():
            visit(item)
        return _Page(metadata=page.metadata)

    _read_pages(client, collection_path(resource, namespace), visited, params, accept)


def _read_pages(
    client: Client,
    path: str,
    decode: Callable[[bytes], _Page[Any]],
    params: dict[str, Any],
    accept: str = JSON,
) -> list[Any]:
    later = {key: value for key, value in params.items() if key != "resourceVersion"}
    items: list[Any] = []
    token = ""
    expiries = 0
    for _ in range(_MOST_PAGES):
        try:
            asked = later | {"continue": token} if token else params
            if "resourceVersion" in asked:
                parts = client.get_split(path, short_lists, decode, asked, accept)
            else:
                parts = [client.get(path, decode, asked, accept)]
        except ApiError as error:
            expiries += 1
            if error.http_status != 410 or expiries > _MOST_EXPIRIES:
                raise
            if not (token := error.resume or ""):  # the list has expired, and starts again
                items.clear()
            continue
        items += (item for part in parts for item in part.items or ())
        previous, token = token, parts[-1].metadata.token
        if not token:
            return items
        if token == previous:
            break
    raise ApiError("damaged", "the pages of the list never end")
