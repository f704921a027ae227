"""Get a credential from an exec plugin, such as `aws eks get-token` or kubelogin."""

import base64
import json
import math
import os
import signal
import subprocess
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from shutil import which
from typing import Any

import msgspec

from kdoctor.kube.login.credential import Credential, KeyPair, bearer
from kdoctor.kube.login.material import is_missing
from kdoctor.kube.login.schema import Cluster, Exec
from kdoctor.kube.login.tls import authority_of
from kdoctor.model.errors import KdoctorError

TIMEOUT_SECONDS = 60

_GROUP = "client.authentication.k8s.io"
_STDIN, _STDERR = 0, 2


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct, rename="camel"):
    api_version: str
    status: _Status


class ExecPlugin:
    def __init__(self, config: Exec, cluster: Cluster) -> None:
        self._config = config
        self._cluster = cluster
        if not config.command:
            raise KdoctorError("the kubeconfig's exec plugin has no command")
        if config.api_version not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
            raise self._error(f"needs the apiVersion {_GROUP}/v1 or {_GROUP}/v1beta1")

    def __call__(self) -> Credential:
        status = self._parse(self._run())
        certificate, key = status.client_certificate_data, status.client_key_data
        if bool(certificate) != bool(key):
            raise self._error("returned only one of a client certificate and its key")
        if not (status.token or certificate):
            raise self._error("returned neither a token nor a client certificate")
        return Credential(
            bearer(status.token or ""),
            KeyPair(certificate.encode(), key.encode()) if certificate and key else None,
            status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf,
        )

    def _run(self) -> bytes:
        interactive = self._is_interactive()
        # In a session of its own it can be ended with its children, but loses the terminal.
        detached = os.name == "posix" and not (os.isatty(_STDIN) or os.isatty(_STDERR))
        process = self._start(interactive, detached)
        with process:
            try:
                output, _ = process.communicate(timeout=None if interactive else TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise self._error(f"did not answer within {TIMEOUT_SECONDS} s") from None
            finally:
                if process.returncode is None:
                    _kill(process, with_children=detached)
        if process.returncode:
            raise self._error(f"failed with exit code {process.returncode}")
        return output

    def _is_interactive(self) -> bool:
        mode = self._config.interactive_mode
        if not mode and self._config.api_version.endswith("v1beta1"):
            mode = "IfAvailable"
        if mode not in ("Never", "IfAvailable", "Always"):
            raise self._error("needs an interactiveMode of Never, IfAvailable or Always")
        if mode == "Always" and not os.isatty(_STDIN):
            raise self._error("needs a terminal (interactiveMode: Always), and stdin is not one")
        return mode != "Never" and os.isatty(_STDIN)

    def _start(self, interactive: bool, detached: bool) -> subprocess.Popen[bytes]:
        """Its stderr is ours, since that is where plugins prompt and explain."""
        config, executable = self._config, self._executable()
        environment = {
            **os.environ,
            **{variable.name: variable.value for variable in config.env},
            "KUBERNETES_EXEC_INFO": json.dumps(self._request(interactive)),
        }
        try:
            return subprocess.Popen(
                [config.command, *config.args],
                env=environment,
                executable=executable,
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=detached,
            )
        except OSError as error:
            raise self._error(f"cannot be started: {str(error.strerror).lower()}") from None
        except ValueError:
            raise self._error("has args or env that cannot be passed to a program") from None

    def _executable(self) -> str:
        """Found in our own PATH: one that the plugin's `env` sets is only for its children."""
        command = self._config.command
        found = command if os.sep in command else which(command)
        if found and not is_missing(Path(found)):
            return found
        hint = " ".join(self._config.install_hint.split())
        raise self._error(f"was not found: {hint}" if hint else "was not found")

    def _request(self, interactive: bool) -> dict[str, Any]:
        spec: dict[str, Any] = {"interactive": interactive}
        if self._config.provide_cluster_info:
            spec["cluster"] = _describe(self._cluster)
        return {"kind": "ExecCredential", "apiVersion": self._config.api_version, "spec": spec}

    def _parse(self, output: bytes) -> _Status:
        try:
            answer = msgspec.json.decode(output, type=_Answer)
        except (msgspec.DecodeError, UnicodeError):
            raise self._error("did not print a valid ExecCredential") from None
        if answer.api_version != self._config.api_version:
            raise self._error(f"did not answer in the apiVersion {self._config.api_version}")
        return answer.status

    def _error(self, problem: str) -> KdoctorError:
        return KdoctorError(f"the exec plugin {self._config.command!r} {problem}")


def _describe(cluster: Cluster) -> dict[str, Any]:
    extensions = {each.name: each.extension for each in cluster.extensions}
    settings = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority_of(cluster)).decode(),
        "proxy-url": cluster.proxy_url,
    }
    present = {key: value for key, value in settings.items() if value}
    return {**present, "config": extensions.get(f"{_GROUP}/exec")}


def _kill(process: subprocess.Popen[bytes], with_children: bool) -> None:
    if with_children:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
