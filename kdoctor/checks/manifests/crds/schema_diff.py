"""Where a CRD's new schema accepts less than its old one."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kdoctor.checks.manifests.validation.formats import (
    fits,
    is_checked_number_format,
    is_checked_string_format,
    unfit_bound,
)
from kdoctor.checks.manifests.validation.schema_fields import (
    ANYTHING,
    META,
    child,
    items_of,
    json_types,
)
from kdoctor.resources.crd_schemas import Schema

_BOUNDS = {
    "minimum": ("minimum", -1),
    "maximum": ("maximum", 1),
    **{f"min_{size.lower()}": (f"min{size}", -1) for size in ("Length", "Items", "Properties")},
    **{f"max_{size.lower()}": (f"max{size}", 1) for size in ("Length", "Items", "Properties")},
}
_OTHER_KEYWORDS = {
    "pattern": "pattern",
    "multiple_of": "multipleOf",
    "all_of": "allOf",
    "any_of": "anyOf",
    "one_of": "oneOf",
    "not_": "not",
    "embedded": "x-kubernetes-embedded-resource",
}


class Difference(NamedTuple):
    path: str
    says: str  # completes the path: "is removed"
    kind: Literal["narrows", "default", "rule"] = "narrows"

    def __str__(self) -> str:
        return f"{self.path or 'the object'} {self.says}"


def differences(old: Schema, new: Schema, path: str = "") -> Iterator[Difference]:
    """Parents come before their fields."""
    if old == new:
        return
    was, now = json_types(old), json_types(new)
    if now and not (was and was <= now | ({"integer"} if "number" in now else set())):
        yield Difference(path, f"must now be {' or '.join(sorted(now))}")
        return
    yield from (Difference(path, says) for says in (*_of_shape(old, new), *_of_values(old, new)))
    if old.default != new.default:
        verb = "loses its" if new.default is None else "gets a new"
        yield Difference(path, f"{verb} default", "default")
    if set(new.rules) - set(old.rules):
        yield Difference(path, "has a new or changed CEL rule", "rule")
    yield from _of_fields(old, new, path)


def _of_fields(old: Schema, new: Schema, path: str) -> Iterator[Difference]:
    for name in old.properties | new.properties:
        was, now, at = child(old, name), child(new, name), f"{path}.{name}".lstrip(".")
        if name in META and (new.embedded or not path):
            if name == "metadata" and now and "name" in now.properties:
                named = was.properties.get("name") if was else None
                before = named or Schema(type="string")
                yield from differences(before, now.properties["name"], f"{at}.name")
        elif was and not now:
            yield Difference(at, "is removed")
        elif was and now:
            yield from differences(was, now, at)
    was, now = child(old, None), child(new, None)
    if was and now:
        yield from differences(was, now, f"{path}.*".lstrip("."))
    elif was:
        yield Difference(path, "no longer keeps unknown fields")
    if new.type == "array" and (old.items or old.open):
        yield from differences(items_of(old), items_of(new), f"{path}[]")


def _of_shape(old: Schema, new: Schema) -> Iterator[str]:
    if old.nullable and not new.nullable and old is not ANYTHING:
        yield "may no longer be null"
    if names := [name for name in new.required if name not in old.required]:
        yield f"now requires {', '.join(names)}"
    elif any(_loses_default(old, new, name) for name in new.required):
        yield "no longer has a default for a field that it requires"
    if new.additional_properties is False and old.additional_properties is not False:
        yield "no longer allows other fields"
    uniqueness = new.list_type, set(new.map_keys)
    if new.list_type in ("set", "map") and uniqueness != (old.list_type, set(old.map_keys)):
        yield "must now have unique items"


def _loses_default(old: Schema, new: Schema, name: str) -> bool:
    was, now = old.properties.get(name), new.properties.get(name)
    return bool(was and now and was.default is not None and now.default is None)


def _of_values(old: Schema, new: Schema) -> Iterator[str]:
    if new.enum and not (old.enum and all(each in new.enum for each in old.enum)):
        yield "allows fewer values"
    if new.format != old.format and (is_checked_string_format(new) or _loses_range(old, new)):
        yield f"must now have the format {new.format}"
    if (unfit := unfit_bound(new)) and not unfit_bound(old):
        yield f"can no longer be set, since its {unfit} does not fit {new.format}"
    for name, (keyword, sign) in _BOUNDS.items():
        if _bound(new, name, sign) < _bound(old, name, sign):
            yield f"has a tighter {keyword}"
    for name, keyword in _OTHER_KEYWORDS.items():
        if getattr(new, name) and getattr(new, name) != getattr(old, name):
            yield f"has a new or changed {keyword}"


def _loses_range(old: Schema, new: Schema) -> bool:
    """Whether the old schema allows a number that the new format cannot hold."""
    if not is_checked_number_format(new) or new.format == "int64":
        return False
    if old.type == "integer" and new.format == "float":
        return False
    extremes = old.enum or (old.minimum, old.maximum)
    return not all(isinstance(each, int | float) and fits(each, new.format) for each in extremes)


def _bound(schema: Schema, name: str, sign: int) -> tuple[float, bool]:
    """The smaller, the tighter."""
    if (value := getattr(schema, name)) is None:
        return 0 if name.startswith("min_") else float("inf"), True
    return sign * value, not getattr(schema, f"exclusive_{name}", False)
