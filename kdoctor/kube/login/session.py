"""A login that many threads share, and that keeps its credential fresh."""

import math
import threading
import time

import urllib3

from kdoctor.kube.login import urls
from kdoctor.kube.login.credential import Credential, KeyPair
from kdoctor.kube.login.impersonation import impersonation_headers
from kdoctor.kube.login.pool import open_pool
from kdoctor.kube.login.profile import Profile
from kdoctor.kube.login.sources import choose_source
from kdoctor.kube.login.tls import authority_of, tls_context
from kdoctor.model.errors import KdoctorError


class _Headers(urllib3.HTTPHeaderDict):
    """Remembers its credential, since a client certificate shows in no header."""

    credential: Credential


class Login:
    """`server` is the base URL: path prefix kept, no trailing slash and no password."""

    def __init__(self, profile: Profile) -> None:
        url = urls.parse(profile.cluster.server, f"the server of the context {profile.context!r}")
        self.context = profile.context
        self.namespace = profile.namespace
        self.server = urls.base(url)
        self._cluster = profile.cluster
        self._authority = authority_of(profile.cluster)
        self._impersonation = impersonation_headers(profile.user)
        # Like kubectl, send no credentials in the clear. `kubectl proxy` needs none.
        self._source = choose_source(profile) if url.scheme == "https" else Credential
        self._lock = threading.Lock()
        self._failure: KdoctorError | None = None
        self._credential = Credential()
        self._refresh_at = math.inf
        self._pool = self._open_pool(None)
        self._refresh()

    def session(self) -> tuple[urllib3.PoolManager, urllib3.HTTPHeaderDict]:
        """The pool and the headers for one request. The headers are the caller's to add to."""
        with self._lock:
            if time.time() >= self._refresh_at:
                self._refresh()
            headers = _Headers(self._impersonation)
            headers.credential = self._credential
            if self._credential.authorization:
                headers["Authorization"] = self._credential.authorization
            return self._pool, headers

    def renew(self, rejected: urllib3.HTTPHeaderDict) -> bool:
        """After a 401 for headers from `session`: is there another credential to try?"""
        with self._lock:
            used = rejected.credential if isinstance(rejected, _Headers) else self._credential
            if used is self._credential:  # Otherwise another thread has renewed it already.
                self._refresh()
            return self._credential != used

    def _refresh(self) -> None:
        # A failure is final, or each waiting thread would sit through a hanging plugin in turn.
        if self._failure:
            raise self._failure
        try:
            fresh = self._source()
            if fresh.key_pair != self._credential.key_pair:
                self._pool = self._open_pool(fresh.key_pair)
        except KdoctorError as error:
            self._failure = error
            raise
        self._credential = fresh
        # Expired on arrival means a skewed clock: use it until the server objects.
        self._refresh_at = fresh.expires if fresh.expires > time.time() else math.inf

    def _open_pool(self, key_pair: KeyPair | None) -> urllib3.PoolManager:
        cluster = self._cluster
        context = tls_context(self._authority, key_pair, cluster.insecure_skip_tls_verify)
        return open_pool(self.server, context, cluster.proxy_url, cluster.tls_server_name)
