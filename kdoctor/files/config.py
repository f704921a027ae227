"""Reads `.kdoctor.yaml`. A mistake in it is an error with its line, never a silent default."""

import os
import re
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, inspect

from kdoctor.files.documents import KeyPath
from kdoctor.files.yaml_scalars import NULLS, resolve
from kdoctor.files.yaml_text import parse, read_text
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.options import Ignore, KnownFinalizer
from kdoctor.model.words import parse_duration

DEFAULT_FILE = Path(".kdoctor.yaml")

_MATCHING_KEYS = [key for key in Ignore.__struct_fields__ if key not in ("reason", "until")]


class Require(Struct, frozen=True):
    crds: tuple[str, ...] = ()
    apis: tuple[str, ...] = ()


class Config(Struct, frozen=True, rename="camel"):
    """None means that the file does not say."""

    fail_on: Literal["error", "warning", "never"] | None = None
    stuck_after: timedelta | None = None
    skip: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    require: Require = Require()
    ignore: tuple[Ignore, ...] = ()
    finalizers: tuple[KnownFinalizer, ...] = ()


class _Mistake(Exception):
    def __init__(self, path: KeyPath, complaint: str) -> None:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        place = steps.removeprefix(".") or "the configuration"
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
        config: Config = _convert(documents[0].value, inspect.type_info(Config), ())
        _check_entries(config)
    except _Mistake as mistake:
        raise KdoctorError(f"{path}:{documents[0].line(mistake.path)}: {mistake}") from None
    return config


def _convert(value: object, wanted: inspect.Type, path: KeyPath) -> Any:
    """msgspec's own conversion cannot say on which line it failed, nor suggest a key."""
    if isinstance(wanted, inspect.UnionType):
        wanted = next(one for one in wanted.types if not isinstance(one, inspect.NoneType))
    if isinstance(wanted, inspect.StructType):
        return _struct(value, wanted, path)
    if isinstance(wanted, inspect.VarTupleType):
        if not isinstance(value, list):
            raise _Mistake(path, "must be a list")
        return tuple(_convert(item, wanted.item_type, (*path, n)) for n, item in enumerate(value))
    if isinstance(value, dict | list):
        raise _Mistake(path, "must be a single value")
    if not isinstance(value, str) or not value.strip():
        raise _Mistake(path, "is empty")
    return _scalar(value, wanted, path)


def _struct(value: object, wanted: inspect.StructType, path: KeyPath) -> Struct:
    if not isinstance(value, dict):
        raise _Mistake(path, "must be a map of keys and values")
    fields = {field.encode_name: field for field in wanted.fields}
    for key in value:
        if key not in fields:
            listed = f" (the keys here are {', '.join(fields)})"
            hint = did_you_mean(key, fields) or did_you_mean(key.lower(), fields) or listed
            raise _Mistake((*path, key), f"is not a known key{hint}")
    given = {}
    for key, field in fields.items():
        if value.get(key) is not None:
            given[field.name] = _convert(value[key], field.type, (*path, key))
        elif field.required:
            raise _Mistake(path, f"needs a {key}")
    return wanted.cls(**given)


def _scalar(text: str, wanted: inspect.Type, path: KeyPath) -> object:
    if isinstance(wanted, inspect.LiteralType) and text not in wanted.values:
        raise _Mistake(path, f"must be one of {', '.join(map(str, wanted.values))}")
    if isinstance(wanted, inspect.BoolType):
        if text.isalpha() and isinstance(flag := resolve(text), bool):
            return flag
        raise _Mistake(path, "must be true or false")
    if isinstance(wanted, inspect.TimeDeltaType):
        with suppress(ValueError):
            return parse_duration(text)
        raise _Mistake(path, "must be a duration such as 30s, 5m or 1h30m")
    if isinstance(wanted, inspect.DateType):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):  # newer Pythons alone accept more
            with suppress(ValueError):
                return date.fromisoformat(text)
        raise _Mistake(path, "must be a date written as year-month-day, such as 2027-01-31")
    return text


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
