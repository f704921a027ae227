"""Move entries of `managedFields` to the storage version, with every field that they own.

An entry spells its paths as its own version does. The server never translates them, so a field
that a converter has moved is followed by its value.
"""

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from kdoctor.model.field_sets import ABSENT, FieldPath, as_fields, paths_in, show_field, value_at
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json


class Owners(NamedTuple):
    entries: list[Json]
    unfollowed: list[str]  # owned fields whose place in the storage version is not known


def moved_owners(
    new: Json, stale: Container[str], converted: Mapping[str, Json | None], at_any_cost: bool
) -> Owners:
    """`new` is the object in the storage version, and `stale` has the API versions to clear.

    `converted` has the object in each API version that a webhook converts, or None if unread. An
    entry with a field that cannot be followed keeps its version, unless `at_any_cost`.
    """
    entries: list[Json] = []
    unfollowed: list[FieldPath] = []
    for entry in new["metadata"].get("managedFields") or ():
        api_version, owned = entry.get("apiVersion"), set(paths_in(entry.get("fieldsV1") or {}))
        places = {
            path: _places(path, owned, converted[api_version], new)
            for path in owned
            if api_version in stale and api_version in converted
        }
        lost = [path for path, found in places.items() if found is None]
        unfollowed += lost
        if api_version in stale and (at_any_cost or not lost):
            paths = (each for path in owned for each in places.get(path, [path]) or ())
            entries.append(entry | {"apiVersion": new["apiVersion"], "fieldsV1": as_fields(paths)})
        else:
            entries.append(entry)
    merged = [_merged(alike) for alike in grouped(entries, _identity).values()]
    return Owners(merged, sorted(set(map(show_field, unfollowed))))


def _identity(entry: Json) -> tuple[Any, ...]:
    """Of entries that agree in this, the server keeps only the last."""
    return tuple(entry.get(key) for key in ("manager", "operation", "subresource", "apiVersion"))


def _merged(alike: list[Json]) -> Json:
    if len(alike) == 1:
        return alike[0]
    latest = max(alike, key=lambda entry: entry.get("time") or "")
    paths = (path for entry in alike for path in paths_in(entry.get("fieldsV1") or {}))
    return latest | {"fieldsV1": as_fields(paths)}


def _places(
    path: FieldPath, owned: set[FieldPath], old: Json | None, new: Json
) -> list[FieldPath] | None:
    """What `path` of `old` is called in `new`; None if that is not known."""
    now = value_at(new, path)
    if old is None:
        return None if now is ABSENT else [path]
    then = value_at(old, path)
    has_grown = isinstance(now, dict | list) and not isinstance(then, type(now))
    if then is ABSENT or not (now is ABSENT or has_grown):
        return [path]
    for length in range(1, len(path) + 1):
        moved, rest = path[:length], path[length:]
        is_the_change = value_at(new, moved) is ABSENT or not rest
        if is_the_change and (found := _counterparts(moved, owned, old, new)):
            return [(*each, *rest) for each in found]
    # A map that was dissolved has no counterpart, and its members are followed one by one.
    is_a_container = any(each[: len(path)] == path for each in owned - {path})
    return [] if is_a_container else None


def _counterparts(path: FieldPath, owned: set[FieldPath], old: Json, new: Json) -> list[FieldPath]:
    """The fields that only `new` has, with the value that `old` has at `path`."""
    value = value_at(old, path)
    items = [n + 1 for n, step in enumerate(path[:-1]) if not step.startswith("f:")]
    within = path[: max(items, default=0)]  # a field is taken to stay in its list item
    then, now = value_at(old, within), value_at(new, within)
    sources = list(_holding(value, then, now, within))
    targets = list(_holding(value, now, then, within))
    namesakes = [each for each in targets if each[-1] == path[-1]]
    if len(namesakes) == 1:
        return namesakes
    # Where several fields have this value, it does not matter which is which if all have one owner.
    is_settled = len(sources) == 1 or owned.issuperset(sources)
    return targets if is_settled and len(targets) == len(sources) else []


def _holding(value: Any, here: Any, there: Any, path: FieldPath) -> Iterator[FieldPath]:
    """The fields that have this value `here`, but not `there`. Both views are cut at `path`."""
    if here == there or path == ("f:metadata",):
        return
    if here == value and type(here) is type(value):
        yield path
    elif isinstance(here, dict):
        for name, each in here.items():
            step = f"f:{name}"
            yield from _holding(value, each, value_at(there, (step,)), (*path, step))
