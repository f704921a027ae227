"""The types that the user has asked to leave unread."""

from fnmatch import fnmatchcase

from kdoctor.model.snapshot import Snapshot, derived


def is_excluded(snapshot: Snapshot, resource: str) -> bool:
    """`resource` is `plural.group`, or `*.group` for a group whose types are unknown."""
    return any(
        fnmatchcase(resource, pattern)
        or (resource.startswith("*.") and resource[2:] == pattern.partition(".")[2])
        for pattern in _exclusions(snapshot)
    )


@derived
def _exclusions(snapshot: Snapshot) -> list[str]:
    spelled = ((word, snapshot.discovery.spelled(word)) for word in snapshot.options.exclude)
    return [resource.name if resource else word for word, resource in spelled]
