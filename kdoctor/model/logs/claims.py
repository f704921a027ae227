"""What an error says that the cluster lacks: a right or a type. Both can be verified."""

import re
from collections.abc import Iterator

from msgspec import Struct


class Denied(Struct, frozen=True, tag=True, omit_defaults=True):
    account: str  # as `namespace/name`; empty if the error says neither who asked nor where
    verb: str
    resource: str  # a plural, perhaps with a subresource
    group: str = ""
    namespace: str | None = None
    name: str = ""

    @property
    def type(self) -> str:
        """As kubectl spells it: `widgets.acme.io/status`."""
        plural, slash, part = self.resource.partition("/")
        return f"{plural}.{self.group}".rstrip(".") + slash + part


class Unserved(Struct, frozen=True, tag=True, omit_defaults=True):
    """As much of a type as the error gives."""

    name: str | None = None  # a kind or a plural
    group: str | None = None
    version: str | None = None

    def __str__(self) -> str:
        api = "/".join(filter(None, (self.group, self.version)))
        return f"{self.name} in {api}" if self.name and api else self.name or api


Claim = Denied | Unserved

_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
_DENIED = re.compile(
    rf'(?:"(?P<name>[\w.:-]{{1,253}})" )?is forbidden: User "system:serviceaccount:'
    rf'(?P<home>{_NAME}):(?P<account>{_NAME})" cannot (?P<verb>[a-z]{{1,20}}) '
    rf'resource "(?P<resource>[a-z0-9/]{{1,130}})" in API group "(?P<group>{_NAME})?"'
    rf'(?: in the namespace "(?P<namespace>{_NAME})")?'
)
_GROUP = rf"(?P<group>{_NAME})"
# This is all that client-go tells of a 403 for a watch.
_DENIED_A_WATCH = re.compile(
    rf"Failed to watch \S{{1,200}}: unknown \(get (?P<resource>[a-z0-9]{{1,63}})(?:\.{_GROUP})?\)"
)
_VERSION = r"(?P<version>v\d\w{0,20})"
_TYPE = r"(?P<name>\w{1,63})"
_NOT_FOUND = "the server could not find the requested resource"
# As client-go, controller-runtime and the API server put it. The first that matches tells most.
_UNSERVED = (
    rf'no matches for kind "{_TYPE}" in version "(?:{_GROUP}/)?{_VERSION}"',
    rf'no matches for kind "{_TYPE}" in group "{_GROUP}"',
    rf"no matches for {_GROUP}/{_VERSION}?, (?:Resource|Kind)={_TYPE}?",
    rf"\*{_VERSION}\.\w{{1,63}}: {_NOT_FOUND} \(get {_TYPE}\.{_GROUP}\)",
    rf"{_NOT_FOUND} \(\w{{1,20}} {_TYPE}\.{_GROUP}[ )]",
    rf"(?<![\w.-]){_GROUP}/{_VERSION}, Resource={_TYPE}: {_NOT_FOUND}",
    rf"(?<![\w.-]){_GROUP}/{_VERSION}: {_NOT_FOUND}",
    rf'installed before calling Start.{{0,80}}?"?kind"?[:=] ?"{_TYPE}\.{_GROUP}"',
    rf'(?i:customresourcedefinitions?)\S{{0,30}} "{_TYPE}\.{_GROUP}" not found',
    rf'(?i:\bCRD) "?{_TYPE}\.{_GROUP}"? (?:is |was )?(?:not found|missing|not installed)',
)
# Other clients give the address of a list, and the status.
_ADDRESS = rf"/apis/{_GROUP}/{_VERSION}/(?:namespaces/{_NAME}/)?{_TYPE}(?![\w/-])"
_NO_CACHE = (
    r"(?:caches? to (?:sync|be synced)|failed to (?:list|sync)).{0,200}?"
    rf"\*{_VERSION}\.(?!PartialObjectMetadata){_TYPE}"
)
_WORTH_A_LOOK = (
    *("no matches", "not find", "not found", "missing", "install", "404", "cache"),
    *("failed to list", "failed to sync"),
)
_IS_404 = re.compile(r"\b404\b|Not Found")
_ESCAPED_QUOTE = re.compile(r"\\{1,7}(?:\"|u0022)|&quot;")


def claims_in(error: str) -> list[Claim]:
    text = _ESCAPED_QUOTE.sub('"', error)  # structured logs quote their errors
    return [*dict.fromkeys(_denials(text))] or [*_unserved(text)]


def _denials(text: str) -> Iterator[Denied]:
    for found in _DENIED.finditer(text) if "is forbidden" in text else ():
        yield Denied(
            account=f"{found['home']}/{found['account']}",
            verb=found["verb"],
            resource=found["resource"],
            group=found["group"] or "",
            namespace=found["namespace"],
            name=found["name"] or "",
        )
    for found in _DENIED_A_WATCH.finditer(text):
        yield Denied("", "watch", found["resource"], found["group"] or "")


def _unserved(text: str) -> list[Unserved]:
    lower = text.lower()  # a pattern that ignores case takes ten times as long
    if not any(each in lower for each in _WORTH_A_LOOK):
        return []
    vaguer = (_ADDRESS, _NO_CACHE) if _IS_404.search(text) else (_NO_CACHE,)
    for patterns in (_UNSERVED, vaguer):
        by_name: dict[str | None, Unserved] = {}
        for found in (match for each in patterns for match in re.finditer(each, text)):
            claim = Unserved(**found.groupdict())
            by_name.setdefault(claim.name, claim)
        if by_name:
            return list(by_name.values())
    return []
