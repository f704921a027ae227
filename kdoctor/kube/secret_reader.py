"""Read the Secrets that an object refers to, so that text about it can lose their values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import list_objects, read_named
from kdoctor.kube.objects import get_object
from kdoctor.model.once import Once
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.redaction import hiding_no_values
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot

_Place = tuple[str, str]  # a namespace and a name
_NAME = re.compile(r"(?:([a-z\d-]{1,63})/)?([a-z\d][a-z\d.-]{0,252})")
# Any other field may hold a password, which must not be sent to the server as a name.
_NAMES_A_SECRET = re.compile(r"(?i)secret_?name$|secret(s|(key)?refs?|toref)?\.name$")


class SecretReader:
    """Thread safe. What it reads stays in memory, and what it cannot read is passed over."""

    def __init__(self, client: Client, snapshot: Snapshot) -> None:
        self._client = client
        self._scope = snapshot.options.namespace
        self._consistently = snapshot.options.reads_consistently
        self._resource = snapshot.discovery.named("secrets")
        if snapshot.excludes("secrets"):
            self._resource = None
        self._once = Once()
        self._secret = cache(self._get)

    @hiding_no_values()  # or to redact a failure to read them would take these very Secrets
    def referred_by(self, obj: Json) -> list[Json]:
        """Each kind has its own way to refer to a Secret, so any string that names one counts.

        So do the Secrets that the object owns or is named like, and those inside a namespace.
        """
        if not obj:
            return []
        existing, belonging = self._once("list", self._list)
        meta = obj.get("metadata") or {}
        places = {
            place
            for path, place in _mentions(obj, "", meta.get("namespace") or "")
            if place[0] and (place in existing or _NAMES_A_SECRET.search(path))
        }
        places.update(belonging.get(meta.get("uid", ""), ()))
        if obj.get("kind") == "Namespace" and _quotes_a_refusal(obj):
            places.update(belonging.get(meta["name"], ()))
        return [secret for place in sorted(places) if (secret := self._secret(place))]

    def _list(self) -> tuple[set[_Place], dict[str, list[_Place]]]:
        """The Secrets that exist; and those by their owner's uid, and by their namespace."""
        found: list[KubeObject] = []
        if resource := self._resource:
            with suppress(ApiError):
                query = Objects("secrets", KubeObject, self._scope)
                found = list_objects(self._client, resource, query, self._consistently)
        belonging: dict[str, list[_Place]] = {}
        for meta in (each.metadata for each in found):
            if meta.labels.get("owner") != "helm":
                home = meta.namespace or ""
                for holder in (home, *(each.uid for each in meta.owner_references)):
                    belonging.setdefault(holder, []).append((home, meta.name))
        return {place for places in belonging.values() for place in places}, belonging

    def _get(self, place: _Place) -> Json | None:
        if not (resource := self._resource):
            return None
        try:
            return self._read(resource, *place)
        except ApiError as error:
            if error.reason == "timeout":  # a type that hung once is not waited for again
                self._resource = None
            return None

    def _read(self, resource: Resource, namespace: str, name: str) -> Json | None:
        try:
            return get_object(self._client, resource, ObjectRef("", "Secret", namespace, name))
        except ApiError as error:
            if error.reason != "forbidden":
                raise
        # A role that may only list, as a hook's does, must not cost the redaction.
        return read_named(self._client, resource, namespace, [name]).get(name)


def _mentions(node: Any, path: str, namespace: str) -> Iterator[tuple[str, _Place]]:
    """Every string that could be a name, with the last two keys on the way to it."""
    if isinstance(node, dict):
        other = node.get("namespace") or node.get("secretNamespace")
        inside = other if isinstance(other, str) and _NAME.fullmatch(other) else namespace
        parent = "secret" if node.get("kind") == "Secret" else path.rpartition(".")[2]
        for key, value in node.items():
            if key not in ("managedFields", "labels", "matchLabels"):
                yield from _mentions(value, f"{parent}.{key}", inside)
    elif isinstance(node, list):
        for item in node:
            yield from _mentions(item, path, namespace)
    elif isinstance(node, str) and (name := _NAME.fullmatch(node)):
        yield path, (name[1] or namespace, name[2])


def _quotes_a_refusal(namespace: Json) -> bool:
    conditions = (namespace.get("status") or {}).get("conditions") or ()
    return any(each.get("reason") == "ContentDeletionFailed" for each in conditions)
