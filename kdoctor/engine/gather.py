"""Run checks and fetch what they read, round by round, until none misses anything."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from kdoctor.engine.guard import Attempt, attempt, crashed
from kdoctor.model.check import Check
from kdoctor.model.exclusions import is_excluded
from kdoctor.model.queries import Answer, DryRun, Fetch, Query, Sweep
from kdoctor.model.rehearsal import Rehearsal
from kdoctor.model.snapshot import NotFetched, Snapshot, derived
from kdoctor.model.source import Source
from kdoctor.resources.crds import CRDS, custom_resources
from kdoctor.resources.sweep import entries_of, plan_sweep

T = TypeVar("T")
_MOST_ROUNDS = 200


def gather(
    source: Source, snapshot: Snapshot, checks: Sequence[Check]
) -> tuple[Snapshot, dict[str, Attempt]]:
    """The fuller snapshot, and what each check said on it."""
    attempts: dict[str, Attempt] = {}
    due = checks
    for _ in range(_MOST_ROUNDS):
        attempts |= {check.name: attempt(check, snapshot) for check in due}
        wanted = [query for check in due for query in attempts[check.name].missing]
        if not wanted:
            return snapshot, attempts
        before, snapshot = snapshot, fetch(source, snapshot, wanted)
        tried = any(isinstance(query, DryRun) for query in wanted)
        due = [c for c in checks if attempts[c.name].missing or (tried and c.reads_dry_runs)]
        due = checks if has_widened(before, snapshot) else due
    endless = (check for check in due if attempts[check.name].missing)
    return snapshot, attempts | {c.name: crashed(c, "it keeps asking for more") for c in endless}


def answered(
    source: Source, snapshot: Snapshot, question: Callable[[Snapshot], T]
) -> tuple[Snapshot, T]:
    """The answer to a pure function of a snapshot, and the snapshot with all that it read."""
    while True:
        try:
            return snapshot, question(snapshot)
        except NotFetched as stop:
            snapshot = fetch(source, snapshot, stop.queries)


def has_widened(before: Snapshot, after: Snapshot) -> bool:
    """Whether the sweep has grown beyond `-n`, so that a check may now find more."""
    return bool(before.swept) and before.swept != after.swept


def fetch(source: Source, snapshot: Snapshot, wanted: Sequence[Query]) -> Snapshot:
    """One round. Returns the same snapshot if it has all that is wanted."""
    sweeps = [query for query in wanted if isinstance(query, Sweep)]
    queries = [query for query in wanted if not isinstance(query, Sweep)]
    swept = snapshot.swept
    if sweeps:
        whole = any(sweep.whole_cluster for sweep in sweeps)
        planned = plan_sweep(snapshot, None if whole else snapshot.options.namespace)
        queries += [CRDS, *(query for _, query in planned)]
        swept = planned if snapshot.asked(CRDS) else swept
    new = {query.key: query for query in queries if not snapshot.asked(query)}
    if not new and swept == snapshot.swept:
        return snapshot
    known = {
        key: answer
        for key, query in new.items()
        if (answer := _answer_without_fetching(snapshot, query))
    }
    fetched = source.fetch(snapshot, [query for key, query in new.items() if key not in known])
    fuller = replace(
        snapshot,
        answers={**snapshot.answers, **known, **fetched},
        queries=(*snapshot.queries, *new.values()),
        swept=swept,
    )
    if swept != snapshot.swept:
        fuller = replace(fuller, entries=entries_of(fuller))
    if CRDS.key in new:
        return replace(fuller, discovery=fuller.discovery.with_custom(custom_resources(fuller)))
    return fuller


def _answer_without_fetching(snapshot: Snapshot, query: Fetch) -> Answer | None:
    if isinstance(query, DryRun | Rehearsal):
        return None
    if is_excluded(snapshot, query.resource):
        return Answer(reason="excluded")
    return _timed_out(snapshot).get(query.resource)


@derived
def _timed_out(snapshot: Snapshot) -> dict[str, Answer]:
    """A type that hung once is not waited for again."""
    return {
        query.resource: answer
        for query in snapshot.queries
        if not isinstance(query, DryRun) and (answer := snapshot.answer(query)).reason == "timeout"
    }
