"""Lays a command's flags, such as --token and --server, over the kubeconfig, as kubectl does."""

from pathlib import Path
from typing import Any

from kdoctor.model.preflight import Access


def override(config: dict[str, Any], access: Access) -> None:
    """`config` is the merged one, whose entries are the package's nodes."""
    context = _entry(config, "context", config["current-context"])
    context["cluster"] = access.cluster or context.get("cluster", "")
    context["user"] = access.user or context.get("user", "")
    cluster, user = (_entry(config, each, context[each]) for each in ("cluster", "user"))
    if access.insecure or access.certificate_authority:
        _drop(cluster, "certificate-authority", "insecure-skip-tls-verify")
    if access.server:
        _drop(cluster, "tls-server-name")
    if access.token:
        _drop(user, "tokenFile")
    if access.client_certificate:
        _drop(user, "client-certificate")
    if access.client_key:
        _drop(user, "client-key")
    of_cluster = {
        "server": access.server,
        "certificate-authority": _absolute(access.certificate_authority),
        "tls-server-name": access.tls_server_name,
        "insecure-skip-tls-verify": access.insecure,
    }
    of_user = {
        "token": access.token,
        "client-certificate": _absolute(access.client_certificate),
        "client-key": _absolute(access.client_key),
        "username": access.username,
        "password": access.password,
        "as-uid": access.as_uid,
    }
    cluster.update({key: value for key, value in of_cluster.items() if value})
    user.update({key: value for key, value in of_user.items() if value})


def _entry(config: dict[str, Any], kind: str, name: str) -> dict[str, Any]:
    """The loader reports one that is missing."""
    return next((each.value[kind] for each in config[f"{kind}s"] if each["name"] == name), {})


def _drop(entry: dict[str, Any], *keys: str) -> None:
    for key in keys:
        entry.pop(key, None)
        entry.pop(f"{key}-data", None)


def _absolute(path: str) -> str:
    """A path in a kubeconfig would be relative to that file."""
    return path and str(Path(path).absolute())
