"""Vet what a plugin hands over, so that its mistakes fail it alone and not the whole run."""

import re
import traceback
from pathlib import Path
from typing import TypeVar

from msgspec import convert, json
from msgspec.structs import replace

from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Unread, Untested
from kdoctor.model.operations import Operation
from kdoctor.model.queries import DryRun, Objects, Probe, Query, Sweep
from kdoctor.model.shapes import KubeObject

T = TypeVar("T")
_UPGRADE = "if it was written for an older kdoctor, follow the upgrade steps in the changelog"


def valid_check(check: object) -> Check:
    if not isinstance(check, Check):
        raise TypeError("it is not a kdoctor.Check")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", check.name):
        raise ValueError(f"its name {check.name!r} is not of lower-case letters, digits and dashes")
    if not all(isinstance(code, Code) for code in check.codes.values()):
        raise TypeError("one of its codes is not a kdoctor.Code")
    explained = [text for code in check.codes.values() for text in (code.meaning, code.cure)]
    convert([check.summary, *check.codes, *explained], list[str])
    convert([check.upstream, check.particular_codes], list[list[str]])
    if unknown := set(check.shown_by_why) - set(check.codes):
        raise ValueError(f"shown_by_why names {min(unknown)!r}, which is not among its codes")
    hooks = check.implied_by, check.rules_out, check.explains, check.reads_ahead, check.confinement
    if any(hooks):
        raise ValueError("it sets a hook that only kdoctor's own checks may set")
    for query in check.inputs:
        valid_query(query)
    return check


def valid_query(query: object) -> Query:
    if isinstance(query, Sweep):
        return query
    if isinstance(query, DryRun) and isinstance(query.change, Operation):
        return DryRun(_checked(query.change))
    if isinstance(query, Probe):
        return _checked(query)
    if not isinstance(query, Objects):
        raise TypeError(f"it asks for a {type(query).__name__}, which is not a query")
    if not (isinstance(query.shape, type) and issubclass(query.shape, KubeObject)):
        raise TypeError(f"the shape {query.shape!r} is not a kdoctor.KubeObject")
    convert(query.resource, str)
    convert([query.namespace, query.name, query.labels], list[str | None])
    json.Decoder(query.shape)
    return query


def valid_result(result: object) -> Result:
    if isinstance(result, Unread | Untested | Passed):
        return _checked(result)
    if not isinstance(result, Finding):
        raise TypeError(f"it returned a {type(result).__name__}, which is not a Finding")
    nudge = _valid_fix(result.nudge)
    is_signal = nudge and nudge.operation and not nudge.operation.leaves_a_trace
    copy = _checked(replace(result, fix=None, nudge=None))
    # A nudge is planned without having been asked for, so it must be a mere signal.
    return replace(copy, fix=_valid_fix(result.fix), nudge=nudge if is_signal else None)


def _valid_fix(fix: object) -> Fix | None:
    if fix is None:
        return None
    if not isinstance(fix, Fix):
        raise TypeError(f"it returned a {type(fix).__name__} as a fix")
    if not isinstance(fix.operation, Operation | None):
        raise TypeError("it returned a fix whose operation is not one of kdoctor's")
    operation = fix.operation and _checked(fix.operation)
    return replace(_checked(replace(fix, operation=None)), operation=operation)


def _checked(value: T) -> T:
    """A struct takes any value for a field; decoding a copy is what checks them."""
    return json.decode(json.encode(value), type=type(value))


def describe(error: BaseException) -> str:
    """With the line that raised it, unless that is in the code that vets or loads plugins."""
    text = f"{type(error).__name__}: {error}"
    file, line, *_ = traceback.extract_tb(error.__traceback__)[-1]
    if not file.startswith(("<", str(Path(__file__).parent))):
        text += f" ({Path(file).name}, line {line})"
    return text.encode(errors="backslashreplace").decode()


def describe_in_plugin(error: BaseException) -> str:
    if isinstance(error, TypeError | AttributeError | ImportError):
        return f"{describe(error)}; {_UPGRADE}"
    return describe(error)
