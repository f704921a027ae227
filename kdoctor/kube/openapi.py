"""Read the server's OpenAPI schemas."""

import msgspec

from kdoctor.kube.client import Client
from kdoctor.kube.discovery import group_version_path
from kdoctor.kube.errors import ApiError
from kdoctor.model.queries import Answer, Definitions, OpenApi
from kdoctor.model.refs import split_api_version
from kdoctor.resources.openapi import definitions_in


def read_openapi(client: Client, query: OpenApi) -> Answer:
    path = "/openapi/v2"
    if query.api_version:
        path = f"/openapi/v3{group_version_path(*split_api_version(query.api_version))}"
    try:
        return Answer(client.get(path, _decode))
    except ApiError as error:
        if error.http_status == 404 and query.api_version:
            return Answer()  # v2 may have it
        return Answer(reason=error.reason, message=error.message)


def _decode(body: bytes) -> Definitions:
    try:
        return definitions_in(msgspec.json.decode(body))
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is not an OpenAPI document") from None
