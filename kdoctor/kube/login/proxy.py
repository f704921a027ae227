"""Choose the proxy for a URL by Go's rules, which are not Python's."""

import os
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from urllib3.util import Url

from kdoctor.kube.login.urls import parse


def choose_proxy(target: Url, proxy_url: str = "") -> Url | None:
    """A kubeconfig's `proxy_url` always counts; the environment's proxy has exemptions."""
    schemes = ("http", "https", "socks5", "socks5h")
    if proxy_url:
        return parse(proxy_url, "the kubeconfig's proxy-url", schemes)
    variable = f"{target.scheme}_proxy".upper()
    if (proxy := _environment(variable)) and not _is_exempt(target):
        return parse(proxy, variable, schemes)
    return None


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_exempt(target: Url) -> bool:
    host = (target.host or "").strip("[]")
    port = target.port or (443 if target.scheme == "https" else 80)
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    rules = (rule.strip() for rule in _environment("NO_PROXY").lower().split(","))
    return any(_matches(rule, host, port) for rule in rules if rule)


def _matches(rule: str, host: str, port: int) -> bool:
    if rule == "*":
        return True
    rule = rule if _address(rule) else rule.removesuffix(f":{port}")
    if address := _address(host):
        try:
            return address in ip_network(rule.strip("[]"), strict=False)
        except ValueError:
            return False
    if rule.startswith((".", "*.")):
        return host.endswith(rule.removeprefix("*"))
    return host == rule or host.endswith(f".{rule}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
