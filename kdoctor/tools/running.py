"""Runs another program: with no shell and no terminal, and for a limited time and output."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from kdoctor.files.text import MAX_MIB
from kdoctor.model.errors import KdoctorError

TIME_LIMIT_SECONDS = 120.0

_WHERE_TO_GET = {
    "flux": "https://fluxcd.io/flux/installation/",
    "git": "https://git-scm.com/downloads",
    "kustomize": "https://kubectl.docs.kubernetes.io/installation/kustomize/",
    "helm": "https://helm.sh/docs/intro/install/",
    "kubectl": "https://kubernetes.io/docs/tasks/tools/",
}
_POLL_SECONDS = 0.05
_RUNNING: set[subprocess.Popen[bytes]] = set()


class TooSlow(KdoctorError):
    """A program was ended at its time limit."""


@dataclass(frozen=True)
class Output:
    code: int
    out: str
    err: str
    raw: bytes | bytearray = field(default=b"", repr=False)  # `out`, as it was printed


@dataclass(frozen=True)
class Program:
    name: str  # as messages call it
    path: str
    seconds: float | None = TIME_LIMIT_SECONDS
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)  # besides our own
    hides: Sequence[str] = ()  # variables of our own that it does not get
    first: Sequence[str] = ()  # flags before the subcommand
    if_slow: str = ""  # ends the error about the time limit

    @classmethod
    def find(cls, name: str, typed: str, seconds: float | None) -> "Program":
        """`typed` is a name to look for in PATH, or a path."""
        if path := shutil.which(typed):
            if_slow = " For preflight, --render-timeout sets that limit."
            return cls(name, str(Path(path).absolute()), seconds, if_slow=if_slow)
        where = "is not a program" if os.sep in typed else "is not in PATH"
        raise KdoctorError(f"{typed} {where}. Install {name}: {_WHERE_TO_GET[name]}")

    def run(self, *words: str) -> Output:
        with self.started(*words) as running:
            return running.output()

    @contextmanager
    def started(self, *words: str) -> Iterator["Running"]:
        """Leaving, also by Ctrl-C, ends the program and its children, and removes their files."""
        with TemporaryDirectory(prefix="kdoctor-", ignore_cleanup_errors=True) as scratch:
            process = self._start(words, scratch)
            _RUNNING.add(process)
            try:
                yield Running(self, words[0], process)
            finally:
                _RUNNING.discard(process)
                _end(process)

    def _start(self, words: Sequence[str], scratch: str) -> subprocess.Popen[bytes]:
        own = {name: value for name, value in os.environ.items() if name not in self.hides}
        try:
            return subprocess.Popen(
                [self.path, *self.first, *words],
                env={**own, "TMPDIR": scratch, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except ValueError:
            raise KdoctorError(f"An argument for {self.name} holds a null character.") from None
        except OSError as error:
            raise KdoctorError(f"{self.path} cannot be started: {error.strerror}.") from None


class Running:
    def __init__(self, program: Program, subcommand: str, process: subprocess.Popen[bytes]) -> None:
        self._program, self._process = program, process
        self._title = f"`{program.name} {subcommand}`"
        self._began = time.monotonic()
        self._streams = [_Stream(each) for each in (process.stdout, process.stderr) if each]

    def output(self) -> Output:
        process = self._process
        while process.poll() is None:
            self._enforce_limits()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
        _end(process)  # a child that it left behind would hold the pipes open
        for stream in self._streams:
            while stream.is_alive():
                self._enforce_limits()
                stream.join(_POLL_SECONDS)
        self._refuse_a_flood()
        if process.returncode < 0:
            raise KdoctorError(f"{self._title} was ended by signal {-process.returncode}.")
        out, err = (each.data.decode(errors="replace") for each in self._streams)
        return Output(process.returncode, out, err, self._streams[0].data)

    def _enforce_limits(self) -> None:
        self._refuse_a_flood()
        if (seconds := self._program.seconds) and time.monotonic() > self._began + seconds:
            late = f"{self._title} did not finish within {seconds:g} s, so kdoctor ended it."
            raise TooSlow(late + self._program.if_slow)

    def _refuse_a_flood(self) -> None:
        if any(each.is_flooded for each in self._streams):
            raise KdoctorError(
                f"{self._title} printed more than the limit of {MAX_MIB} MiB, so kdoctor ended it."
            )


class _Stream(threading.Thread):
    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe, self.data = pipe, bytearray()
        self.start()

    @property
    def is_flooded(self) -> bool:
        return len(self.data) > MAX_MIB * 2**20

    def run(self) -> None:
        with self._pipe:
            while not self.is_flooded and (chunk := self._pipe.read(2**16)):
                self.data += chunk


def end_all() -> None:
    """Ctrl-C reaches only the main thread, and the others wait for their programs."""
    for process in tuple(_RUNNING):
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name == "posix":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
