"""Vet what a plugin hands over, so that its mistakes fail it alone and not the whole run."""

import re

from msgspec import convert, json
from msgspec.structs import replace

from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Unread
from kdoctor.model.operations import Operation
from kdoctor.model.queries import Objects, Query, Sweep
from kdoctor.model.shapes import KubeObject


def valid_check(check: object) -> Check:
    if not isinstance(check, Check):
        raise TypeError("it is not a kdoctor.Check")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", check.name):
        raise ValueError(f"its name {check.name!r} is not of lower-case letters, digits and dashes")
    if not all(isinstance(code, Code) for code in check.codes.values()):
        raise TypeError("one of its codes is not a kdoctor.Code")
    explained = [text for code in check.codes.values() for text in (code.meaning, code.cure)]
    convert([check.summary, *check.codes, *explained], list[str])
    convert(check.upstream, list[str])
    for query in check.inputs:
        valid_query(query)
    return check


def valid_query(query: object) -> Query:
    if isinstance(query, Sweep):
        return query
    if not isinstance(query, Objects):
        raise TypeError(f"it asks for a {type(query).__name__}, which is not a query")
    if not (isinstance(query.shape, type) and issubclass(query.shape, KubeObject)):
        raise TypeError(f"the shape {query.shape!r} is not a kdoctor.KubeObject")
    convert(query.resource, str)
    convert([query.namespace, query.name, query.labels], list[str | None])
    json.Decoder(query.shape)
    return query


def valid_result(result: object) -> Finding | Unread:
    """A struct takes any value for a field; decoding a copy is what checks them."""
    if isinstance(result, Unread):
        return json.decode(json.encode(result), type=Unread)
    if not isinstance(result, Finding):
        raise TypeError(f"it returned a {type(result).__name__}, which is not a Finding")
    copy = json.decode(json.encode(result), type=Finding)
    # Decoding forgets which operation each one is.
    operation = result.fix.operation if result.fix else None
    if not isinstance(operation, Operation | None):
        raise TypeError("it returned a fix whose operation is not one of kdoctor's")
    fix = replace(copy.fix, operation=operation) if copy.fix else None
    return replace(copy, fix=fix, nudge=None)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()
