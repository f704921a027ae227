"""List the objects of one type."""

from collections.abc import Callable
from typing import Any, Generic

import msgspec

from kdoctor.kube.client import JSON, ApiError, Client
from kdoctor.kube.decoding import decoder
from kdoctor.kube.objects import collection_path
from kdoctor.model.queries import Objects, S
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject, Shape

_METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_METADATA_PAGE = 2000
_WHOLE_PAGE = 250
_MOST_EXPIRIES = 3
_MOST_PAGES = 20_000


class _ListMeta(Shape, frozen=True):
    token: str = msgspec.field(default="", name="continue")


class _Page(Shape, Generic[S], frozen=True):
    kind: str = ""
    metadata: _ListMeta = _ListMeta()
    items: list[S] | None = None

    def __post_init__(self) -> None:
        if self.items is None and not self.kind.endswith("List"):
            raise ValueError("it is not a list")  # and must not pass for an empty one


def list_objects(client: Client, resource: Resource, query: Objects[S]) -> list[S]:
    """Metadata comes from the watch cache unless asked for `fresh`; whole objects come in pages."""
    if resource.name == "secrets" and query.shape is not KubeObject:
        raise ApiError("refused", "checks may read only the metadata of Secrets")
    path = collection_path(resource, query.namespace)
    decode = decoder(_Page[query.shape])  # type: ignore[name-defined]
    params: dict[str, Any] = {}
    if query.name:
        params["fieldSelector"] = "metadata.name=" + _escaped(query.name)
    if query.labels:
        params["labelSelector"] = query.labels
    if query.shape is KubeObject:
        how = {"limit": _METADATA_PAGE} if query.fresh else {"resourceVersion": "0"}
        try:
            return _all_pages(client, path, decode, params | how, f"{_METADATA_ONLY},{JSON}")
        except ApiError as error:
            if error.status != 406:
                raise
    return _all_pages(client, path, decode, params | {"limit": _WHOLE_PAGE}, JSON)


def _all_pages(
    client: Client,
    path: str,
    decode: Callable[[bytes], _Page[S]],
    params: dict[str, Any],
    accept: str,
) -> list[S]:
    later = {key: value for key, value in params.items() if key != "resourceVersion"}
    items: list[S] = []
    token = ""
    expiries = 0
    for _ in range(_MOST_PAGES):
        try:
            page = client.get(
                path, decode, later | {"continue": token} if token else params, accept
            )
        except ApiError as error:
            expiries += 1
            if error.status != 410 or expiries > _MOST_EXPIRIES:
                raise
            token = error.resume or ""
            items = items if token else []
            continue
        items += page.items or ()
        if not page.metadata.token:
            return items
        if page.metadata.token == token:
            break
        token = page.metadata.token
    raise ApiError("damaged", "the pages of the list never end")


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
