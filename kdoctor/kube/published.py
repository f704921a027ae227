"""Read what the server publishes about itself: its metrics and its OpenAPI schemas."""

import re
from urllib.parse import quote

import msgspec

from kdoctor.kube.client import Client
from kdoctor.kube.discovery import group_version_path
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.model.queries import Counters, Definitions, KubeletMetric, Metric, OpenApi
from kdoctor.model.refs import split_api_version
from kdoctor.resources.openapi import definitions_in

_KUBELET_BYTES, _KUBELET_SECONDS = 4 << 20, 10.0


def read_metric(client: Client, query: Metric) -> list[dict[str, str]]:
    if isinstance(query, KubeletMetric):
        return _of_kubelet(client, query)
    text = client.get_text("/metrics")
    if "\napiserver_" not in text:
        raise damaged("it holds no metric of an API server")
    if isinstance(query, Counters):
        names = "|".join(map(re.escape, (query.name, *query.others)))
        samples = re.findall(rf"\n({names})(?:{{(.*)}})? (\d[\d.e+]*)", text)
        return [_labels(own) | {"__name__": name, "__value__": n} for name, own, n in samples]
    series = re.findall(rf"(?m)^{re.escape(query.name)}{{(.*)}}", text)
    return list(map(_labels, series))


def _of_kubelet(client: Client, query: KubeletMetric) -> list[dict[str, str]]:
    path = f"/api/v1/nodes/{quote(query.node, safe='')}/proxy/metrics"
    timeout = min(client.timeout or _KUBELET_SECONDS, _KUBELET_SECONDS)
    try:
        text = client.get_start(path, {}, _KUBELET_BYTES, timeout).decode(errors="replace")
    except ApiError as error:
        if error.reason == "forbidden":
            why = "that needs get on nodes/proxy, which kdoctor's roles leave out on purpose"
            raise ApiError("forbidden", why) from None
        raise
    samples = re.findall(rf"(?m)^{re.escape(query.name)}(?:{{(.*)}})? (\d[\d.e+]*)", text)
    return [_labels(own) | {"__value__": value} for own, value in samples]


def _labels(text: str) -> dict[str, str]:
    return dict(re.findall(r'(\w+)="([^"]*)"', text))


def read_openapi(client: Client, query: OpenApi) -> Definitions | None:
    path = "/openapi/v2"
    if query.api_version:
        path = f"/openapi/v3{group_version_path(*split_api_version(query.api_version))}"
    try:
        return client.get(path, _decode)
    except ApiError as error:
        if error.http_status == 404 and query.api_version:
            return None  # v2 may have it
        raise


def _decode(body: bytes) -> Definitions:
    try:
        return definitions_in(msgspec.json.decode(body))
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is not an OpenAPI document") from None
