"""Open a connection pool, direct or through a proxy."""

import ssl
from importlib.util import find_spec
from typing import Any

import urllib3
from urllib3.util import Url

from kdoctor.kube.login import urls
from kdoctor.kube.login.credential import basic
from kdoctor.kube.login.proxy import choose_proxy
from kdoctor.model.errors import KdoctorError


def open_pool(
    url: str, context: ssl.SSLContext, proxy_url: str = "", server_name: str = ""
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
    proxy = choose_proxy(urllib3.util.parse_url(url), proxy_url)
    if not proxy:
        return urllib3.PoolManager(**options)
    if proxy.scheme not in ("http", "https"):
        return _socks_pool(proxy, options)
    headers = {"Proxy-Authorization": basic(*urls.user_and_password(proxy))} if proxy.auth else {}
    return urllib3.ProxyManager(
        urls.base(proxy), proxy_headers=headers, proxy_ssl_context=context, **options
    )


def _socks_pool(proxy: Url, options: dict[str, Any]) -> urllib3.PoolManager:
    if not find_spec("socks"):
        raise KdoctorError("a SOCKS proxy needs the package PySocks: pip install PySocks")
    from urllib3.contrib.socks import SOCKSProxyManager

    # Go lets the proxy resolve names, which urllib3 spells socks5h.
    address = f"socks5h://{proxy.host}:{proxy.port or 1080}"
    user, password = urls.user_and_password(proxy)
    return SOCKSProxyManager(address, user or None, password or None, **options)
