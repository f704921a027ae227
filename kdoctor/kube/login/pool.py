"""Open a connection pool, direct or through the proxy that Go's rules choose."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.util import Url

from kdoctor.kube.hang_up import with_hang_up
from kdoctor.model.errors import KdoctorError


def open_pool(
    url: str, context: ssl.SSLContext, proxy_url: str = "", server_name: str = ""
) -> urllib3.PoolManager:
    return with_hang_up(_plain_pool(url, context, proxy_url, server_name))


def _plain_pool(
    url: str, context: ssl.SSLContext, proxy_url: str, server_name: str
) -> urllib3.PoolManager:
    options: dict[str, Any] = {
        "retries": False,
        "maxsize": 64,
        "ssl_context": context,
        "cert_reqs": context.verify_mode,
        "server_hostname": server_name or None,
    }
    if context.verify_mode == ssl.CERT_NONE:  # The user asked for it, and kubectl is silent too.
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if not (proxy := _choose_proxy(urllib3.util.parse_url(url), proxy_url)):
        return urllib3.PoolManager(**options)
    user, _, password = map(unquote, (proxy.auth or "").partition(":"))
    if proxy.scheme in ("http", "https"):
        headers = {"Proxy-Authorization": basic(user, password)} if proxy.auth else {}
        return urllib3.ProxyManager(
            base_url(proxy), proxy_headers=headers, proxy_ssl_context=context, **options
        )
    # Go lets the proxy resolve names, which urllib3 spells socks5h.
    address = f"socks5h://{proxy.host}:{proxy.port or 1080}"
    return SOCKSProxyManager(address, user or None, password or None, **options)


def parse_url(text: str, what: str, schemes: tuple[str, ...] = ("http", "https")) -> Url:
    """A bare `host:port` means plain HTTP. The error quotes nothing: a URL can hold a password."""
    with suppress(urllib3.exceptions.LocationParseError):
        url = urllib3.util.parse_url(text if "://" in text else f"http://{text}")
        if url.host and url.scheme in schemes:
            return url
    raise KdoctorError(f"{what} is not a valid URL with one of the schemes {', '.join(schemes)}")


def base_url(url: Url) -> str:
    return Url(url.scheme, None, url.host, url.port, url.path).url.rstrip("/")


def as_header(text: str) -> str:
    """Python sends headers as Latin-1, and the server reads them as UTF-8."""
    return text.encode().decode("latin-1")


def basic(user: str, password: str) -> str:
    return urllib3.make_headers(basic_auth=as_header(f"{user}:{password}"))["authorization"]


def _choose_proxy(target: Url, proxy_url: str) -> Url | None:
    """A kubeconfig's `proxy_url` always counts; the environment's proxy has exemptions."""
    schemes = ("http", "https", "socks5", "socks5h")
    if proxy_url:
        return parse_url(proxy_url, "the kubeconfig's proxy-url", schemes)
    host = (target.host or "").strip("[]")
    port = target.port or (443 if target.scheme == "https" else 80)
    rules = ["127.0.0.0/8", "::1", *_environment("NO_PROXY").lower().split(",")]
    if host == "localhost" or any(_matches(rule.strip(), host, port) for rule in rules):
        return None
    variable = f"{target.scheme}_proxy".upper()
    return parse_url(proxy, variable, schemes) if (proxy := _environment(variable)) else None


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _matches(rule: str, host: str, port: int) -> bool:
    if rule in ("*", ""):
        return bool(rule)
    name = rule.removesuffix(f":{port}")
    try:
        address = ip_address(host)
    except ValueError:
        return host == name or host.endswith("." + name.removeprefix("*.").removeprefix("."))
    for network in (rule, name.strip("[]")):  # What looks like a port may end an IPv6 address.
        with suppress(ValueError):
            return address in ip_network(network, strict=False)
    return False
