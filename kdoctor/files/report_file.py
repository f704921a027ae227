"""A file that holds this run's whole report, or none."""

import errno
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from kdoctor.files.durable import write_durably
from kdoctor.model.errors import KdoctorError


class ReportFile:
    """Making one removes an earlier run's report, which could pass for that of a failed run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._mode: int | None = None  # None if it cannot be replaced, and is written in place
        try:
            self._clear()
        except OSError as error:
            raise self._failure(error) from None

    def _clear(self) -> None:
        path = self._path
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if path.exists() and (not path.is_file() or is_open_as(path, 2)):
            return
        self._target = Path(os.path.realpath(path))
        try:
            with tempfile.TemporaryFile(dir=self._target.parent):
                mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else _usual_mode()
            self._target.unlink(missing_ok=True)
            self._mode = mode
        except OSError:
            if not path.exists():
                raise
            os.truncate(path, 0)  # a mounted file, such as a pod's /dev/termination-log

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        try:
            if self._mode is None:
                self._write_in_place(data)
            else:
                write_durably(self._target, data, sync_name=False, mode=self._mode)
        except OSError as error:
            raise self._failure(error) from None

    def _write_in_place(self, data: bytes) -> None:
        size = self._path.stat().st_size
        try:
            with self._path.open("ab") as file:
                file.write(data)
        except BaseException:
            with suppress(OSError):
                os.truncate(self._path, size)
            raise

    def _failure(self, error: OSError) -> KdoctorError:
        return KdoctorError(f"Cannot write the report {self._path}: {error.strerror}.")


def is_open_as(path: Path, descriptor: int) -> bool:
    """Whether it is the file that stdin, stdout or stderr leads to."""
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def is_same_file(one: Path, other: Path) -> bool:
    """Under any name, and whether or not it exists yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _usual_mode() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask
