"""Fetch what a question reads, round by round, until it misses nothing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from kdoctor.model.queries import (
    WITHDRAWN,
    Answer,
    Counters,
    DryRun,
    Fetch,
    Log,
    Objects,
    Query,
    Sweep,
)
from kdoctor.model.rehearsal import Rehearsal
from kdoctor.model.snapshot import NotFetched, Snapshot, derived
from kdoctor.model.source import Source
from kdoctor.resources.crds import CRDS, custom_resources
from kdoctor.resources.sweep import entries_of, plan_sweep

T = TypeVar("T")


def answered(
    source: Source, snapshot: Snapshot, question: Callable[[Snapshot], T]
) -> tuple[Snapshot, T]:
    """The answer to a pure function of a snapshot, and the snapshot with all that it read."""
    while True:
        try:
            return snapshot, question(snapshot)
        except NotFetched as stop:
            earlier, snapshot = snapshot, fetch(source, snapshot, stop.queries)
            # What asks again is a derived value that has kept an earlier round's snapshot.
            if any(map(earlier.asked, stop.queries)):
                snapshot = replace(snapshot)
            else:
                snapshot.take_over(earlier)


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
    unknown = [query for key, query in new.items() if key not in known]
    _wait_until_due(snapshot, unknown)
    fetched = source.fetch(snapshot, unknown)
    fuller = replace(
        snapshot,
        answers={**snapshot.answers, **known, **fetched},
        queries=(*snapshot.queries, *new.values()),
        swept=swept,
    )
    if swept != snapshot.swept:
        fuller = replace(fuller, entries=entries_of(fuller))
    reads = (each for each in unknown if isinstance(each, Objects))
    if gone := {each.resource for each in reads if fetched.get(each.key) == WITHDRAWN}:
        fuller = replace(fuller, discovery=fuller.discovery.without(gone))
    if CRDS.key in new:
        return replace(fuller, discovery=fuller.discovery.with_custom(custom_resources(fuller)))
    return fuller


def _wait_until_due(snapshot: Snapshot, queries: Sequence[Fetch]) -> None:
    """A second look must come late enough to see what moves. Nothing moves in a file."""
    timed = (each for each in queries if isinstance(each, Objects | Counters))
    due = [each.not_before for each in timed if each.not_before]
    if due and snapshot.opened_at is not None:
        passed = time.monotonic() - snapshot.opened_at
        time.sleep(max(0, (max(due) - snapshot.now).total_seconds() - passed))


def _answer_without_fetching(snapshot: Snapshot, query: Fetch) -> Answer | None:
    if isinstance(query, DryRun | Rehearsal):
        return None
    if snapshot.excludes(query.resource):
        return Answer(reason="excluded")
    # One node that hangs says nothing about the logs on the others.
    return None if isinstance(query, Log) else _timed_out(snapshot).get(query.resource)


@derived
def _timed_out(snapshot: Snapshot) -> dict[str, Answer]:
    """A type that hung once is not waited for again."""
    return {
        query.resource: answer
        for query in snapshot.queries
        if not isinstance(query, DryRun) and (answer := snapshot.answer(query)).reason == "timeout"
    }
