"""The package's loader of credentials, where each override says what it corrects."""

import base64
import math
import time
from pathlib import Path
from typing import Any

import msgspec
from kubernetes.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader

from kdoctor.kube.login import oidc
from kdoctor.kube.login.exec_plugin import ExecPlugin
from kdoctor.kube.login.kubeconfig import cannot_read
from kdoctor.kube.login.pool import as_header
from kdoctor.kube.login.schema import Cluster, User
from kdoctor.kube.login.session import Credential
from kdoctor.kube.login.token_file import TokenFile
from kdoctor.model.errors import KdoctorError, did_you_mean

REREAD_SECONDS = 60


class Loader(KubeConfigLoader):
    def __init__(self, config: ConfigNode) -> None:
        # The package's errors about names quote whole entries, and it allows a missing user.
        self.context: str = config["current-context"]
        if not self.context:
            raise KdoctorError("the kubeconfig has no current context; choose one with --context")
        context = _look_up(config, "context", self.context)
        self.namespace: str = context["namespace"] or "default"
        self.cluster = msgspec.convert(_look_up(config, "cluster", context["cluster"]), Cluster)
        user = _look_up(config, "user", context["user"]) if context["user"] else {}
        self.user = msgspec.convert(user, User)
        self._user_name: str = context["user"]
        # With no config_persister, the package writes no kubeconfig.
        super().__init__(config, config_base_path=None)
        self.authority = self._pem(self._cluster, "certificate-authority")
        self._key_pair: tuple[bytes, bytes] | None = None

    def credential(self) -> Credential:
        """The newest credential to be had."""
        self.token, self._expires = "", math.inf
        self._load_authentication()
        if not (self.token or self._key_pair):
            raise KdoctorError(f"the user of the context {self.context!r} has no credentials")
        # Left to the HTTP library, this would be an error that prints the token.
        if not (self.token.isascii() and self.token.isprintable()):
            raise KdoctorError(
                "the token holds a line break or another character that cannot be sent"
            )
        return Credential(self.token, self._key_pair, self._expires)

    def _load_authentication(self) -> None:
        """In kubectl's order, where a client certificate outranks a plugin."""
        user = self.user
        if (user.token or user.token_file) and (user.username or user.password):
            raise KdoctorError("the kubeconfig's user has both a token and a password; keep one")
        if user.exec and user.auth_provider:
            raise KdoctorError("the kubeconfig's user has both exec and auth-provider; keep one")
        if has_certificate := user.client_certificate or user.client_certificate_data:
            self._load_key_pair()
        if user.token or user.token_file:
            self._load_user_token()
        elif user.username:
            # The package encodes them as Latin-1.
            self._user.value.update(
                username=as_header(user.username), password=as_header(user.password)
            )
            self._load_user_pass_token()
        elif user.auth_provider:
            # The package's refresh has no timeout, and without a CA it verifies no certificate.
            file = TokenFile(Path(self._user.path), self._user_name)
            self.token, self._expires = oidc.fresh_token(
                user.auth_provider, self._issuer_authority, file
            )
        elif user.exec and not has_certificate:
            self._load_from_exec_plugin()

    def _load_user_token(self) -> None:
        """A file outranks `token`, is trimmed and is read again. If it fails, the last stands."""
        if self.user.token_file:
            self._expires = time.time() + REREAD_SECONDS
            try:
                if not (token := self._read_file(self._user, "tokenFile", "token").strip()):
                    raise KdoctorError(f"the token file {self.user.token_file} is empty")
                self._user.value["token"] = token.decode(errors="replace")
            except KdoctorError:
                if "token" not in self._user:
                    raise
        super()._load_user_token()

    def _load_from_exec_plugin(self) -> None:
        """A failure is an error. The package would log it, and go on without credentials."""
        folder = Path(self._get_base_path(self._user.path))
        status = ExecPlugin(self._user["exec"], folder, self.cluster, self.authority).run()
        self.token = f"Bearer {status.token}" if status.token else ""
        certificate, key = status.client_certificate_data, status.client_key_data
        self._key_pair = (certificate.encode(), key.encode()) if certificate and key else None
        if status.expiration_timestamp:
            self._expires = status.expiration_timestamp.timestamp()

    def _load_key_pair(self) -> None:
        """Into memory: the package's temporary files would last until the process ends."""
        if not (self.user.client_key or self.user.client_key_data):
            raise KdoctorError("the kubeconfig's user has a client certificate but no client key")
        self._key_pair = self._key_pair or (
            self._pem(self._user, "client-certificate"),
            self._pem(self._user, "client-key"),
        )

    def _issuer_authority(self, config: dict[str, str]) -> bytes:
        key = "idp-certificate-authority"
        spelling = f"{key}-data" if config.get(f"{key}-data") else key
        return self._pem(ConfigNode("oidc", {spelling: config.get(spelling, "")}), key)

    def _pem(self, entry: ConfigNode, key: str) -> bytes:
        """The package would take `key-data` over `key`, and skip what is not base64."""
        path, data = entry.safe_get(key), entry.safe_get(f"{key}-data") or ""
        if path and data:
            raise KdoctorError(f"the kubeconfig sets both {key} and {key}-data; keep one")
        if path:
            return self._read_file(entry, key, key)
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise KdoctorError(f"the kubeconfig's {key}-data is not valid base64") from None

    def _read_file(self, entry: ConfigNode, key: str, what: str) -> bytes:
        """As bytes: the package would fail on a comment that is not in the locale's encoding."""
        path = Path(FileOrData(entry, key, file_base_path=self._get_base_path(entry.path))._file)
        try:
            return path.read_bytes()
        except (OSError, ValueError) as error:
            raise cannot_read(f"the {what} file", path, error) from None


def _look_up(config: ConfigNode, kind: str, name: str) -> Any:
    entries = {each["name"]: each.value[kind] for each in config[f"{kind}s"].value}
    if name not in entries:
        raise KdoctorError(f"the kubeconfig has no {kind} {name!r}{did_you_mean(name, entries)}")
    return entries[name]
