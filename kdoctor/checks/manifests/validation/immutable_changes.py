"""The immutable fields that a manifest would change in a live object. No result holds a value."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from kdoctor.checks.manifests.deployers.differences import data_leaves
from kdoctor.checks.manifests.input.outlines import by_item_name, outline_of
from kdoctor.checks.manifests.validation.immutable_fields import (
    DEFAULTS,
    IMMUTABLE_FIELDS,
    Immutable,
)
from kdoctor.checks.manifests.validation.schemas import Fault
from kdoctor.model.json_fields import KeyPath, at
from kdoctor.model.operations import Json
from kdoctor.model.quantities import quantity

_HOLD_QUANTITIES = {"resources", "sizeLimit", "divisor", "overhead"}
_SIZE = "spec.resources.requests.storage"


def immutable_changes(resource: str, live: Json, manifest: Json, written: Json) -> Iterator[Fault]:
    """`written` outlines what the tool removes if the manifest leaves it out. All else stays."""
    new = manifest
    if resource == "secrets":  # the server moves stringData into data
        new = manifest | {"data": {path[-1]: each for path, each in data_leaves(manifest).items()}}
    for field in IMMUTABLE_FIELDS.get(resource, ()):
        if field.when(live, new):
            old, value = at(live, field.path), at(new, field.path)
            wrote = outline_of(old) if field.whole and value else at(written, field.path)
            paths = _differences(field, old, value, wrote, tuple(field.path.split(".")))
            yield from (Fault(path, "is immutable, and would change") for path in paths)
    if resource == "persistentvolumeclaims" and _shrinks(live, new):
        yield Fault(tuple(_SIZE.split(".")), "can not be less than previous value")


def _differences(
    field: Immutable, old: Any, new: Any, wrote: Json | None, path: KeyPath
) -> Iterator[KeyPath]:
    beneath = path[field.path.count(".") + 1 :]
    if old == new or ".".join(each for each in beneath if isinstance(each, str)) in field.but:
        return
    if not new and old in DEFAULTS.get(str(path[-1]), ()) and not isinstance(new, bool | int):
        return
    if isinstance(old, dict) or isinstance(new, dict):
        old, new = (each if isinstance(each, dict) else {} for each in (old, new))
        for key in old | new:
            inner = (wrote or {}).get(key)
            yield from _differences(field, old.get(key), new.get(key), inner, (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and new:
        yield from _in_list(field, old, new, wrote or {}, path)
    elif new in (None, "", []):
        if old and wrote is not None:
            yield path
    elif (old or new) and not _is_same_quantity(old, new, path):
        yield path


def _in_list(
    field: Immutable, old: list[Any], new: list[Any], wrote: Json, path: KeyPath
) -> Iterator[KeyPath]:
    """A list with named items is merged, and keeps those that others have added."""
    olds, news = by_item_name(old), by_item_name(new)
    staying = [name for name in olds if name in news or name in wrote or name.isdigit()]
    if staying != list(news):
        yield path
        return
    for number, name in enumerate(news):
        yield from _differences(field, olds[name], news[name], wrote.get(name), (*path, number))


def _is_same_quantity(old: Any, new: Any, path: KeyPath) -> bool:
    """The server writes 0.5 as 500m, and rounds up to a thousandth."""
    if not _HOLD_QUANTITIES.intersection(path):
        return False
    was, now = quantity(old), quantity(new)
    return was is not None and now is not None and was - Decimal("0.001") < now <= was


def _shrinks(live: Json, new: Json) -> bool:
    """An expansion that has failed may be taken back, to a size above the volume's."""
    was, now = quantity(at(live, _SIZE)), quantity(at(new, _SIZE))
    has = quantity(at(live, "status.capacity.storage"))
    return bool(was and now and has and now < was and now <= has)
