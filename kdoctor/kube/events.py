"""Read Events without the secret values of the objects that they are about."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import ValidationError

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.kube.lists import list_objects
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.redaction import hiding
from kdoctor.model.refs import Resource
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import to_shape


def list_events(
    client: Client, events: Resource, about: Resource, query: Objects[Any]
) -> list[Any]:
    found: list[Json] = list_objects(client, events, replace(query, shape=dict))
    secrets = {}
    with suppress(ApiError):  # credentials of a known form are still taken out
        whole: Objects[Any] = Objects(about.name, dict, query.namespace)
        for each in list_objects(client, about, whole) if found else ():
            secrets[each["metadata"].get("uid")] = SecretValues([each.get("spec")])

    def redacted(event: Json) -> Any:
        with hiding(secrets.get(event.get("involvedObject", {}).get("uid"), SecretValues([]))):
            return to_shape(event, query.shape)

    try:
        return list(map(redacted, found))
    except ValidationError as error:
        raise damaged(error) from None
