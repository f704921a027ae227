"""What stands in for the cluster under --offline."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from kdoctor.model.discovery import Discovery
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, Fetch
from kdoctor.model.snapshot import Cluster, Snapshot


class NoCluster:
    """A source that can read nothing, so that no absence means anything."""

    def open(self, options: Options) -> Snapshot:
        return Snapshot(Cluster("", "", ""), datetime.now(timezone.utc), Discovery(), options)

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        return {query.key: Answer(reason="offline", message="--offline") for query in queries}
