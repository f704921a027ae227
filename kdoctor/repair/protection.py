"""Kubernetes' own finalizers stay, whichever operation made the write."""

from kdoctor.facts.objects.catalogue import is_kubernetes_own
from kdoctor.model.operations import Json, Write
from kdoctor.operations.writes import finalizers_in

_SET_BY_DELETION = ("orphan", "foregroundDeletion")


def protected_finalizer_removed(write: Write, current: Json | None) -> str | None:
    for section in ("metadata", "spec") if write.target.is_namespace else ("metadata",):
        before = finalizers_in(current, section)
        kept = _certainly_kept(write, section, before) if before else []
        if lost := [name for name in before if name not in kept and is_kubernetes_own(name)]:
            return lost[0]
    return None


def _certainly_kept(write: Write, section: str, before: list[str]) -> list[str]:
    if write.verb == "json-patch":
        return _kept_by_patch(write.body, f"/{section}/finalizers/", before)
    if write.verb == "delete":
        overrules = write.body.keys() & {"propagationPolicy", "orphanDependents"}
        return [name for name in before if not (overrules and name in _SET_BY_DELETION)]
    part = write.body.get(section, {})
    if write.verb == "merge-patch" and part is not None and "finalizers" not in part:
        return before
    return finalizers_in(write.body, section)


def _kept_by_patch(changes: list[Json], field: str, before: list[str]) -> list[str]:
    kept = list(before)
    for change in changes:
        index = change["path"].removeprefix(field)
        paths = [f"{change[key]}/" for key in ("path", "from") if key in change]
        if change["op"] == "remove" and index.isdecimal():
            del kept[int(index) : int(index) + 1]
        elif change["op"] != "test" and any(
            path.startswith(field) or field.startswith(path) for path in paths
        ):
            return []
    return kept
