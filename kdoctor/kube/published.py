"""Read what the server publishes about itself: its metrics and its OpenAPI schemas."""

import re

import msgspec

from kdoctor.kube.client import Client
from kdoctor.kube.discovery import group_version_path
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.model.queries import Definitions, Metric, OpenApi
from kdoctor.model.refs import split_api_version
from kdoctor.resources.openapi import definitions_in


def read_metric(client: Client, query: Metric) -> list[dict[str, str]]:
    text = client.get_text("/metrics")
    if "\napiserver_" not in text:
        raise damaged("it holds no metric of an API server")
    series = re.findall(rf"(?m)^{re.escape(query.name)}{{(.*)}}", text)
    return [dict(re.findall(r'(\w+)="([^"]*)"', labels)) for labels in series]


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
