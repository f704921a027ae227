"""Which fields the last manifest of an object had, without their values."""

from typing import Any

from msgspec import DecodeError, json

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest, RecordDigest

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MERGE_KEYS = ("mountPath", "devicePath", "containerPort", "port", "ip", "topologyKey", "name")


def outline(manifest: Json) -> Json:
    return outline_of({k: v for k, v in manifest.items() if k not in ("metadata", "status")})


def outline_of(value: object) -> Json:
    """Maps within maps. The items of a list go by their names."""
    if isinstance(value, list):
        value = by_item_name(value)
    pairs = value.items() if isinstance(value, dict) else ()
    return {key: outline_of(each) for key, each in pairs if each is not None}


def by_item_name(items: list[Any]) -> Json:
    return dict(zip(item_names(items), items, strict=True))


def item_names(items: list[Any]) -> list[str]:
    """By the key that a merge goes by, or else by position."""
    names = list(map(_name, items))
    is_keyed = all(names) and len(set(names)) == len(names)
    return names if is_keyed else list(map(str, range(len(items))))


def _name(item: object) -> str:
    fields = item if isinstance(item, dict) else {}
    return next((f"{key}={fields[key]}" for key in _MERGE_KEYS if key in fields), "")


def last_applied(obj: Json) -> Json:
    try:
        return json.decode(obj["metadata"]["annotations"][LAST_APPLIED], type=dict)
    except (DecodeError, KeyError, TypeError):
        return {}


def owned_only_by(manager: str, obj: Json) -> Json:
    """The outline of what a server-side apply removes if its manifest leaves it out."""
    own: Json = {}
    others = []
    for entry in obj["metadata"].get("managedFields") or ():
        if (entry.get("manager"), entry.get("operation")) == (manager, "Apply"):
            own = entry.get("fieldsV1") or {}
        else:
            others.append(entry.get("fieldsV1") or {})
    return _owned(own, others)


def _owned(own: Json, others: list[Json]) -> Json:
    found = {}
    for key, inner in own.items():
        shared = [each[key] for each in others if key in each]
        name = _name(json.decode(key[2:])) if key.startswith("k:") else key[2:]
        if name and ((beneath := _owned(inner, shared)) or not shared):
            found[name] = beneath
    return found


def _by_name(manifests: list[Json]) -> dict[str, Json]:
    named = (each for each in manifests if "name" in each.get("metadata", ()))
    return {f"{each.get('kind')}/{each['metadata']['name']}": outline(each) for each in named}


class LastApplied(Digest):
    """By `Kind/name`, from the annotation of client-side apply."""

    answer_type = dict[str, Json]

    def of(self, objects: list[Json]) -> dict[str, Json]:
        return _by_name([last_applied(each) | {"metadata": each["metadata"]} for each in objects])


class ReleaseOutlines(RecordDigest):
    """The same, from a Helm release."""

    part = "manifests"
    answer_type = dict[str, Json]

    def of(self, objects: list[Json]) -> dict[str, Json]:
        return _by_name(objects)
