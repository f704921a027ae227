"""The `oidc` auth-provider. Refreshed tokens stay in memory."""

import base64
import json
import time
from typing import Any
from urllib.parse import quote_plus, urlencode

import urllib3

from kdoctor.kube.login.credential import Credential, basic, bearer
from kdoctor.kube.login.material import file_or_data
from kdoctor.kube.login.pool import open_pool
from kdoctor.kube.login.schema import AuthProvider
from kdoctor.kube.login.tls import tls_context
from kdoctor.model.errors import KdoctorError

_TIMEOUT_SECONDS = 20
_MARGIN_SECONDS = 10


class Oidc:
    def __init__(self, provider: AuthProvider) -> None:
        if provider.name != "oidc":
            raise KdoctorError(
                f"the auth-provider {provider.name!r} is not supported, by kubectl either; "
                "switch the kubeconfig to an exec plugin"
            )
        for key in ("idp-issuer-url", "client-id"):
            if not provider.config.get(key):
                raise KdoctorError(f"the kubeconfig's oidc auth-provider has no {key}")
        self._config = provider.config
        self._id_token = provider.config.get("id-token", "")
        self._refresh_token = provider.config.get("refresh-token", "")

    def __call__(self) -> Credential:
        if not self._id_token or _expiry(self._id_token) <= time.time():
            self._refresh()
        return Credential(bearer(self._id_token), expires=_expiry(self._id_token))

    def _refresh(self) -> None:
        if not self._refresh_token:
            raise _cannot_refresh("the kubeconfig has no refresh-token")
        issuer = self._config["idp-issuer-url"].rstrip("/")
        endpoint = self._ask(f"{issuer}/.well-known/openid-configuration").get("token_endpoint")
        if not endpoint:
            raise _cannot_refresh("the issuer names no token endpoint")
        tokens = self._redeem(str(endpoint))
        if not tokens.get("id_token"):
            raise _cannot_refresh("the issuer gave no id-token for the refresh-token; log in again")
        self._id_token = str(tokens["id_token"])
        self._refresh_token = tokens.get("refresh_token") or self._refresh_token

    def _redeem(self, endpoint: str) -> dict[str, Any]:
        """Some issuers want the client named in a header, and others in the form."""
        client, secret = self._config["client-id"], self._config.get("client-secret", "")
        form = {"grant_type": "refresh_token", "refresh_token": self._refresh_token}
        named = {"client_id": client} | ({"client_secret": secret} if secret else {})
        in_header = basic(quote_plus(client), quote_plus(secret))
        return self._ask(endpoint, form, in_header) or self._ask(endpoint, form | named)

    def _ask(
        self, url: str, form: dict[str, str] | None = None, authorization: str = ""
    ) -> dict[str, Any]:
        """The issuer's JSON answer, or nothing if it refuses."""
        headers = {"Authorization": authorization} if authorization else {}
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        method, body = ("POST", urlencode(form)) if form else ("GET", None)
        try:
            with open_pool(url, tls_context(self._authority())) as pool:
                reply = pool.request(
                    method, url, body=body, headers=headers, timeout=_TIMEOUT_SECONDS
                )
            return dict(reply.json()) if reply.status == 200 else {}
        except urllib3.exceptions.SSLError:
            raise _cannot_refresh("the issuer's certificate is not trusted") from None
        except urllib3.exceptions.HTTPError:
            raise _cannot_refresh("the issuer cannot be reached") from None
        except (ValueError, TypeError):
            raise _cannot_refresh("the issuer's answer is not valid") from None

    def _authority(self) -> bytes:
        key = "idp-certificate-authority"
        data = self._config.get(f"{key}-data", "")
        return file_or_data(key, "" if data else self._config.get(key, ""), data)


def _expiry(id_token: str) -> float:
    try:
        _, claims, _ = id_token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]) - _MARGIN_SECONDS
    except (ValueError, KeyError, TypeError):
        raise KdoctorError("the oidc id-token is not a JWT with an expiry") from None


def _cannot_refresh(reason: str) -> KdoctorError:
    return KdoctorError(f"the oidc id-token cannot be refreshed: {reason}")
