"""One check's crash makes the run incomplete, and leaves the others to do their work."""

import sys
from contextlib import redirect_stdout
from typing import NamedTuple

from kdoctor.checks import BUILT_IN
from kdoctor.engine.plugins import describe, describe_in_plugin, valid_query, valid_result
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Result, Unread
from kdoctor.model.queries import Query
from kdoctor.model.snapshot import NotFetched, Snapshot, noting_lacks


class Attempt(NamedTuple):
    """What a check said, or else what must be fetched before it is run again."""

    results: list[Result]
    examined: str = ""
    missing: tuple[Query, ...] = ()
    lacked: frozenset[str] = frozenset()  # the keys of what it needed, and could not be given


def attempt(check: Check, snapshot: Snapshot) -> Attempt:
    try:
        with redirect_stdout(sys.stderr), noting_lacks() as lacked:  # stdout is the report's
            return _run(check, snapshot)._replace(lacked=frozenset(lacked))
    except (Exception, SystemExit) as error:
        if check not in BUILT_IN:
            return crashed(check, describe_in_plugin(error))
        if isinstance(error, KdoctorError):
            raise  # bad input, such as an unknown release
        return crashed(check, describe(error))


def crashed(check: Check, why: str) -> Attempt:
    message = f"the check {check.name} crashed: {why}"
    return Attempt([Unread(f"check:{check.name}", "crashed", message)])


def _run(check: Check, snapshot: Snapshot) -> Attempt:
    trusted = check in BUILT_IN
    try:
        snapshot.need(*check.inputs)
        results = check.run(snapshot)
        vetted: list[Result] = list(results if trusted else map(valid_result, results))
        return Attempt(vetted, str(check.examined(snapshot)))
    except NotFetched as stop:
        return Attempt(
            [], missing=tuple(stop.queries if trusted else map(valid_query, stop.queries))
        )
