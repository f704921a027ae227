"""Run an exec plugin, such as `aws eks get-token` or kubelogin."""

import base64
import json
import os
import signal
import subprocess
import threading
from contextlib import nullcontext, suppress
from datetime import datetime
from pathlib import Path
from shutil import which

import msgspec
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode

from kdoctor.kube.login.kuberc import forbidding_file
from kdoctor.kube.login.schema import Cluster
from kdoctor.model.errors import KdoctorError

TIMEOUT_SECONDS = 60
_PERSON_SECONDS = 300  # time to log in; other contexts may be waiting for the terminal

_GROUP = "client.authentication.k8s.io"
_STDIN, _STDERR = 0, 2
_TERMINAL = threading.Lock()  # the plugins of several contexts must not all ask at once


class Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct, rename="camel"):
    api_version: str
    status: Status


class ExecPlugin(ExecProvider):
    """The package's own `run` has no timeout, ignores interactiveMode and hides prompts."""

    def __init__(
        self, config: ConfigNode, folder: Path, cluster: Cluster, authority: bytes
    ) -> None:
        super().__init__(config, None, _describe(cluster, authority))
        self._config = config
        if not config["command"]:
            raise KdoctorError("the kubeconfig's exec plugin has no command")
        if os.sep in config["command"]:
            self.args[0] = os.path.normpath(folder / config["command"])
        if self.api_version not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
            raise self._error(f"needs the apiVersion {_GROUP}/v1 or {_GROUP}/v1beta1")

    def run(self) -> Status:
        if kuberc := forbidding_file(self.args[0]):
            raise self._error(f"is not allowed by the credentialPluginPolicy in {kuberc}")
        try:
            answer = msgspec.json.decode(self._output(), type=_Answer)
        except (msgspec.DecodeError, UnicodeError):
            raise self._error("did not print a valid ExecCredential") from None
        status = answer.status
        if answer.api_version != self.api_version:
            raise self._error(f"did not answer in the apiVersion {self.api_version}")
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise self._error("returned only one of a client certificate and its key")
        if not (status.token or status.client_certificate_data):
            raise self._error("returned neither a token nor a client certificate")
        return status

    def _output(self) -> bytes:
        interactive = self._is_interactive()
        # In a session of its own it can be ended with its children, but loses the terminal.
        detached = os.name == "posix" and not (os.isatty(_STDIN) or os.isatty(_STDERR))
        with (
            _TERMINAL if interactive else nullcontext(),
            self._start(interactive, detached) as process,
        ):
            seconds = _PERSON_SECONDS if interactive else TIMEOUT_SECONDS
            try:
                output, _ = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise self._error(f"did not answer within {seconds} s") from None
            finally:
                if detached and process.returncode is None:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.kill()
        if process.returncode:
            raise self._error(f"failed with exit code {process.returncode}")
        return output

    def _is_interactive(self) -> bool:
        default = "IfAvailable" if self.api_version.endswith("v1beta1") else ""
        mode = self._config["interactiveMode"] or default
        if mode not in ("Never", "IfAvailable", "Always"):
            raise self._error("needs an interactiveMode of Never, IfAvailable or Always")
        if mode == "Always" and not os.isatty(_STDIN):
            raise self._error("needs a terminal (interactiveMode: Always), and stdin is not one")
        return mode != "Never" and os.isatty(_STDIN)

    def _start(self, interactive: bool, detached: bool) -> subprocess.Popen[bytes]:
        spec = {"interactive": interactive} | ({"cluster": self.cluster} if self.cluster else {})
        request = {"kind": "ExecCredential", "apiVersion": self.api_version, "spec": spec}
        try:
            # Found in our own PATH: one that the plugin's `env` sets is only for its children.
            program = self.args[0] if os.sep in self.args[0] else which(self.args[0])
            if not (program and Path(program).exists()):
                hint = " ".join(self._config["installHint"].split())
                raise self._error(f"was not found: {hint}" if hint else "was not found")
            return subprocess.Popen(
                self.args,
                env=self.env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
                executable=program,
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=detached,
            )
        except OSError as error:
            raise self._error(f"cannot be started: {str(error.strerror).lower()}") from None
        except ValueError:
            raise self._error("has args or env that cannot be passed to a program") from None

    def _error(self, problem: str) -> KdoctorError:
        return KdoctorError(f"the exec plugin {self.args[0]!r} {problem}")


def _describe(cluster: Cluster, authority: bytes) -> dict[str, object]:
    """The cluster as kubectl gives it to a plugin."""
    extensions = {str(each.get("name")): each.get("extension") for each in cluster.extensions}
    data = base64.b64encode(authority).decode()
    inline = msgspec.structs.replace(
        cluster, certificate_authority="", certificate_authority_data=data, extensions=[]
    )
    return {**msgspec.to_builtins(inline), "config": extensions.get(f"{_GROUP}/exec")}
