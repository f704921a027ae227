"""The one place where bytes become text."""

import io
import json
import sys
from pathlib import Path
from typing import BinaryIO

from kdoctor.model.errors import KdoctorError

MAX_MIB = 64
STDIN = "<stdin>"


def decode(data: bytes, errors: str = "strict") -> str:
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return _read_all(stream, str(path))
    except OSError as error:
        raise KdoctorError(f"cannot read {path}: {error.strerror}") from None


def read_once(source: str, flag: str) -> bytes:
    """A file, a pipe such as `<(sops -d x)` or, for `-`, the standard input."""
    if source != "-":
        return read_bytes(Path(source))
    if sys.stdin is None or sys.stdin.isatty():
        raise KdoctorError(f"{flag} - reads from a pipe, but nothing is piped in")
    return _read_all(sys.stdin.buffer, STDIN)


def _read_all(stream: BinaryIO, file: str) -> bytes:
    data = stream.read(MAX_MIB * 2**20 + 1)  # so that an endless stream is refused too
    if len(data) > MAX_MIB * 2**20:
        raise KdoctorError(f"{file} is larger than the limit of {MAX_MIB} MiB")
    return data


def as_text(data: bytes, file: str) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise KdoctorError(f"{file}:{line}: the text is not UTF-8 or UTF-16") from None


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
