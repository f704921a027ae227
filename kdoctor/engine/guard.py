"""One check's crash makes the run incomplete, and leaves the others to do their work."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from typing import TypeVar

from kdoctor.checks import BUILT_IN
from kdoctor.engine.plugins import describe, valid_query, valid_result
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Result, Unread
from kdoctor.model.queries import Query, Sweep
from kdoctor.model.snapshot import Snapshot

T = TypeVar("T")

_MOST_FOLLOW_UPS = 10  # of a plugin; fewer than the rounds after which `gather` ends the run


class Guard:
    def __init__(self) -> None:
        self.failures: dict[str, Unread] = {}
        self._follow_ups: Counter[str] = Counter()

    def follow_up(self, check: Check, snapshot: Snapshot) -> list[Query]:
        if check in BUILT_IN:
            return self._call(check, lambda: check.follow_up(snapshot))
        return self._call(check, lambda: self._bounded_follow_up(check, snapshot))

    def run(self, check: Check, snapshot: Snapshot) -> list[Result]:
        if check in BUILT_IN:
            return self._call(check, lambda: check.run(snapshot))
        return self._call(check, lambda: map(valid_result, check.run(snapshot)))

    def examined(self, check: Check, snapshot: Snapshot) -> list[str]:
        return self._call(check, lambda: filter(None, [str(check.examined(snapshot))]))

    def _call(self, check: Check, work: Callable[[], Iterable[T]]) -> list[T]:
        if check.name in self.failures:
            return []
        try:
            with redirect_stdout(sys.stderr):  # stdout is the report's
                return list(work())
        except (Exception, SystemExit) as error:
            if isinstance(error, KdoctorError) and check in BUILT_IN:
                raise  # bad input, such as an unknown release
            message = f"the check {check.name} crashed: {describe(error)}"
            self.failures[check.name] = Unread(f"check:{check.name}", "crashed", message)
            return []

    def _bounded_follow_up(self, check: Check, snapshot: Snapshot) -> list[Query]:
        queries = [valid_query(query) for query in check.follow_up(snapshot)]
        if not snapshot.asked(*(query for query in queries if not isinstance(query, Sweep))):
            self._follow_ups[check.name] += 1
        if self._follow_ups[check.name] > _MOST_FOLLOW_UPS:
            raise RuntimeError("it keeps asking for more")
        return queries
