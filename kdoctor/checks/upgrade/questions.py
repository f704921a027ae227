"""The questions that `--target-version` answers, in the order in which their work is done."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from kdoctor.checks.upgrade import addons, leaving, nodes, rehearsal, removals, returning
from kdoctor.model.check import Code
from kdoctor.model.findings import Passed, Question, Result, Unread, Untested
from kdoctor.model.snapshot import Snapshot, all_of, derived, noting_lacks

_Run = Callable[[Snapshot, int], Iterable[Result]]


class Part(NamedTuple):
    topic: str
    question: str
    codes: Mapping[str, Code]
    run: _Run


def _removals(snapshot: Snapshot, target: int) -> list[Result]:
    return all_of([removals.run(snapshot, target), rehearsal.run(snapshot)])


PARTS = (
    Part("add-ons", "Do the add-ons support the target?", addons.CODES, addons.run),
    Part(
        "removals",
        "Does anything use what the target removes?",
        removals.CODES | rehearsal.CODES,
        _removals,
    ),
    Part("nodes", "Can the nodes follow?", nodes.CODES, nodes.run),
    Part(
        "drains",
        "Can every pod leave its node?",
        leaving.CODES,
        lambda snapshot, _: leaving.run(snapshot),
    ),
    Part(
        "restarts",
        "Can it come back?",
        returning.CODES,
        lambda snapshot, _: returning.run(snapshot),
    ),
)


@derived
def _results(snapshot: Snapshot, run: _Run, target: int) -> list[Result]:
    """A question that has its answer is not worked out again while others still read."""
    return list(run(snapshot, target))


def answer(snapshot: Snapshot, part: Part, target: int) -> Iterable[Result]:
    with noting_lacks() as lacked:
        results = _results(snapshot, part.run, target)
    yield from results
    if _is_about_the_whole_cluster(snapshot):
        yield _question(part, results, frozenset(lack.key for lack in lacked))


def _is_about_the_whole_cluster(snapshot: Snapshot) -> bool:
    """A go for one namespace, or for one change, would be read as a go for the cluster."""
    options = snapshot.options
    return not (options.namespace or options.change.preflight or options.change.followed)


def _question(part: Part, results: Sequence[Result], lacked: frozenset[str]) -> Question:
    return Question(
        topic=part.topic,
        text=part.question,
        codes=frozenset(part.codes),
        passed=tuple(each for each in results if isinstance(each, Passed)),
        unread=tuple(each for each in results if isinstance(each, Unread)),
        untested=tuple(each for each in results if isinstance(each, Untested)),
        lacked=lacked,
    )
