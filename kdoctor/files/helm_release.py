"""Reads the Secret or ConfigMap in which Helm 3 or 4 stores one revision of a release.

The structs name all that is decoded, and never the user's values. No error quotes the record.
"""

import zlib
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec import Struct

from kdoctor.files.chart_values import known_to_a_release
from kdoctor.files.folders import is_a_crd_file
from kdoctor.files.manifests import objects_in
from kdoctor.files.quick_yaml import load, load_heads, load_outlines
from kdoctor.files.text import MAX_MIB, decode
from kdoctor.model.chart import ValueKey
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import at, mapping
from kdoctor.model.operations import Json
from kdoctor.model.release import Release, ReleaseObject

T = TypeVar("T")

_GZIP_MAGIC = b"\x1f\x8b"


class _Info(Struct):
    status: str
    last_deployed: str | None = None
    deleted: str | None = None


class _File(Struct):
    name: str
    data: str | None = None


class _ChartMetadata(Struct, rename="camel"):
    name: str = ""
    version: str = ""
    app_version: str = ""
    kube_version: str = ""


class _Chart(Struct):
    metadata: _ChartMetadata | None = None
    files: list[_File] | None = None


class _HookRun(Struct):
    phase: str = ""


class _Hook(Struct):
    name: str = ""
    kind: str = ""
    last_run: _HookRun | None = None
    events: list[str] | None = None
    delete_policies: list[str] | None = None
    manifest: str = ""

    @property
    def is_of_uninstall(self) -> bool:
        return bool({"pre-delete", "post-delete"}.intersection(self.events or ()))

    @property
    def is_deleted(self) -> bool:
        is_spared = self.kind == "CustomResourceDefinition"
        return not is_spared and self.delete_policies != ["hook-failed"]

    @property
    def object(self) -> ReleaseObject:
        """Its manifest may name another namespace than the release's."""
        with suppress(KdoctorError, StopIteration):
            return next(_objects(self.manifest))
        return ReleaseObject("", self.kind, self.name)


class _Revision(Struct):
    name: str
    namespace: str
    version: int
    info: _Info
    chart: _Chart | None = None
    manifest: str = ""
    hooks: list[_Hook] | None = None
    apply_method: str = ""


class _Dependencies(Struct):
    dependencies: list[Json] | None = None


class _WholeChart(Struct):
    metadata: _Dependencies
    templates: list[_File] | None = None
    files: list[_File] | None = None
    values: Json | None = None


class _WithTemplates(Struct):
    chart: _WholeChart


def decode_release(record: Json, kind: str) -> Release:
    """`record` is a whole Secret or ConfigMap. Raises ValueError if it is damaged."""
    revision = _unpacked_as(_Revision, record, kind)
    chart = revision.chart or _Chart()
    try:
        objects = list(_objects(revision.manifest))
    except KdoctorError as error:
        raise ValueError(f"its manifest cannot be read ({error})") from None
    of_uninstall = [hook for hook in revision.hooks or () if hook.is_of_uninstall]
    return Release(
        name=revision.name,
        namespace=revision.namespace,
        revision=revision.version,
        status=revision.info.status,
        chart=f"{chart.metadata.name}-{chart.metadata.version}" if chart.metadata else "",
        app_version=chart.metadata.app_version if chart.metadata else "",
        kube_version=chart.metadata.kube_version if chart.metadata else "",
        server_side=revision.apply_method == "ssa",
        changed=_latest(revision.info.last_deployed, revision.info.deleted),
        objects=(*objects, *_crds_folder(chart)),
        delete_hooks=tuple(dict.fromkeys(hook.name for hook in of_uninstall)),
        removed_hooks=tuple(hook.object for hook in of_uninstall if hook.is_deleted),
        unfinished_hooks=tuple(
            hook.object
            for hook in revision.hooks or ()
            if hook.last_run and hook.last_run.phase in ("Running", "Failed")
            if not any(event.startswith("test") for event in hook.events or ())
        ),
    )


def decode_manifests(record: Json, kind: str) -> tuple[str, str, list[Json]]:
    """The release's name and namespace, and its whole objects, which must not be kept."""
    revision = _unpacked_as(_Revision, record, kind)
    try:
        documents = load(revision.manifest, "manifest")
    except KdoctorError as error:
        raise ValueError(f"its manifest cannot be read ({error})") from None
    found = (body for each in documents for _, body in objects_in(each))
    typed = (each for each in found if _text(each, "apiVersion") and _text(each, "kind"))
    return revision.name, revision.namespace, [e for e in typed if _text(e, "metadata.name")]


def decode_chart_crds(record: Json, kind: str) -> list[Json]:
    """The CRDs in the crds/ folder of the record's chart, with the names of all their fields."""
    found = []
    for file in _crd_files(_unpacked_as(_Revision, record, kind).chart or _Chart()):
        with suppress(KdoctorError, ValueError):
            documents = load_outlines(decode(b64decode(file)), "crds")
            found += [body for each in documents for _, body in objects_in(each)]
    return [each for each in found if _text(each, "kind") == "CustomResourceDefinition"]


def decode_known_keys(record: Json, kind: str, keys: Sequence[ValueKey]) -> list[int]:
    """The positions of those that the record's chart knows."""
    chart = _unpacked_as(_WithTemplates, record, kind).chart
    files = (*(chart.templates or ()), *(chart.files or ()))
    templates = {each.name: decode(b64decode(each.data or ""), "replace") for each in files}
    return known_to_a_release(
        templates, chart.values or {}, chart.metadata.dependencies or [], keys
    )


def _unpacked_as(shape: type[T], record: Json, kind: str) -> T:
    if not (stored := _text(record, "data.release")):
        raise ValueError("it has no data.release")
    try:
        packed = _decoded(_decoded(stored).decode() if kind == "Secret" else stored)
    except (ValueError, msgspec.ValidationError):
        raise ValueError("its data is not base64") from None
    unpacked = _gunzip(packed) if packed.startswith(_GZIP_MAGIC) else packed
    try:
        return msgspec.json.decode(unpacked, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise ValueError("its data is not a Helm release") from None


def _decoded(base64: str) -> bytes:
    """As Go reads it, which passes over line breaks and nothing else."""
    return msgspec.convert(base64.replace("\n", "").replace("\r", ""), bytes)


def _gunzip(packed: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        unpacked = stream.decompress(packed, MAX_MIB * 2**20)
    except zlib.error:
        raise ValueError("its compressed data is corrupt") from None
    if stream.eof:
        return unpacked
    if len(unpacked) < MAX_MIB * 2**20:
        raise ValueError("its compressed data is cut short")
    raise ValueError(f"it unpacks to more than the limit of {MAX_MIB} MiB")


def _latest(*stamps: str | None) -> datetime | None:
    """Helm writes "never" as an empty string or as the year 1."""
    try:
        times = [msgspec.convert(stamp, datetime) for stamp in stamps if stamp]
    except msgspec.ValidationError:
        raise ValueError("its timestamps are not valid") from None
    return max((time for time in times if time.year > 1 and time.tzinfo), default=None)


def _crd_files(chart: _Chart) -> Iterator[str]:
    return (each.data or "" for each in chart.files or () if is_a_crd_file(each.name))


def _crds_folder(chart: _Chart) -> Iterator[ReleaseObject]:
    for file in _crd_files(chart):
        # Helm cannot have installed a file that does not parse, and upgrades never read it.
        with suppress(KdoctorError, ValueError):
            for found in _objects(decode(b64decode(file))):
                if found.kind == "CustomResourceDefinition":
                    yield msgspec.structs.replace(found, kept=True, from_crds_folder=True)


def _objects(manifest: str) -> Iterator[ReleaseObject]:
    # Nearly all of a large release is the schemas in its CRDs' specs.
    for document in load_heads(manifest, "manifest"):
        # Helm looks at the document, not at the items of a List, and any value keeps it.
        kept = "helm.sh/resource-policy" in mapping(document, "metadata.annotations")
        for _, body in objects_in(document):
            api_version, kind = _text(body, "apiVersion"), _text(body, "kind")
            name, namespace = _text(body, "metadata.name"), _text(body, "metadata.namespace")
            if api_version and kind and name:
                yield ReleaseObject(api_version, kind, name, namespace or None, kept)


def _text(value: object, path: str) -> str:
    """Helm takes a number for no name at all."""
    return found if isinstance(found := at(value, path), str) else ""
