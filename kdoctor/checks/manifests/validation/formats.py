"""The string formats that the API server checks. In doubt, a value passes."""

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address, ip_interface


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: bool(re.fullmatch(pattern, text))


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def _unpadded(address: str) -> str:
    """The server allows leading zeros."""
    return re.sub(r"\b0+(?=\d)", "", address)


def _is_date(text: str) -> bool:
    return _matches(r"\d{4}-\d\d-\d\d")(text) and _parses(date.fromisoformat)(text)


def _is_date_time(text: str) -> bool:
    day, _, time = text.lower().partition("t")
    is_time = _matches(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)")
    return _is_date(day) and is_time(time)


def _uuid(version: str) -> Callable[[str], bool]:
    return _matches(
        rf"(?i)[\da-f]{{8}}-?[\da-f]{{4}}-?{version}[\da-f]{{3}}-?[\da-f]{{4}}-?[\da-f]{{12}}"
    )


_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
# By their names without dashes, which is how the server looks them up.
FORMATS: dict[str, Callable[[str], bool]] = {
    "bsonobjectid": _matches(r"(?i)[\da-f]{24}"),
    "byte": _matches(r"[A-Za-z\d+/]*={0,2}"),
    "cidr": lambda text: "/" in text and _parses(ip_interface)(_unpadded(text)),
    "creditcard": _matches(r"\D*(\d\D*){13,16}"),
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": _matches(r"[-+]?0|.*\d\.?\s*[a-zA-Z\xb5\u03bc].*"),
    "email": _matches(r".+@.+"),
    "hexcolor": _matches(r"(?i)#?([\da-f]{3}){1,2}"),
    "hostname": _matches(r"[^\s_/:@.-][^\s_/:@]*"),
    "ipv4": lambda text: "." in text and _parses(IPv4Address)(_unpadded(text.rpartition(":")[2])),
    "ipv6": _parses(IPv6Address),
    "isbn": _matches(r"[\dX\s-]{10,}"),
    "isbn10": _matches(r"[\dX\s-]{10,}"),
    "isbn13": _matches(r"[\d\s-]{13,}"),
    "k8slongname": _matches(rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*"),
    "k8sshortname": _matches(rf"(?=.{{1,63}}$){_LABEL}"),
    "mac": _matches(r"(?i)[\da-f]{2,4}([:.-]?[\da-f]{2}){4,}"),
    "rgbcolor": _matches(r"rgb\(.*\)"),
    "ssn": _matches(r"\d{3}[- ]?\d\d[- ]?\d{4}"),
    "uri": _matches(r"(?s)\*|/.*|[A-Za-z][A-Za-z\d+.-]*:.*"),
    "uuid": _uuid(r"[\da-f]"),
    **{f"uuid{version}": _uuid(version) for version in "345"},
}
