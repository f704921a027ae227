"""Where snapshots come from: a cluster, or a file."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, Fetch
from kdoctor.model.snapshot import Snapshot

Progress = Callable[[str, int, int], None]  # what, done, total


class Source(Protocol):
    def open(self, options: Options) -> Snapshot:
        """A snapshot with the cluster's identity, clock and types, and no answers yet."""

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        """An answer for every query, and maybe for more, by key. A failure is an answer too."""
