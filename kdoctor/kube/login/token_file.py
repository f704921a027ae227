"""Keep refreshed tokens in the kubeconfig, beside kubectl and other runs of kdoctor."""

import errno
import os
import stat
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kdoctor.files.durable import sync_folder
from kdoctor.kube.login.token_text import provider_config, with_settings
from kdoctor.model.errors import KdoctorError

_TURN_SECONDS = 120  # another run may be waiting for its issuer
_LOCK_SECONDS = 5  # kubectl holds its lock only while it writes
_ROOM = 64 * 1024  # for tokens that are longer than the old ones
_one_thread = threading.Lock()


class TokenFile:
    """The auth-provider of one user, in the kubeconfig that defines that user."""

    def __init__(self, path: Path, user: str) -> None:
        self._path, self._user = path.absolute(), user
        self._real = path.resolve()
        self._lock = Path(f"{self._path}.lock")  # client-go's: beside the name, even of a link

    def read(self) -> dict[str, str]:
        """The settings as they are now. Empty if they cannot be read again, as from a pipe."""
        with suppress(OSError, ValueError):
            if self._real.is_file():
                config = provider_config(self._text(), self._user)
                return {key: value for key, value in config.items() if isinstance(value, str)}
        return {}

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Lets one kdoctor refresh at a time.

        kubectl's lock would not do: kubectl takes it after it has spent the refresh token, and
        drops the new one if the lock is held.
        """
        with _one_thread, ExitStack() as stack:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # some file systems have no locks
                    stack.callback(os.close, folder := os.open(self._real.parent, os.O_RDONLY))
                    flags = fcntl.LOCK_EX | fcntl.LOCK_NB
                    if not _patiently(lambda: fcntl.flock(folder, flags), _TURN_SECONDS):
                        raise self._cannot_save("another program keeps its folder locked")
            yield

    @contextmanager
    def saving(self) -> Iterator[Callable[[str, dict[str, str]], None]]:
        """Gives `save(spent, tokens)`, or raises KdoctorError if that would not work."""
        with ExitStack() as stack:
            try:
                draft = self._prepare(stack)
            except OSError as error:
                raise self._cannot_save(
                    (error.strerror or "it cannot be written").lower()
                ) from None
            except ValueError:
                raise self._cannot_save("kdoctor cannot edit that user's entry") from None
            yield lambda spent, tokens: self._save(draft, spent, tokens)

    def _prepare(self, stack: ExitStack) -> Path:
        """Try every step of a save, and set aside the space for it."""
        if not self._real.is_file():
            raise self._cannot_save("it is not a regular file")
        self._real.open("r+b").close()
        with self._locked() as is_locked:
            if not is_locked:
                raise KdoctorError(
                    f"the oidc id-token has expired, and the kubeconfig is locked; if no kubectl "
                    f"is running, delete {self._lock}"
                )
            text = self._text()
        with_settings(text, self._user, {"id-token": "new", "refresh-token": "new"})
        descriptor, name = tempfile.mkstemp(dir=self._real.parent, prefix=".partial-")
        stack.callback(Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as file:
            file.write(bytes(len(text) + _ROOM))
        return Path(name)

    def _save(self, draft: Path, spent: str, tokens: dict[str, str]) -> None:
        try:
            # If the lock stays taken, write all the same: the old refresh token is spent.
            with self._locked():
                text = self._text()
                if provider_config(text, self._user).get("refresh-token") == spent:  # no new login
                    self._write(draft, with_settings(text, self._user, tokens).encode())
        except (OSError, ValueError):
            raise KdoctorError(
                f"the oidc tokens were refreshed, but {self._path} can no longer be written; "
                "log in again"
            ) from None

    def _write(self, draft: Path, data: bytes) -> None:
        old = self._real.stat()
        if old.st_nlink == 1:
            with suppress(OSError):
                _overwrite(draft, data)
                if sys.platform != "win32":
                    os.chown(draft, old.st_uid, old.st_gid)
                _copy_attributes(self._real, draft)
                draft.chmod(stat.S_IMODE(old.st_mode))
                draft.replace(self._real)
                sync_folder(self._real.parent)
                return
        # A mount point, a file with several names and another user's file cannot be replaced.
        draft.unlink(missing_ok=True)
        _overwrite(self._real, data)

    @contextmanager
    def _locked(self) -> Iterator[bool]:
        is_locked = _patiently(lambda: self._lock.touch(0o600, exist_ok=False), _LOCK_SECONDS)
        try:
            yield is_locked
        finally:
            if is_locked:
                self._lock.unlink(missing_ok=True)

    def _text(self) -> str:
        return self._real.read_bytes().decode()

    def _cannot_save(self, why: str) -> KdoctorError:
        return KdoctorError(
            f"the oidc id-token has expired, and was not refreshed, since new tokens could not be "
            f"saved in {self._path} ({why}); run any kubectl command where the kubeconfig can be "
            "written, or use an exec plugin such as kubelogin"
        )


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def _copy_attributes(source: Path, target: Path) -> None:
    """An ACL is one. Without it the group gets its mask, and a new file inherits the folder's."""
    if sys.platform == "linux":
        wanted, present = _attributes(source), _attributes(target)
        for name in present.keys() - wanted.keys():
            os.removexattr(target, name)
        for name, value in wanted.items() - present.items():
            os.setxattr(target, name, value)


def _attributes(path: Path) -> dict[str, bytes]:
    try:
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def _patiently(take_lock: Callable[[], None], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BlockingIOError, FileExistsError):
            take_lock()
            return True
        time.sleep(0.05)
    return False
