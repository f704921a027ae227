"""CRDs outside of a chart's templates: in its other files or in a ConfigMap, packed or not."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import textwrap
import zlib
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kdoctor.files.chart_archive import ChartFiles
from kdoctor.files.folders import SUFFIXES
from kdoctor.files.manifests import objects_in
from kdoctor.files.quick_yaml import load
from kdoctor.files.text import MAX_MIB, decode
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import at, mapping
from kdoctor.model.manifest import Manifest

CRD = "CustomResourceDefinition"
_PACKED = (".gz", ".tgz", ".bz2", ".xz", ".tar")
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGED = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError)
_SEPARATOR = re.compile(r"^---.*", re.MULTILINE)
_ITS_KIND = re.compile(rf"""kind"?: *["']?{CRD}\b""")
_GZIP_IN_BASE64 = b"H4sI"


def is_manifest_file(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, *_PACKED))


def files_near(chart: ChartFiles, template: str) -> dict[str, bytes]:
    """Of the chart or subchart that has the template, by paths such as Helm gives templates."""
    home = template.rpartition("/templates/")[0] or chart.name
    for name in home.split("/charts/")[1:]:
        chart = chart.subcharts_by_alias.get(name) or ChartFiles({})
    return {
        f"{home}/{path}": data
        for path, data in chart.files.items()
        if is_manifest_file(path) and not path.startswith(("templates/", "tests/", "ci/"))
    }


def files_in(holder: Manifest) -> Iterator[tuple[str, str]]:
    """The name and text of each file of a ConfigMap or a Secret."""
    encoded = "data" if holder.kind == "Secret" else "binaryData"
    for section in ("data", "binaryData", "stringData"):
        for name, value in mapping(holder.body, section).items():
            with suppress(ValueError):
                data = b64decode(str(value)) if section == encoded else str(value).encode()
                yield from ((name, text) for text in texts_in(data))


def texts_in(data: bytes) -> list[str]:
    """One for each file of an archive. Nothing if it is damaged or unpacks to too much."""
    try:
        if data.startswith(_GZIP_IN_BASE64):
            data = b64decode(data)
        for magic, unpacker in _UNPACKERS.items():
            if data.startswith(magic):
                data = unpacker(io.BytesIO(data)).read(MAX_MIB * 2**20 + 1)
        if len(data) > MAX_MIB * 2**20:
            return []
        if data[257:262] != b"ustar":
            return [decode(data, "replace")]
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            plain = (each for each in archive if each.isfile() and not each.issparse())
            streams = (archive.extractfile(each) for each in plain)
            return [decode(each.read(), "replace") for each in streams if each]
    except _DAMAGED:
        return []


def has_crds(text: str) -> bool:
    return CRD in text and bool(_ITS_KIND.search(text))


def crds_in(text: str) -> Iterator[dict[str, Any]]:
    """Raises KdoctorError if what looks like one cannot be read."""
    documents = _SEPARATOR.split(textwrap.dedent(text)) if has_crds(text) else ()
    for document in filter(has_crds, documents):
        found = (body for each in load(document, "a CRD") for _, body in objects_in(each))
        yield from filter(_is_a_crd, found)


def _is_a_crd(body: object) -> bool:
    if not (isinstance(body, dict) and body.get("kind") == CRD):
        return False
    name = at(body, "metadata.name")
    if not (isinstance(name, str) and isinstance(body.get("apiVersion"), str)):
        raise KdoctorError("a CRD has no name or no apiVersion")
    return True
