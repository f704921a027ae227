"""Download the official etcd and kube-apiserver, from the index that `setup-envtest` reads."""

import hashlib
import os
import platform
import re
import shutil
import ssl
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import unquote, urljoin

import msgspec
import urllib3

from kdoctor.kube.errors import ApiError
from kdoctor.kube.login.pool import basic, open_pool, parse_url
from kdoctor.kube.transfer import transfer
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import Shape

INDEX_VARIABLE = "KDOCTOR_ENVTEST_INDEX"
_INDEX = (
    "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml"
)
_PROGRAMS = ("etcd", "kube-apiserver")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_INDEX_BYTES, _INDEX_SECONDS = 16 << 20, 30
_ARCHIVE_BYTES, _ARCHIVE_SECONDS = 1 << 30, 900
_MOST_REDIRECTS = 5


class _Archive(Shape, frozen=True):
    hash: str  # SHA-512, in hexadecimal
    self_link: str


class _Index(Shape, frozen=True):
    releases: dict[str, dict[str, _Archive]]


def download(minor: int, folder: Path) -> None:
    """Put both programs into the folder. An error's text is a clause that says why not."""
    index = os.environ.get(INDEX_VARIABLE) or _INDEX
    if index == "off":
        raise KdoctorError(f"{INDEX_VARIABLE} is off")
    if not index.startswith(("https://", "http://")):
        raise KdoctorError(f"{INDEX_VARIABLE} is neither an http or https URL nor `off`")
    name, archive = _newest(_read_index(index), minor)
    with TemporaryFile(dir=folder) as file:
        digest = hashlib.sha512()
        link = _resolved(index, archive.self_link, name)
        for chunk in _get(link, name, _ARCHIVE_BYTES, _ARCHIVE_SECONDS):
            digest.update(chunk)
            file.write(chunk)
        if digest.hexdigest() != archive.hash.lower():
            raise KdoctorError(f"{name} does not have the checksum that the envtest index gives")
        file.seek(0)
        _unpack(file, name, folder)


def _read_index(url: str) -> _Index:
    text = b"".join(_get(url, "the envtest index", _INDEX_BYTES, _INDEX_SECONDS))
    try:
        return msgspec.yaml.decode(text, type=_Index)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        raise KdoctorError("the envtest index is not a list of releases") from None


def _newest(index: _Index, minor: int) -> tuple[str, _Archive]:
    machine = platform.machine().lower()
    system = f"{platform.system().lower()}-{_ARCHITECTURES.get(machine, machine)}"
    pattern = re.compile(rf"envtest-v1\.{minor}\.(\d{{1,4}})-{re.escape(system)}\.tar\.gz")
    patches = {
        int(found[1]): (name, archive)
        for release in index.releases.values()
        for name, archive in release.items()
        if (found := pattern.fullmatch(name))
    }
    if not patches:
        raise KdoctorError(f"the envtest index has no release of 1.{minor} for {system}")
    return patches[max(patches)]


def _get(url: str, what: str, most_bytes: int, seconds: float) -> Iterator[bytes]:
    """Each hop has a pool of its own, since the proxy depends on the host."""
    for _ in range(_MOST_REDIRECTS + 1):
        address = parse_url(url, f"the address of {what}")
        where = f"{what} at {address.host}"
        headers = urllib3.HTTPHeaderDict()
        if address.auth:
            user, _, password = map(unquote, address.auth.partition(":"))
            headers["Authorization"] = basic(user, password)
        bare = address._replace(auth=None).url
        try:
            with open_pool(bare, ssl.create_default_context()) as pool:
                response, chunks = transfer(pool, "GET", bare, headers, None, seconds)
                if location := response.get_redirect_location():
                    url = _resolved(url, location, where)
                    continue
                if response.status != 200:
                    raise KdoctorError(f"{where} answers with the status {response.status}")
                for chunk in chunks:
                    if (most_bytes := most_bytes - len(chunk)) < 0:
                        raise KdoctorError(f"{where} is too large")
                    yield chunk
                return
        except ApiError as error:
            raise KdoctorError(f"{where} could not be read ({error.message})") from None
    raise KdoctorError(f"{what} is redirected too often")


def _resolved(base: str, link: str, what: str) -> str:
    try:
        url = urljoin(base, link)
    except ValueError:
        raise KdoctorError(f"{what} has a link that is no URL") from None
    if base.startswith("https://") and not url.startswith("https://"):
        raise KdoctorError(f"{what} leads away from https")
    return url


def _unpack(file: IO[bytes], name: str, folder: Path) -> None:
    """No path, link or mode of the archive's own reaches the disk."""
    try:
        with tarfile.open(fileobj=file, mode="r:gz") as archive:
            for member in archive:
                program = PurePosixPath(member.name).name
                if program in _PROGRAMS and member.isfile() and member.size <= _ARCHIVE_BYTES:
                    with (folder / program).open("wb") as copy:
                        shutil.copyfileobj(archive.extractfile(member), copy)  # type: ignore[arg-type]
                    (folder / program).chmod(0o755)
    except (tarfile.TarError, EOFError, zlib.error):
        raise KdoctorError(f"{name} cannot be unpacked") from None
    if lacking := [each for each in _PROGRAMS if not (folder / each).exists()]:
        raise KdoctorError(f"{name} has no {' and no '.join(lacking)}")
