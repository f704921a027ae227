"""Everything that the checks know about a cluster at one moment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from msgspec import Struct

from kdoctor.model.discovery import Discovery
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, DryRun, Fetch, HelmRevision, Objects, Probe, S, Trial
from kdoctor.model.refs import Resource
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry, KubeObject

P = ParamSpec("P")
T = TypeVar("T")


class Cluster(Struct, frozen=True):
    context: str
    server: str
    version: str


@dataclass(frozen=True)
class Snapshot:
    """The answers to the checks' queries. `now` is the server's clock."""

    cluster: Cluster
    now: datetime
    discovery: Discovery
    options: Options
    default_namespace: str = "default"
    answers: Mapping[str, Answer] = field(default_factory=dict)
    queries: Sequence[Fetch] = ()
    swept: Sequence[tuple[Resource, Objects[KubeObject]]] = ()
    entries: Sequence[Entry] = ()  # every swept object

    def answer(self, query: Fetch) -> Answer:
        if query.key not in self.answers:
            raise LookupError(f"{query.key} was read without being declared as an input")
        return self.answers[query.key]

    def asked(self, *queries: Fetch) -> bool:
        """Whether all have an answer, be it a failure."""
        return all(query.key in self.answers for query in queries)

    def has(self, *queries: Fetch) -> bool:
        """Whether all were answered in full. Only then does an absence mean anything."""
        return self.asked(*queries) and not any(self.answer(query).reason for query in queries)

    def objects(self, query: Objects[S]) -> Sequence[S]:
        """What was read; nothing if the type is unread, which `has` tells."""
        return self.answer(query).value or ()

    def release(self, query: HelmRevision) -> Release | None:
        return cast(Release | None, self.answer(query).value)

    def trial(self, query: DryRun | Probe) -> Trial:
        answer = self.answer(query)
        return answer.value or Trial("untested", answer.message)

    def age(self, moment: datetime) -> timedelta:
        return max(self.now - moment, timedelta())

    @cached_property
    def memo(self) -> dict[Any, Any]:
        return {}


def derived(
    compute: Callable[Concatenate[Snapshot, P], T],
) -> Callable[Concatenate[Snapshot, P], T]:
    """Compute a pure function of a snapshot once per set of positional arguments."""

    @wraps(compute)
    def remembered(snapshot: Snapshot, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args)
        if key not in snapshot.memo:
            snapshot.memo[key] = compute(snapshot, *args, **kwargs)
        return cast(T, snapshot.memo[key])

    return remembered
