"""Write files that survive a crash and that by default only their owner can read."""

import os
import tempfile
from pathlib import Path


def write_durably(path: Path, data: bytes, sync_name: bool = True, mode: int | None = None) -> None:
    """The file is whole or as it was before, has `mode` or else 0600, and is on the disk on return.

    Whoever writes many files can pass `sync_name=False`, and call `sync_folder` once.
    """
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
        return
    path = Path(os.path.realpath(path))  # it is a link to a file if the output is redirected
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            Path(partial).chmod(mode)
        Path(partial).replace(path)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise
    if sync_name:
        sync_folder(path.parent)


def append_durably(path: Path, data: bytes) -> None:
    """A full disk leaves no part of `data` behind, where it would garble what is added next."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
