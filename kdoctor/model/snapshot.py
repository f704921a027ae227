"""Everything that the checks know about a cluster at one moment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import cached_property, wraps
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, cast

from msgspec import Struct

from kdoctor.model.discovery import Discovery
from kdoctor.model.options import Options
from kdoctor.model.queries import (
    SWEEP,
    Answer,
    DryRun,
    Fetch,
    HelmRevision,
    Objects,
    Probe,
    Query,
    S,
    Sweep,
    is_optional,
)
from kdoctor.model.refs import Resource
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry, KubeObject, Metadata

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")


class Cluster(Struct, frozen=True):
    context: str
    server: str
    version: str
    uid: str | None = None  # of kube-system: a name or an address may come to mean another cluster


class NotFetched(BaseException):
    """Stops a check that reads what is not there yet. The engine fetches it and starts over.

    It is no `Exception`, so that a check cannot catch it by accident and see an empty answer.
    """

    def __init__(self, queries: Sequence[Query]) -> None:
        self.queries = queries


class Lack(NamedTuple):
    """A query that was read, and could not be answered."""

    key: str
    is_needed: bool


# Noted by what depends on how far the run has got, and so may differ in the next round.
_PROVISIONAL = Lack("", is_needed=False)
_lacking: ContextVar[set[Lack] | None] = ContextVar("lacking", default=None)


@contextmanager
def noting_lacks() -> Iterator[set[Lack]]:
    """Collects what the block lacks, which also counts for the blocks around it."""
    lacked: set[Lack] = set()
    token = _lacking.set(lacked)
    try:
        yield lacked
    finally:
        _lacking.reset(token)
        _note_lack(lacked)


def _note_lack(lacks: Iterable[Lack]) -> None:
    if (lacked := _lacking.get()) is not None:
        lacked.update(lacks)


class _NotSwept(Sequence[Entry]):
    def __len__(self) -> int:
        raise NotFetched([SWEEP])

    def __getitem__(self, index: Any) -> Any:
        raise NotFetched([SWEEP])


class _SoFar(Generic[T]):
    """A field that later rounds may add to. If it `settles`, that is only while it is empty."""

    def __init__(self, settles: bool = False) -> None:
        self._settles = settles

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __set__(self, snapshot: object, value: Sequence[T]) -> None:
        vars(snapshot)[self._name] = value

    def __get__(self, snapshot: object, _: type) -> Sequence[T]:
        value: Sequence[T] = vars(snapshot)[self._name] if snapshot else ()
        if not (value and self._settles):
            _note_lack([_PROVISIONAL])
        return value


@dataclass(frozen=True)
class Snapshot:
    """The answers to the checks' queries. `now` is the server's clock."""

    cluster: Cluster
    now: datetime
    discovery: Discovery
    options: Options
    default_namespace: str = "default"
    answers: Mapping[str, Answer] = field(default_factory=dict)
    queries: _SoFar[Fetch] = _SoFar()
    swept: _SoFar[tuple[Resource, Objects[KubeObject]]] = _SoFar(settles=True)
    entries: Sequence[Entry] = field(default_factory=_NotSwept)  # the metadata of every object
    earlier: Mapping[str, str] = field(default_factory=dict)  # from `fix`'s other looks
    opened_at: float | None = None  # `time.monotonic()` at `now`; None if the source is not live

    def need(self, *queries: Query) -> None:
        """Have these fetched side by side. Reading them one by one takes a round for each."""
        if missing := [query for query in queries if not self._was_asked(query)]:
            raise NotFetched(missing)

    def asked(self, *queries: Query) -> bool:
        """Whether all have an answer already, be it a failure. This fetches nothing."""
        if not (is_so := all(map(self._was_asked, queries))):
            _note_lack([_PROVISIONAL])
        return is_so

    def has(self, *queries: Fetch) -> bool:
        """Whether all could be read in full. Only then does an absence mean anything."""
        self.need(*queries)
        return not {self.answer(query).reason for query in queries} - {None}

    def answer(self, query: Fetch) -> Answer:
        if query.key not in self.answers:
            raise NotFetched([query])
        answer = self.answers[query.key]
        if answer.reason:
            _note_lack([Lack(query.key, not is_optional(query))])
        return answer

    def objects(self, query: Objects[S]) -> Sequence[S]:
        """What was read; nothing if the type is unread, which `has` tells."""
        return self.answer(query).value or ()

    def release(self, query: HelmRevision) -> Release | None:
        return cast(Release | None, self.answer(query).value)

    def trial(self, query: DryRun | Probe) -> DryRunResult:
        answer = self.answer(query)
        return answer.value or DryRunResult("untested", answer.message)

    @property
    def dry_runs(self) -> list[DryRun]:
        """Those that any check has asked for so far. See `Check.reads_dry_runs`."""
        return [query for query in self.queries if isinstance(query, DryRun)]

    def excludes(self, resource: str) -> bool:
        """Whether the user leaves `plural.group` unread; `*.group` if its types are unknown."""
        return any(
            fnmatchcase(resource, pattern)
            or (resource.startswith("*.") and resource[2:] == pattern.partition(".")[2])
            for pattern in self._exclusions
        )

    def age(self, moment: datetime) -> timedelta:
        return max(self.now - moment, timedelta())

    def age_of(self, meta: Metadata) -> timedelta:
        """Since its creation."""
        return self.age(meta.creation_timestamp or self.now)

    @cached_property
    def memo(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _exclusions(self) -> list[str]:
        spelled = ((word, self.discovery.spelled(word)) for word in self.options.exclude)
        return [resource.name if resource else word for word, resource in spelled]

    def take_over(self, earlier: "Snapshot") -> None:
        """Keep what was derived from the last round's snapshot, if no new answer can change it."""
        if earlier.discovery is self.discovery and earlier.swept in ((), self.swept):
            self.memo.update(
                (key, (value, lacked))
                for key, (value, lacked) in earlier.memo.items()
                if _PROVISIONAL not in lacked and not isinstance(value, NotFetched | Snapshot)
            )
        earlier.memo.clear()

    def _was_asked(self, query: Query) -> bool:
        if not isinstance(query, Sweep):
            return query.key in self.answers
        narrowed = query.whole_cluster and any(each.namespace for _, each in self.swept)
        return bool(self.swept) and not narrowed


def for_each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Like `map`, but what the items need is fetched in one round, not in one for each."""
    results = []
    missing: dict[int, Sequence[Query]] = {}
    try:
        for item in items:
            try:
                results.append(work(item))
            except NotFetched as stop:
                missing[id(stop.queries)] = stop.queries
    except NotFetched as stop:  # from making the items
        missing[id(stop.queries)] = stop.queries
    if missing:
        raise NotFetched([query for queries in missing.values() for query in queries])
    return results


def paired(work: Callable[[T], R | None], items: Iterable[T]) -> list[tuple[T, R]]:
    """The items for which `for_each` finds something, each with what it found."""
    pairs = for_each(lambda item: (item, work(item)), items)
    return [(item, result) for item, result in pairs if result]


def where(test: Callable[[T], object], items: Iterable[T]) -> list[T]:
    """Like `filter`, but what the items need is fetched in one round."""
    return [item for item, _ in paired(test, items)]


def all_of(parts: Iterable[Iterable[T]]) -> list[T]:
    """Like `chain`, but what the generators need is fetched in one round."""
    return [item for part in for_each(lambda each: [*each], parts) for item in part]


def derived(
    compute: Callable[Concatenate[Snapshot, P], T],
) -> Callable[Concatenate[Snapshot, P], T]:
    """Compute a pure function of a snapshot once per set of arguments."""

    @wraps(compute)
    def remembered(snapshot: Snapshot, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args, *kwargs.items()) if kwargs else (compute, args)
        if key not in snapshot.memo:
            with noting_lacks() as lacked:
                try:
                    snapshot.memo[key] = compute(snapshot, *args, **kwargs), lacked
                except NotFetched as stop:
                    snapshot.memo[key] = NotFetched(stop.queries), lacked
        value, lacked = snapshot.memo[key]
        if lacked:  # which counts for each caller, not only for the first
            _note_lack(lacked)
        if isinstance(value, NotFetched):
            raise NotFetched(value.queries)
        return cast(T, value)

    return remembered
