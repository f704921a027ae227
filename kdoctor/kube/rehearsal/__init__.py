"""Replay a change on a throwaway etcd and kube-apiserver. The user's cluster is only read."""

from collections.abc import Mapping, Sequence

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.rehearsal.binaries import at_hand, binaries_for
from kdoctor.kube.rehearsal.items import items_of
from kdoctor.kube.rehearsal.replay import replay
from kdoctor.kube.rehearsal.server import minor_in
from kdoctor.kube.source import secrets_in
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, Fetch
from kdoctor.model.redaction import hiding
from kdoctor.model.rehearsal import Rehearsal, Rehearsed
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Progress, Source


class Rehearsing:
    """A source that can also answer a `Rehearsal`. With no client, there is no cluster."""

    def __init__(self, source: Source, client: Client | None, progress: Progress) -> None:
        self._source, self._client, self._progress = source, client, progress

    def open(self, options: Options) -> Snapshot:
        return self._source.open(options)

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        rehearsals = [each for each in queries if isinstance(each, Rehearsal)]
        answers = self._source.fetch(snapshot, [q for q in queries if not isinstance(q, Rehearsal)])
        with hiding(secrets_in(snapshot.options)):
            return {**answers, **{each.key: self._answer(snapshot, each) for each in rehearsals}}

    def _answer(self, snapshot: Snapshot, query: Rehearsal) -> Answer:
        try:
            return Answer(self._rehearse(snapshot, query))
        except ApiError as error:
            return Answer(reason=error.reason, message=error.message)
        finally:
            self._progress("", 1, 1)

    def _rehearse(self, snapshot: Snapshot, query: Rehearsal) -> Rehearsed:
        binaries = binaries_for(query.minor, self._progress)
        minor = minor_in(binaries)
        items, background = items_of(self._client, snapshot, query)
        results = replay(binaries, items, background, self._progress)
        troubled = [item for item, each in zip(items, results, strict=True) if each.is_troubled]
        other = query.own_minor if troubled and query.own_minor != minor else None
        own = at_hand(other, self._progress) if other else None
        again = replay(own, troubled, [*background, *items], self._progress) if own else None
        return Rehearsed(minor, results, again)
