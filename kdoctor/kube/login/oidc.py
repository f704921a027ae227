"""Refresh the id-token of the `oidc` auth-provider, and save the new tokens as kubectl does."""

import base64
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote_plus

import urllib3

from kdoctor.kube.login.pool import basic, open_pool
from kdoctor.kube.login.schema import AuthProvider
from kdoctor.kube.login.tls import tls_context
from kdoctor.kube.login.token_file import TokenFile
from kdoctor.model.errors import KdoctorError

_TIMEOUT_SECONDS = 20
# The package refreshes five minutes early, which would spend one-time refresh tokens for nothing.
_MARGIN_SECONDS = 10
_RIVAL_SECONDS = 1  # for a kubectl that has just spent the refresh token to save the next
_TOKENS = ("id-token", "refresh-token")


def fresh_token(
    provider: AuthProvider, authority: Callable[[dict[str, str]], bytes], file: TokenFile
) -> tuple[str, float]:
    """The Authorization header, and when it expires."""
    config = provider.config
    if provider.name != "oidc":
        raise KdoctorError(
            f"the auth-provider {provider.name!r} is not supported, by kubectl either; "
            "switch the kubeconfig to an exec plugin"
        )
    for key in ("idp-issuer-url", "client-id"):
        if not config.get(key):
            raise KdoctorError(f"the kubeconfig's oidc auth-provider has no {key}")
    if _is_expired(config) and not _takes_over(config, file):
        trusted = authority(config)
        endpoint = _token_endpoint(config, trusted)
        # In a thread, so that Ctrl-C cannot come between spending a token and saving the next.
        with file.turn(), ThreadPoolExecutor(1) as thread:
            thread.submit(_refresh, config, endpoint, trusted, file).result()
    return f"Bearer {config['id-token']}", _expiry(config["id-token"])


def _is_expired(config: dict[str, str]) -> bool:
    return not config.get("id-token") or _expiry(config["id-token"]) <= time.time()


def _takes_over(config: dict[str, str], file: TokenFile) -> bool:
    """Take the tokens that are in the file now. Has someone else refreshed them meanwhile?"""
    if saved := file.read():
        if any(saved.get(key) != config[key] for key in ("idp-issuer-url", "client-id")):
            raise _cannot_refresh("the kubeconfig now has another issuer or client; run it again")
        config |= {key: saved.get(key, "") for key in _TOKENS}
    return not _is_expired(config)


def _token_endpoint(config: dict[str, str], authority: bytes) -> str:
    if not config.get("refresh-token"):
        raise _cannot_refresh("the kubeconfig has no refresh-token")
    discovery = config["idp-issuer-url"].rstrip("/") + "/.well-known/openid-configuration"
    if not (endpoint := str(_ask("GET", discovery, authority).get("token_endpoint") or "")):
        raise _cannot_refresh("the issuer names no token endpoint")
    return endpoint


def _refresh(config: dict[str, str], endpoint: str, authority: bytes, file: TokenFile) -> None:
    """Some issuers accept a refresh token only once, so it is spent only if the next is kept."""
    if _takes_over(config, file):
        return
    with file.saving() as save:
        if _takes_over(config, file):  # `saving` may have waited for kubectl
            return
        if tokens := _exchange(config, endpoint, authority):
            save(config["refresh-token"], tokens)
    config |= tokens
    if "id-token" not in tokens:
        time.sleep(_RIVAL_SECONDS)
        if not _takes_over(config, file):
            raise _cannot_refresh("the issuer gave no id-token for the refresh-token; log in again")


def _exchange(config: dict[str, str], endpoint: str, authority: bytes) -> dict[str, str]:
    """The new tokens, by their names in a kubeconfig."""
    client, secret = config["client-id"], config.get("client-secret", "")
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    # Some issuers want the client named in a header, and others in the form.
    header = {"Authorization": basic(quote_plus(client), quote_plus(secret))}
    tokens = _ask("POST", endpoint, authority, fields=form, headers=header, encode_multipart=False)
    if not tokens:
        form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
        tokens = _ask("POST", endpoint, authority, fields=form, encode_multipart=False)
    named = {key: tokens.get(key.replace("-", "_")) for key in _TOKENS}
    return {key: str(value) for key, value in named.items() if value}


def _ask(method: str, url: str, authority: bytes, **request: Any) -> dict[str, Any]:
    """The issuer's JSON answer, or nothing if it refuses."""
    try:
        with open_pool(url, tls_context(authority)) as pool:
            reply = pool.request(method, url, timeout=_TIMEOUT_SECONDS, **request)
        return dict(reply.json()) if reply.status == 200 else {}
    except urllib3.exceptions.SSLError:
        raise _cannot_refresh("the issuer's certificate is not trusted") from None
    except urllib3.exceptions.HTTPError:
        raise _cannot_refresh("the issuer cannot be reached") from None
    except (ValueError, TypeError):
        raise _cannot_refresh("the issuer's answer is not valid") from None


def _expiry(id_token: str) -> float:
    try:
        _, claims, _ = id_token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]) - _MARGIN_SECONDS
    except (ValueError, KeyError, TypeError):
        raise KdoctorError("the oidc id-token is not a JWT with an expiry") from None


def _cannot_refresh(reason: str) -> KdoctorError:
    return KdoctorError(f"the oidc id-token cannot be refreshed: {reason}")
