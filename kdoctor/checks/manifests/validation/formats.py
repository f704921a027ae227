"""The formats that the API server checks, and since when. In doubt, a value passes."""

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address, ip_interface
from typing import Any

from msgspec.structs import replace

from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crd_schemas import Schema

# The first minor version whose server checks each. The source is formats.go in
# k8s.io/apiextensions-apiserver, which lists the names for 1.34; but a server takes up only the
# string formats that the version before it knows.
_STRINGS_SINCE = {"k8sshortname": 35, "k8slongname": 35}
_NUMBERS_SINCE = 36
_NUMBER_FORMATS = (("integer", "int32"), ("integer", "int64"), ("number", "float"))
_FLOAT_OVERFLOW = 2**128 - 2**103  # the least number that 32 bits round to infinity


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


def is_checked_string_format(schema: Schema) -> bool:
    return schema.type in ("", "string") and schema.format.replace("-", "") in FORMATS


def is_checked_number_format(schema: Schema) -> bool:
    return (schema.type, schema.format) in _NUMBER_FORMATS


def fits(number: float, number_format: str) -> bool:
    if number_format == "float":
        return abs(number) < _FLOAT_OVERFLOW
    limit = 2**31 if number_format == "int32" else 2**63
    return -limit <= number < limit and number % 1 == 0


def unfit_bound(schema: Schema) -> str:
    """The keyword, if any, whose own value is outside the format. The server then takes no number.

    An example is a uint32 that is published as int32, with a maximum of 4294967295.
    """
    if not is_checked_number_format(schema):
        return ""
    bounds = {
        "minimum": schema.minimum,
        "maximum": schema.maximum,
        "multipleOf": schema.multiple_of,
    }
    for keyword, bound in bounds.items():
        if bound and not fits(bound, schema.format):
            return keyword
        # The server holds a bound as a float, which rounds both ends of int64 out of range.
        if bound and schema.format == "int64" and abs(float(bound)) == 2**63:
            return keyword
    return ""


def strictest_minor(snapshot: Snapshot) -> int | None:
    """The later of the cluster's version and --target-version."""
    known = (minor_of(snapshot.cluster.version), snapshot.options.change.target_minor)
    return max(filter(None, known), default=None)


def as_enforced(schema: Schema, minor: int | None) -> Schema:
    """With the formats that this version checks. An unknown one is taken to check them all."""

    def within(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(within, value))
        return as_enforced(value, minor) if isinstance(value, Schema) else value

    nested = ("items", "additional_properties", "all_of", "any_of", "one_of", "not_")
    changes = {name: within(inner) for name in nested if (inner := getattr(schema, name))}
    if schema.properties:
        changes["properties"] = {name: within(each) for name, each in schema.properties.items()}
    if (enforced := _enforced_format(schema, minor)) != schema.format:
        changes["format"] = enforced
    return replace(schema, **changes) if changes else schema


def _enforced_format(schema: Schema, minor: int | None) -> str:
    since = _STRINGS_SINCE.get(schema.format.replace("-", ""), 0)
    if schema.type in ("integer", "number"):
        since = _NUMBERS_SINCE
    if minor and minor < since:
        return ""
    return "int64" if schema.type == "integer" and schema.format != "int32" else schema.format
