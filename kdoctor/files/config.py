"""Reads `.kdoctor.yaml`. A mistake in it is an error with its line, never a silent default."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from kdoctor.files.text import read_text
from kdoctor.files.yaml_scalars import NULLS, resolve
from kdoctor.files.yaml_text import parse
from kdoctor.model.addons import AddOn, parse_minors, parse_versions
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.json_fields import KeyPath, read_path, show_path
from kdoctor.model.report import FailOn
from kdoctor.model.rules import Ignore, KnownFinalizer, Risk
from kdoctor.model.words import parse_duration

DEFAULT_FILE = Path(".kdoctor.yaml")

_MATCHING_KEYS = [key for key in Ignore.__struct_fields__ if key not in ("reason", "until")]


class Require(Struct, frozen=True, forbid_unknown_fields=True):
    crds: tuple[str, ...] = ()
    apis: tuple[str, ...] = ()


class Config(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """None means that the file does not say."""

    fail_on: FailOn | None = None
    stuck_after: timedelta | None = None
    skip: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    require: Require = Require()
    ignore: tuple[Ignore, ...] = ()
    finalizers: tuple[KnownFinalizer, ...] = ()
    addons: tuple[AddOn, ...] = ()


_SECTIONS: dict[str, type[Struct]] = {
    "": Config,
    "require": Require,
    "ignore": Ignore,
    "finalizers": KnownFinalizer,
    "addons": AddOn,
}
_TYPES = {key.encode_name: key.type for struct in _SECTIONS.values() for key in fields(struct)}
_MUST_BE = {  # by the words of msgspec's error
    "got `null`": "is empty",
    "Expected `array": "must be a list",
    "Expected `object": "must be a map of keys and values",
    "got `bool`": "must be text, so put it in quotes",
    "Expected `bool": "must be true or false",
    "duration": "must be a duration such as 30s, 5m or 1h30m",
    "date": "must be a date written as year-month-day, such as 2027-01-31",
}


class _Mistake(Exception):
    def __init__(self, path: KeyPath, complaint: str) -> None:
        place = show_path(path) or "the configuration"
        super().__init__(f"{place if place.isprintable() else ascii(place)} {complaint}")
        self.path = path


def read_config(path: Path | None) -> Config:
    """With no path, `.kdoctor.yaml` in the working folder if there is one."""
    if path is None and not os.path.lexists(DEFAULT_FILE):
        return Config()
    path = path or DEFAULT_FILE
    # Scalars stay text until their key is known, so a namespace may be called `no` or `123`.
    documents = parse(read_text(path), str(path), lambda text: None if text in NULLS else text)
    if not documents:
        return Config()
    if len(documents) > 1:
        raise KdoctorError(f"{path}:{documents[1].line()}: the configuration must be one document")
    try:
        if documents[0].repeated_keys:
            raise _Mistake(documents[0].repeated_keys[0], "is given twice")
        config = msgspec.convert(_prepared(documents[0].value), Config)
        _check_entries(config)
    except (_Mistake, msgspec.ValidationError) as error:
        mistake = error if isinstance(error, _Mistake) else _explained(error)
        raise KdoctorError(f"{path}:{documents[0].line(mistake.path)}: {mistake}") from None
    return config


def _prepared(value: object, path: KeyPath = (), key: str = "") -> object:
    """Drops keys with no value, and reads `yes` and `5m`, which msgspec does not know."""
    if isinstance(value, list):
        return [_prepared(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        given = (name for name in value if value[name] is not None or name not in _keys_at(path))
        return {name: _prepared(value[name], (*path, name), name) for name in given}
    if isinstance(value, str) and _TYPES.get(key) is bool:
        return resolve(value)
    if isinstance(value, str) and not value.strip():
        raise _Mistake(path, "is empty")
    try:
        return parse_duration(str(value)) if key == "stuckAfter" else value
    except ValueError:
        raise _Mistake(path, _MUST_BE["duration"]) from None


def _keys_at(path: KeyPath) -> tuple[str, ...]:
    return _SECTIONS.get(str(path[0]) if path else "", Config).__struct_encode_fields__


def _explained(error: msgspec.ValidationError) -> _Mistake:
    """In the terms of the file, and without the value that msgspec may quote."""
    problem, _, place = str(error).partition(" - at `$")
    path = read_path(place.removesuffix("`"))
    key = problem.partition("`")[2].removesuffix("`")
    if problem.startswith("Object contains unknown"):
        known = _keys_at(path)
        listed = f" (the keys here are {', '.join(known)})"
        hint = did_you_mean(key, known) or did_you_mean(key.lower(), known) or listed
        return _Mistake((*path, key), f"is not a known key{hint}")
    if problem.startswith("Object missing"):
        return _Mistake(path, f"needs a {key}")
    if problem.startswith("Invalid enum"):
        words = get_args(Risk if path[-1] == "risk" else FailOn)
        return _Mistake(path, f"must be one of {', '.join(sorted(words))}")
    complaints = (complaint for sign, complaint in _MUST_BE.items() if sign in problem)
    return _Mistake(path, next(complaints, "must be a single value"))


def _check_entries(config: Config) -> None:
    for index, rule in enumerate(config.ignore):
        if all(getattr(rule, key) is None for key in _MATCHING_KEYS):
            raise _Mistake(("ignore", index), f"needs one of {', '.join(_MATCHING_KEYS)}")
        if not rule.reason:
            raise _Mistake(("ignore", index), "needs a reason")
    for index, finalizer in enumerate(config.finalizers):
        # One that can never match would take the risk off every object.
        if finalizer.only_if and not re.fullmatch(r"[^\s=]+=(\S.*)?", finalizer.only_if):
            raise _Mistake(("finalizers", index, "onlyIf"), "must be written as annotation=value")
    for index, addon in enumerate(config.addons):
        _check_addon(addon, ("addons", index))


def _check_addon(addon: AddOn, path: KeyPath) -> None:
    if isinstance(resolve(addon.retired), bool):
        raise _Mistake((*path, "retired"), "must be a sentence that says when, or be left out")
    for index, image in enumerate(addon.images):
        if not re.fullmatch(r"(?:[\w.:-]+/)*[\w.-]+", image):
            complaint = "must be a repository with no tag or wildcard, such as acme/operator"
            raise _Mistake((*path, "images", index), complaint)
    for key, rows in (("supports", addon.supports), ("requires", addon.requires)):
        for versions, minors in rows.items():
            try:
                parse_versions(versions)
                parse_minors(minors)
            except ValueError as error:
                raise _Mistake((*path, key, versions), str(error)) from None
