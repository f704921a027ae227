"""Which checks to run on each fuller snapshot."""

from collections import Counter
from collections.abc import Collection, Mapping

from kdoctor.engine.guard import Attempt, attempt, crashed
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding
from kdoctor.model.snapshot import NotFetched, Snapshot

_MOST_ROUNDS = 200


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
        latest = attempt(check, snapshot)
        if latest.missing:
            self._stops[check.name] += 1
            if self._stops[check.name] > _MOST_ROUNDS:
                return crashed(check, "it keeps asking for more")
        return latest
