"""Which fields the last manifest of an object had, without their values."""

from contextlib import suppress

from msgspec import DecodeError, json

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest, RecordDigest

HAS_IMMUTABLE_FIELDS = (
    *("Deployment", "StatefulSet", "DaemonSet", "Job"),
    *("PersistentVolumeClaim", "PersistentVolume", "StorageClass"),
)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def outline(manifest: Json) -> Json:
    def keys(value: object) -> Json:
        return (
            {k: keys(v) for k, v in value.items() if v is not None}
            if isinstance(value, dict)
            else {}
        )

    return keys({k: v for k, v in manifest.items() if k not in ("metadata", "status")})


def _by_name(manifests: list[Json]) -> dict[str, Json]:
    known = (each for each in manifests if each.get("kind") in HAS_IMMUTABLE_FIELDS)
    return {f"{each['kind']}/{each['metadata']['name']}": outline(each) for each in known}


class LastApplied(Digest):
    """By `Kind/name`, from the annotation of client-side apply."""

    answer_type = dict[str, Json]

    @property
    def key(self) -> str:
        return f"last-applied|{self.resource}|{self.namespace or ''}"

    def of(self, objects: list[Json]) -> dict[str, Json]:
        found = []
        for meta in (each["metadata"] for each in objects):
            with suppress(DecodeError, KeyError):
                found.append(
                    json.decode(meta["annotations"][LAST_APPLIED], type=dict) | {"metadata": meta}
                )
        return _by_name(found)


class ReleaseOutlines(RecordDigest):
    """The same, from a Helm release."""

    part = "manifests"
    answer_type = dict[str, Json]

    def of(self, objects: list[Json]) -> dict[str, Json]:
        return _by_name(objects)
