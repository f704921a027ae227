"""The values of a HelmRelease. After chartutil/values.go in github.com/fluxcd/pkg."""

import re
from typing import Any

from kdoctor.files.quick_yaml import load
from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.flux.substitution import STAND_IN
from kdoctor.gitops.recipes import Recipe
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import at, items, mapping, merged, text
from kdoctor.model.operations import Json

_STEP = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")
_WORDS = {"true": True, "false": False, "null": None}


def values_of(recipe: Recipe) -> tuple[Json, list[str]]:
    """With what is untested, since a value could not be read."""
    catalog, inline = recipe.catalog, mapping(recipe.spec, "values")
    values: Json = {}
    untested, problems = [], list[Unrenderable]()
    for each in items(recipe.spec, "valuesFrom"):
        ref, data, old = recipe.data(each)
        key, path = text(each, "valuesKey") or "values.yaml", text(each, "targetPath")
        value, sealed = data.values.get(key), data.sealed.get(key)
        recipe.note(catalog.shown(ref, value), sealed)
        why = f"{ref} is encrypted with SOPS" if sealed else data.unknown
        if value is not None and path:
            value = _typed(value, bool(at(each, "literal")))
            values = _with(merged(values, inline), path, catalog.shown(ref, value))
        elif value is not None:
            values = merged(values, catalog.shown(ref, parsed(value, f"{key} of {ref}")))
        elif at(each, "optional") and not sealed:
            untested += [f"optional values, since {why}."] if why and not data.is_missing else []
        elif not why or (data.is_missing and not old.unknown):
            problems.append(Broken(f"its values need the key {key} of {ref}, which is missing"))
        elif path:
            values = _with(merged(values, inline), path, STAND_IN)
            untested.append(f"the value {path}, since {why}.")
        else:
            problems.append(Unrenderable(f"its values are not known, since {why}"))
    if problems:  # only now, since all the values decide whether the change touches it
        raise problems[0]
    return merged(values, inline), untested


def parsed(source: str, name: str) -> Json:
    try:
        found: object = next(iter(load(source, name)), {})
    except KdoctorError:  # which may quote a value
        found = None
    if not isinstance(found, dict):
        raise Broken(f"{name} is not a YAML map")
    return found


def _typed(value: str, is_literal: bool) -> Any:
    """As `helm --set` reads it."""
    if is_literal:
        return value
    is_quoted = value[:1] in ("'", '"') and value.endswith(value[0])
    value = value.strip("'\"") if is_quoted else value
    if value.startswith("{") and value.endswith("}"):
        return [_typed(each, is_quoted) for each in value[1:-1].split(",")]
    value, *others = re.split(r"(?<!\\),", value)
    if any(each and "=" not in each for each in others):
        raise Broken("a value for a targetPath has a comma, which needs a backslash")
    value = re.sub(r"(?s)\\(.)", r"\1", value)
    if not is_quoted and re.fullmatch(r"0|-?[1-9]\d{0,17}", value):
        return int(value)
    return value if is_quoted else _WORDS.get(value.lower(), value)


def _with(values: Json, path: str, value: Any) -> Json:
    def put(node: Any, steps: list[tuple[str, str]]) -> Any:
        if not steps:
            return value
        (index, key), *rest = steps
        if index:
            grown = list(node) if isinstance(node, list) else []
            grown += [None] * (int(index) + 1 - len(grown))
            grown[int(index)] = put(grown[int(index)], rest)
            return grown
        node, key = node if isinstance(node, dict) else {}, re.sub(r"\\(.)", r"\1", key)
        return node | {key: put(node.get(key), rest)}

    if not isinstance(done := put(values, _STEP.findall(path)), dict):
        raise Broken(f"the targetPath {path} is not valid")
    return done
