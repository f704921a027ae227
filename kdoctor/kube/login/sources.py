"""Decide which of a user's ways to log in counts, in kubectl's order."""

import time
from dataclasses import replace
from pathlib import Path

from kdoctor.kube.login.credential import Credential, KeyPair, Source, basic, bearer
from kdoctor.kube.login.exec_plugin import ExecPlugin
from kdoctor.kube.login.material import file_or_data, read_file
from kdoctor.kube.login.oidc import Oidc
from kdoctor.kube.login.profile import Profile
from kdoctor.kube.login.schema import User
from kdoctor.model.errors import KdoctorError

REREAD_SECONDS = 60


def choose_source(profile: Profile) -> Source:
    user = profile.user
    _reject_conflicts(user)
    key_pair = _key_pair(user)
    if header_source := _header_source(user):
        return lambda: replace(header_source(), key_pair=key_pair)
    if key_pair:
        return lambda: Credential(key_pair=key_pair)
    if user.exec:
        return ExecPlugin(user.exec, profile.cluster)
    raise KdoctorError(f"the user of the context {profile.context!r} has no credentials")


def _reject_conflicts(user: User) -> None:
    if (user.token or user.token_file) and (user.username or user.password):
        raise KdoctorError("the kubeconfig's user has both a token and a password; keep one")
    if user.exec and user.auth_provider:
        raise KdoctorError("the kubeconfig's user has both exec and auth-provider; keep one")


def _key_pair(user: User) -> KeyPair | None:
    if not (user.client_certificate or user.client_certificate_data):
        return None
    if not (user.client_key or user.client_key_data):
        raise KdoctorError("the kubeconfig's user has a client certificate but no client key")
    return KeyPair(
        file_or_data("client-certificate", user.client_certificate, user.client_certificate_data),
        file_or_data("client-key", user.client_key, user.client_key_data),
    )


def _header_source(user: User) -> Source | None:
    if user.token_file:
        return _TokenFile(Path(user.token_file), fallback=user.token)
    if user.token:
        return lambda: Credential(bearer(user.token))
    if user.username:
        return lambda: Credential(basic(user.username, user.password))
    if user.auth_provider:
        return Oidc(user.auth_provider)
    return None


class _TokenFile:
    """A token that is rotated on disk. While the file cannot be read, the last token stands."""

    def __init__(self, path: Path, fallback: str) -> None:
        self._path = path
        self._token = fallback

    def __call__(self) -> Credential:
        try:
            self._token = self._read()
        except KdoctorError:
            if not self._token:
                raise
        return Credential(bearer(self._token), expires=time.time() + REREAD_SECONDS)

    def _read(self) -> str:
        if token := read_file(self._path, "the token file").strip():
            return token.decode(errors="replace")
        raise KdoctorError(f"the token file {self._path} is empty")
