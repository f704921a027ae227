"""The APIs that a crashing controller needs, and that the server does not serve."""

import re
from collections.abc import Iterator

from kdoctor.facts.workloads import grants
from kdoctor.model.discovery import Discovery
from kdoctor.model.refs import BUILT_IN_GROUPS, split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.pod_health import PodHealth

_GROUP = r"(?P<group>[a-z0-9][a-z0-9.-]*)"
_VERSION = r"(?P<version>v\d\w*)"
_NOT_FOUND = "the server could not find the requested resource"
# As client-go, controller-runtime and the API server put it.
_COMPLAINTS = [
    re.compile(pattern)
    for pattern in (
        rf'no matches for kind "(?P<name>\w+)" in version "(?:{_GROUP}/)?{_VERSION}"',
        rf'no matches for kind "(?P<name>\w+)" in group "{_GROUP}"',
        rf"no matches for {_GROUP}/{_VERSION}?, (?:Resource|Kind)=(?P<name>\w*)",
        rf"\*{_VERSION}\.\w+: {_NOT_FOUND} \(get (?P<name>\w+)\.{_GROUP}\)",
        rf"{_NOT_FOUND} \(\w+ (?P<name>\w+)\.{_GROUP}[ )]",
        rf"{_GROUP}/{_VERSION}: {_NOT_FOUND}",
        rf'installed before calling Start.{{0,80}}?"?kind"?[:=] ?"(?P<name>\w+)\.{_GROUP}"',
        rf'(?i:customresourcedefinitions?)\S* "(?P<name>\w+)\.{_GROUP}" not found',
        rf'(?i:\bCRD) "?(?P<name>\w+)\.{_GROUP}"? (?:is |was )?(?:not found|missing|not installed)',
    )
]
_NO_CACHE = re.compile(
    rf"(?:caches? to (?:sync|be synced)|failed to list).*?\*{_VERSION}\.(?P<name>[A-Z]\w+)"
)
_WATCHING = frozenset(["*", "watch"])
_NO_TYPES = {"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"}


def named_in(message: str, discovery: Discovery) -> list[str]:
    """Each as `Kind in group/version`, or as much of that as the message gives."""
    text = message.replace('\\"', '"')  # structured logs quote their errors
    found = [match.groupdict() for each in _COMPLAINTS for match in each.finditer(text)]
    found = found or [match.groupdict() for match in _NO_CACHE.finditer(text)]
    missing = [each for each in found if not _is_served(discovery, **each)]
    # Two patterns may match one complaint, and the first tells more.
    by_name = {each.get("name"): each for each in reversed(missing)}
    return [_spelled(**each) for each in reversed(by_name.values())]


def watched_by_role(snapshot: Snapshot, pod: PodHealth) -> list[str]:
    """Types of add-ons only: roles keep the names of removed built-in types for years."""
    rights = grants.of_account(snapshot, pod.metadata.namespace, pod.account, _WATCHING)
    own = (grant for grant in rights if not grant.is_for_people)
    return list(dict.fromkeys(name for each in own for name in _unserved(snapshot.discovery, each)))


def _unserved(discovery: Discovery, grant: grants.Grant) -> Iterator[str]:
    groups = [each for each in grant.rule.api_groups if each not in {*BUILT_IN_GROUPS, *_NO_TYPES}]
    if (
        "*" in groups
        or len(groups) < len(grant.rule.api_groups)
        or any(map(discovery.group_failure, groups))
    ):
        return
    for plural in (each for each in grant.rule.resources if "/" not in each):
        # A rule pairs every group with every resource, and one pair that exists is enough.
        if not any(_is_served(discovery, plural.strip("*"), group) for group in groups):
            yield from (f"{plural}.{group}" for group in groups[:1])


def _is_served(
    discovery: Discovery,
    name: str | None = None,
    group: str | None = None,
    version: str | None = None,
) -> bool:
    is_failing = any(split_api_version(each)[0] == group for each in discovery.failed)
    return is_failing or any(
        group in (None, each.group)
        and version in (None, *each.versions)
        and (not name or name in (each.kind, each.plural))
        for each in discovery.resources
    )


def _spelled(name: str | None = None, group: str | None = None, version: str | None = None) -> str:
    api = "/".join(filter(None, (group, version)))
    return f"{name} in {api}" if name else api
