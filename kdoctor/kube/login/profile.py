"""Choose the cluster and the user: a kubeconfig's context, or the pod's service account."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from kdoctor.kube.login import kubeconfig
from kdoctor.kube.login.material import is_missing, read_file
from kdoctor.kube.login.schema import Cluster, Kubeconfig, User
from kdoctor.model.errors import KdoctorError, did_you_mean

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Profile:
    context: str
    namespace: str
    cluster: Cluster = field(repr=False)
    user: User = field(repr=False)


def find_profile(named_file: Path | None, context: str | None) -> Profile:
    if named_file:
        return _from_context(kubeconfig.load([named_file]), context)
    candidates = kubeconfig.search_path()
    config = kubeconfig.load([path for path in candidates if not is_missing(path)])
    if config != Kubeconfig():
        return _from_context(config, context)
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return _from_service_account()
    looked_at = ", ".join(map(str, candidates))
    raise KdoctorError(f"no kubeconfig found at {looked_at}; pass --kubeconfig or set KUBECONFIG")


def _from_context(config: Kubeconfig, name: str | None) -> Profile:
    name = name or config.current_context
    if not name:
        raise KdoctorError("the kubeconfig has no current context; choose one with --context")
    # Reversed, so that the first entry of a name wins.
    contexts = {each.name: each.context for each in reversed(config.contexts)}
    clusters = {each.name: each.cluster for each in reversed(config.clusters)}
    users = {each.name: each.user for each in reversed(config.users)}
    context = _look_up("context", name, contexts)
    cluster = _look_up("cluster", context.cluster, clusters)
    user = _look_up("user", context.user, users) if context.user else User()
    return Profile(name, context.namespace or "default", cluster, user)


def _look_up(kind: str, name: str, entries: Mapping[str, Entry]) -> Entry:
    if name not in entries:
        raise KdoctorError(f"the kubeconfig has no {kind} {name!r}{did_you_mean(name, entries)}")
    return entries[name]


def _from_service_account() -> Profile:
    token = SERVICE_ACCOUNT / "token"
    if is_missing(token):
        raise KdoctorError(
            f"no kubeconfig found, and this pod has no service account token at {token}"
        )
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    cluster = Cluster(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        certificate_authority=str(SERVICE_ACCOUNT / "ca.crt"),
    )
    return Profile("in-cluster", _pod_namespace(), cluster, User(token_file=str(token)))


def _pod_namespace() -> str:
    file = SERVICE_ACCOUNT / "namespace"
    mounted = "" if is_missing(file) else read_file(file, "the namespace file").decode().strip()
    return os.environ.get("POD_NAMESPACE") or mounted or "default"
