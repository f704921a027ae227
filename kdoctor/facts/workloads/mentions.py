"""The Secrets, ConfigMaps and the like that custom objects name, whatever their schema."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kdoctor.model.grouping import by_first
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import by_namespace

# By kind, the words that show a field to name one. They may be anywhere on the field's path.
_HINTS = {
    "Secret": re.compile("secret|credential|password|auth|tls|cert"),
    "ConfigMap": re.compile("config"),
    "ServiceAccount": re.compile("serviceaccount"),
    "PersistentVolumeClaim": re.compile("claim|pvc"),
    "Service": re.compile("service(?!account)|backend"),
}


@dataclass(frozen=True)
class _Mentions(Digest):
    """For each live object, its name and what it names, as `Kind/name`.

    Only the names of `existing` objects are kept, since such a field may hold a password itself.
    """

    existing: frozenset[str] = field(compare=False, repr=False)
    answer_type = list[tuple[str, list[str]]]

    @property
    def key(self) -> str:
        return f"mentions|{self.resource}|{self.namespace or ''}"

    def of(self, objects: list[Json]) -> list[tuple[str, list[str]]]:
        return [
            (each["metadata"]["name"], sorted(named))
            for each in objects
            if not each["metadata"].get("deletionTimestamp")
            if (named := self.existing.intersection(_mentioned(each, "")))
        ]


def _mentioned(value: object, path: str) -> Iterator[str]:
    if isinstance(value, str):
        yield from (f"{kind}/{value}" for kind, hint in _HINTS.items() if hint.search(path))
    elif isinstance(value, list):
        for item in value:
            yield from _mentioned(item, path)
    elif isinstance(value, dict):
        if path and isinstance(value.get("kind"), str):
            path += f".{value['kind'].lower()}"
        for key, item in value.items():
            if key not in ("metadata", "status", "namespace", "key"):
                yield from _mentioned(item, f"{path}.{key.lower()}")


@derived
def custom_users(
    snapshot: Snapshot, namespace: str | None, purpose: str
) -> dict[str, list[ObjectRef]] | None:
    """By `Kind/name`, the custom objects there or cluster-wide that name it. None if unread."""
    types = {
        entry.resource: home
        for home in (namespace, None)
        for entry in by_namespace(snapshot).get(home, ())
        if not entry.resource.built_in
    }
    queries = {
        resource: _Mentions(resource.name, home, purpose, _existing(snapshot))
        for resource, home in types.items()
    }
    if not snapshot.has(*queries.values()):
        return None
    return by_first(
        (each, ObjectRef(resource.group, resource.kind, query.namespace, name))
        for resource, query in queries.items()
        for name, named in snapshot.answer(query).value or ()
        for each in named
    )


def may_be_mentioned(ref: ObjectRef) -> bool:
    return not ref.group and ref.kind in _HINTS


@derived
def _existing(snapshot: Snapshot) -> frozenset[str]:
    entries = (each for each in snapshot.entries if each.resource.kind in _HINTS)
    return frozenset(f"{each.resource.kind}/{each.metadata.name}" for each in entries)
