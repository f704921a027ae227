"""Snapshot files: saved answers that stand in for the cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from kdoctor.files.durable import write_durably
from kdoctor.files.text import decode
from kdoctor.model.discovery import Discovery
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, DryRun, Fetch, Objects
from kdoctor.model.redaction import redact
from kdoctor.model.refusal import Refusal, classify
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Cluster, Snapshot
from kdoctor.model.words import some

FORMAT_VERSION = 1


class _Header(msgspec.Struct, rename="camel"):
    kdoctor_snapshot: int


class _SavedAnswer(msgspec.Struct, omit_defaults=True):
    value: msgspec.Raw = msgspec.Raw(b"null")
    reason: str | None = None
    message: str = ""
    refusal: Refusal | None = None


class _File(_Header):
    cluster: Cluster
    taken: datetime
    default_namespace: str
    discovery: Discovery
    answers: dict[str, _SavedAnswer]
    fields: dict[str, list[str]] = {}  # by shape, what it had when the file was saved


def save_snapshot(snapshot: Snapshot, path: Path) -> None:
    answers = {
        key: _SavedAnswer(
            msgspec.Raw(msgspec.json.encode(each.value)), each.reason, each.message, each.refusal
        )
        for key, each in sorted(snapshot.answers.items())
    }
    shapes: set[type[KubeObject]] = {q.shape for q in snapshot.queries if isinstance(q, Objects)}
    by_name = grouped(shapes, lambda shape: shape.stored_name())  # several types may share one
    fields = {
        name: sorted({path for shape in by_name[name] for path in field_paths(shape)})
        for name in sorted(by_name)
    }
    saved = _File(
        FORMAT_VERSION,
        snapshot.cluster,
        snapshot.now,
        snapshot.default_namespace,
        snapshot.discovery,
        answers,
        fields,
    )
    try:
        write_durably(path, msgspec.json.encode(saved) + b"\n")
    except OSError as error:
        raise KdoctorError(f"Cannot write the snapshot {path}: {error.strerror}.") from None


class SavedCluster:
    """A source that answers from a snapshot file. What the file lacks is unread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            data = decode(path.read_bytes(), errors="replace")
        except OSError as error:
            raise KdoctorError(f"Cannot read the snapshot {path}: {error.strerror}.") from None
        version = self._decode(data, _Header).kdoctor_snapshot
        if version != FORMAT_VERSION:
            raise KdoctorError(
                f"The snapshot {path} has format version {version}, and this kdoctor reads "
                f"version {FORMAT_VERSION}; upgrade kdoctor."
            )
        self._saved: _File = self._decode(data, _File)

    def open(self, options: Options) -> Snapshot:
        saved = self._saved
        return Snapshot(
            saved.cluster, saved.taken, saved.discovery, options, saved.default_namespace
        )

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        return {query.key: self._answer(snapshot, query) for query in queries}

    def _answer(self, snapshot: Snapshot, query: Fetch) -> Answer:
        if (
            isinstance(query, Objects)
            and snapshot.discovery.named(query.resource)
            and (lacking := self._lacking(query.shape))
        ):
            return Answer(reason="offline", message=f"the snapshot lacks {some(lacking)}")
        if found := self._exact(query):
            return found
        if isinstance(query, DryRun):
            return Answer(reason="offline", message="a snapshot cannot answer a dry run")
        if isinstance(query, Objects):
            if not snapshot.discovery.named(query.resource):
                return Answer()
            for broader in _broader(query):
                if found := self._exact(broader):
                    kept = [item for item in found.value or () if query.selects(item)]
                    return msgspec.structs.replace(found, value=kept)
        return Answer(reason="offline", message="the snapshot does not hold it")

    def _lacking(self, shape: type[KubeObject]) -> list[str]:
        """The fields that a shape has gained since. They must not pass for empty."""
        saved = self._saved.fields.get(shape.stored_name())
        return (
            sorted(field_paths(shape).difference(saved))
            if saved and not shape.defaults_are_safe
            else []
        )

    def _exact(self, query: Fetch) -> Answer | None:
        saved = self._saved.answers.get(query.key)
        if saved is None:
            return None
        value = self._decode(bytes(saved.value), query.answer_type | None)
        # An older snapshot has only the words, and hid less of them.
        refusal = saved.refusal or (classify(saved.message) if saved.message else None)
        return Answer(value, saved.reason, redact(saved.message), refusal)

    def _decode(self, data: bytes | str, shape: Any) -> Any:
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise KdoctorError(
                f"The file {self._path} is damaged or is not a kdoctor snapshot: {error}."
            ) from None


@cache
def field_paths(shape: type) -> frozenset[str]:
    paths = set()
    pending: list[tuple[str, Any, tuple[type, ...]]] = [("", msgspec.inspect.type_info(shape), ())]
    for path, kind, above in pending:  # which grows
        paths.add(path)
        if isinstance(kind, msgspec.inspect.StructType) and kind.cls not in above:
            inside = (*above, kind.cls)
            pending += ((f"{path}.{f.encode_name}", f.type, inside) for f in kind.fields)
        parts = [getattr(kind, "item_type", None), getattr(kind, "value_type", None)]
        pending += ((path, each, above) for each in getattr(kind, "types", parts) if each)
    return frozenset(path[1:] for path in paths if path)


def _broader(query: Objects[Any]) -> list[Objects[Any]]:
    """Queries whose answers contain this one's."""
    return [
        replace(query, namespace=namespace, name=None, labels=labels, fresh=fresh)
        for labels in (query.labels, None)
        for namespace in (query.namespace, None)
        for fresh in (True, False)
    ]
