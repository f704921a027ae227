"""The checks that exist: built in, and from plugins."""

import re
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import entry_points
from io import StringIO

from msgspec import convert, json

from kdoctor.checks import BUILT_IN
from kdoctor.model.check import Check, Code
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Unread
from kdoctor.model.queries import Objects, Query, checked_query
from kdoctor.model.shapes import KubeObject

ENTRY_POINT_GROUP = "kdoctor.checks"
_MOST_QUOTED = 200


@dataclass(frozen=True)
class Registry:
    checks: dict[str, Check]
    broken: dict[str, Unread]  # plugins that did not load cleanly, by entry point name

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.checks and name not in self.broken:
                hint = did_you_mean(name, self.checks)
                known = ", ".join(self.checks)
                raise KdoctorError(f"There is no check {name!r}{hint}; the checks are {known}.")

    def downstream_of(self, names: tuple[str, ...]) -> list[str]:
        """The checks whose findings may be symptoms of these."""
        return [name for name, check in self.checks.items() if set(check.upstream) & set(names)]


def load_registry() -> Registry:
    checks = {check.name: check for check in BUILT_IN}
    broken = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.name):
        try:
            with redirect_stdout(StringIO()) as output:
                check = _valid_check(entry.load())
            if check.name in checks:
                raise ValueError(f"there is a check {check.name!r} already")
        except (Exception, SystemExit) as error:
            message = f"the plugin {entry.value} failed to load: {describe(error)}"
            broken[entry.name] = Unread(f"check:{entry.name}", "plugin-failed", message)
            continue
        checks[check.name] = check
        if output.getvalue():
            broken[entry.name] = printed(entry.name, output.getvalue())
    return Registry(checks, broken)


def _valid_check(check: object) -> Check:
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


def valid_query(query: Query) -> Query:
    """A bad query would otherwise fail while it is fetched, beside those of every other check."""
    checked_query(query)
    if isinstance(query, Objects):
        if not (isinstance(query.shape, type) and issubclass(query.shape, KubeObject)):
            raise TypeError(f"the shape {query.shape!r} is not a kdoctor.KubeObject")
        convert(query.resource, str)
        convert([query.namespace, query.name, query.labels], list[str | None])
        json.Decoder(query.shape)
    return query


def printed(name: str, output: str) -> Unread:
    """stdout is the report's, and what a check meant to say there is missing from it."""
    message = f"the check {name} printed {output.strip()[:_MOST_QUOTED]!r}"
    return Unread(f"check:{name}", "printed", message)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()
