"""Run the checks that are due on each fuller snapshot."""

import sys
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import redirect_stdout
from typing import NamedTuple

from kdoctor.checks import BUILT_IN
from kdoctor.engine.plugins import describe, describe_in_plugin, valid_query, valid_result
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Finding, Result, Unread
from kdoctor.model.queries import Query
from kdoctor.model.snapshot import NotFetched, Snapshot, noting_lacks

_MOST_ROUNDS = 200


class Attempt(NamedTuple):
    """What a check said, or else what must be fetched before it is run again."""

    results: list[Result]
    examined: str = ""
    missing: tuple[Query, ...] = ()
    lacked: frozenset[str] = frozenset()  # the keys of what it needed, and could not be given


class Rounds:
    """Runs the named checks, and the upstream checks of those that find something."""

    def __init__(self, available: Mapping[str, Check], names: Collection[str]) -> None:
        self._available = available
        self._joined = [name for name in available if name in names]
        self._attempts: dict[str, Attempt] = {}
        self._stops: Counter[str] = Counter()
        self._before: Snapshot | None = None

    def run(self, snapshot: Snapshot) -> dict[str, Attempt]:
        """One round, for `answered`: it stops with all that the checks miss."""
        for name in self._joined:  # which grows
            check = self._available[name]
            if self._is_due(check, snapshot):
                self._attempts[name] = self._attempt(check, snapshot)
                if any(isinstance(each, Finding) for each in self._attempts[name].results):
                    upstream = self._available.keys() & check.upstream
                    self._joined += sorted(upstream.difference(self._joined))
        self._before = snapshot
        if missing := [query for each in self._attempts.values() for query in each.missing]:
            raise NotFetched(missing)
        return {name: self._attempts[name] for name in self._available if name in self._attempts}

    def _is_due(self, check: Check, snapshot: Snapshot) -> bool:
        last, before = self._attempts.get(check.name), self._before
        if last is None or before is None or last.missing:
            return True
        has_grown_beyond_namespace = bool(before.swept) and before.swept != snapshot.swept
        has_new_dry_runs = len(snapshot.dry_runs) > len(before.dry_runs)
        return has_grown_beyond_namespace or (check.reads_dry_runs and has_new_dry_runs)

    def _attempt(self, check: Check, snapshot: Snapshot) -> Attempt:
        latest = _guarded(check, snapshot)
        if latest.missing:
            self._stops[check.name] += 1
            if self._stops[check.name] > _MOST_ROUNDS:
                return _crashed(check, "it keeps asking for more")
        return latest


def _guarded(check: Check, snapshot: Snapshot) -> Attempt:
    """One check's crash makes the run incomplete, and leaves the others to do their work."""
    try:
        with redirect_stdout(sys.stderr), noting_lacks() as lacked:  # stdout is the report's
            return _run(check, snapshot)._replace(
                lacked=frozenset(e.key for e in lacked if e.is_needed)
            )
    except (Exception, SystemExit) as error:
        if check not in BUILT_IN:
            return _crashed(check, describe_in_plugin(error))
        if isinstance(error, KdoctorError):
            raise  # bad input, such as an unknown release
        return _crashed(check, describe(error))


def _crashed(check: Check, why: str) -> Attempt:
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
