"""A login that many threads share, and that keeps its credential fresh."""

import math
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

import urllib3

from kdoctor.kube.login.pool import as_header, base_url, open_pool, parse_url
from kdoctor.kube.login.schema import User
from kdoctor.kube.login.tls import tls_context
from kdoctor.model.errors import KdoctorError

if TYPE_CHECKING:
    from kdoctor.kube.login.credentials import Loader


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    key_pair: tuple[bytes, bytes] | None = None
    expires: float = field(default=math.inf, compare=False)


class Login:
    """`server` is the base URL: path prefix kept, no trailing slash and no password."""

    def __init__(self, loader: "Loader") -> None:
        url = parse_url(loader.cluster.server, f"the server of the context {loader.context!r}")
        self.server, self.context, self.namespace = base_url(url), loader.context, loader.namespace
        self._loader = loader
        self._impersonation = _impersonation_headers(loader.user)
        # Like kubectl, send no credentials in the clear. `kubectl proxy` needs none.
        self._source = loader.credential if url.scheme == "https" else Credential
        self._lock = threading.Lock()
        self._failure: KdoctorError | None = None
        self._credential = Credential()
        self._pool = self._open_pool(self._credential)
        self._refresh()

    def session(self) -> tuple[urllib3.PoolManager, Credential]:
        """The pool and the credential for one request."""
        with self._lock:
            if time.time() >= self._refresh_at:
                self._refresh()
            return self._pool, self._credential

    def headers(self, credential: Credential) -> urllib3.HTTPHeaderDict:
        token = credential.authorization
        return self._impersonation | ({"Authorization": token} if token else {})

    def renew(self, rejected: Credential) -> bool:
        """After a 401: is there another credential to try?"""
        with self._lock:
            if rejected is self._credential:  # Otherwise another thread has renewed it already.
                self._refresh()
            return self._credential != rejected

    def _refresh(self) -> None:
        # A failure is final, or each waiting thread would sit through a hanging plugin in turn.
        if self._failure:
            raise self._failure
        try:
            fresh = self._source()
            if fresh.key_pair != self._credential.key_pair:
                self._pool = self._open_pool(fresh)
        except KdoctorError as error:
            self._failure = error
            raise
        self._credential = fresh
        # Expired on arrival means a skewed clock: use it until the server objects.
        self._refresh_at: float = fresh.expires if fresh.expires > time.time() else math.inf

    def _open_pool(self, credential: Credential) -> urllib3.PoolManager:
        cluster, authority = self._loader.cluster, self._loader.authority
        context = tls_context(authority, credential.key_pair, cluster.insecure_skip_tls_verify)
        return open_pool(self.server, context, cluster.proxy_url, cluster.tls_server_name)


def _impersonation_headers(user: User) -> urllib3.HTTPHeaderDict:
    """The package ignores `as`, and would act with the user's full rights."""
    wanted = [("User", user.as_user), ("Uid", user.as_uid)]
    wanted += [("Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        wanted += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    headers = urllib3.HTTPHeaderDict()
    for name, value in wanted:
        if not value.isprintable():
            raise KdoctorError(f"cannot impersonate {value!r}: it holds a control character")
        if value:
            headers.add(f"Impersonate-{name}", as_header(value))
    if headers and not user.as_user:
        raise KdoctorError("impersonating a group, uid or extra needs a user too; pass --as")
    return headers
