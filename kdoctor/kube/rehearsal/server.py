"""etcd and kube-apiserver, which serve only whoever started them, and end with them."""

import os
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from kdoctor.files.durable import write_durably
from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.login import log_in
from kdoctor.model.errors import KdoctorError
from kdoctor.model.preflight import Access
from kdoctor.model.redaction import redact
from kdoctor.tools.running import Program

_BOOT_SECONDS = 180
_REQUEST_SECONDS = 60
# Its input ends only if kdoctor is killed outright, since a clean exit kills it first.
_WATCHDOG = 'pids=$(cat); kill -9 $pids; sleep 1; [ -z "$1" ] || rm -rf "$1"'
# etcd asks for no password, so it listens on sockets in the private folder. Their paths are
# relative, since a socket's may have only about 100 bytes, and etcd 3.4 wants them as host:port.
ETCD_CLIENTS, _ETCD_PEERS = "unix://localhost:1", "unix://localhost:2"
# They call out, or look for objects that a dry run does not create.
_ADMISSION_OFF = (
    "ServiceAccount,Priority,RuntimeClass,MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
)


def minor_in(binaries: Path) -> int:
    program = binaries / "kube-apiserver"
    done = Program(program.name, str(program), _REQUEST_SECONDS).run("--version")
    if not (found := re.search(r"v1\.(\d+)", done.out)):
        raise KdoctorError(f"{program} does not say which version it is.")
    return int(found[1])


class Servers(ExitStack):
    """A context manager. `folder` holds their state and logs, and is the caller's to remove."""

    def __init__(
        self,
        binaries: Path,
        folder: Path,
        is_temporary: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self.binaries, self.folder = binaries.absolute(), folder.absolute()
        self.minor, self.port = minor_in(binaries), _free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._is_temporary = is_temporary
        self._environment = environment or {}
        self._logs: dict[str, IO[bytes]] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", self.folder if is_temporary else ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.enter_context(self._watchdog)
        self.callback(self._watchdog.kill)

    def boot(self, signing_key: Path, tokens: Path, *flags: str) -> None:
        self.start(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={ETCD_CLIENTS}",
            f"--advertise-client-urls={ETCD_CLIENTS}",
            f"--listen-peer-urls={_ETCD_PEERS}",
            f"--initial-advertise-peer-urls={_ETCD_PEERS}",
            f"--initial-cluster=default={_ETCD_PEERS}",
        )
        self.start(
            "kube-apiserver",
            f"--etcd-servers={ETCD_CLIENTS}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            # Every Service gets a loopback address, so whatever the server dials stays here.
            "--service-cluster-ip-range=127.77.0.0/16",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            f"--token-auth-file={tokens}",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://127.0.0.1",
            *(["--insecure-port=0"] if self.minor < 20 else []),
            *flags,
        )

    def start(self, program: str, *flags: str) -> None:
        log = self._logs[program] = self.enter_context(self._open_log(program))
        try:
            process = subprocess.Popen(
                [self.binaries / program, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=self._environment,
                umask=0o077,
                start_new_session=True,
            )
        except OSError as error:
            raise KdoctorError(f"Cannot run {self.binaries / program}: {error.strerror}.") from None
        self.processes[program] = process
        self.callback(process.wait)
        self.callback(process.kill)
        if self._watchdog.stdin:
            self._watchdog.stdin.write(b"%d\n" % process.pid)

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _BOOT_SECONDS
        while not condition():
            for program, process in self.processes.items():
                if process.poll() is not None:
                    last = self._last_words(program)
                    raise KdoctorError(f"The throwaway {program} has ended: {last}")
            if time.monotonic() > deadline:
                raise KdoctorError(f"The throwaway {what} was not ready within {_BOOT_SECONDS}s.")
            time.sleep(0.1)

    def _open_log(self, program: str) -> IO[bytes]:
        if self._is_temporary:  # It may quote a request. With no name, it outlasts no crash.
            return TemporaryFile(dir=self.folder)
        return (self.folder / f"{program}.log").open("a+b")

    def _last_words(self, program: str) -> str:
        (log := self._logs[program]).seek(0)
        return redact(log.read().decode(errors="replace").strip().rpartition("\n")[2])[-500:]


@contextmanager
def throwaway(binaries: Path) -> Iterator[tuple[Servers, Client]]:
    with (
        TemporaryDirectory(prefix="kdoctor-rehearsal-") as name,
        Servers(binaries, folder := Path(name), is_temporary=True) as servers,
    ):
        token = secrets.token_hex(16)
        write_durably(folder / "tokens.csv", f"{token},kdoctor,1,system:masters\n".encode())
        servers.boot(
            folder / "apiserver.key",  # which the server makes for itself, before it reads it
            folder / "tokens.csv",
            f"--cert-dir={folder}",
            "--anonymous-auth=false",
            f"--disable-admission-plugins={_ADMISSION_OFF}",
            "--service-node-port-range=1-65535",  # the cluster's own is not known
        )
        servers.wait_for((folder / "apiserver.key").exists, "API server")
        authority = str(folder / "apiserver.crt")
        access = Access(server=servers.url, certificate_authority=authority, token=token)
        client = Client(log_in(Path(os.devnull), None, None, access=access), _REQUEST_SECONDS)
        for path in ("/readyz", "/api/v1/namespaces/default"):
            servers.wait_for(partial(answers, client, path), "API server")
        yield servers, client


def answers(client: Client, path: str) -> bool:
    try:
        client.get_text(path, "*/*")
    except ApiError:
        return False
    return True


def _free_port() -> int:
    """Below the ephemeral range, so that no outgoing connection takes it first."""
    for _ in range(1000):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 12000 + secrets.randbelow(20000)))
            return port
    raise KdoctorError("The throwaway API server finds no port to listen on at 127.0.0.1.")
