"""What would fail, or be left behind, if the `-f` manifests were applied."""

from collections.abc import Iterator

from kdoctor.checks.manifests import dated, dry_runs, leftovers, obstacles, ownership
from kdoctor.evidence.admission import ADMISSION_INPUTS
from kdoctor.evidence.apiservices import API_SERVICES
from kdoctor.evidence.crds import CRDS
from kdoctor.evidence.incoming import incoming, live_query
from kdoctor.evidence.namespaces import NAMESPACES
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding
from kdoctor.model.queries import Fetch, Query
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count

_INPUTS = (CRDS, NAMESPACES, API_SERVICES, *ADMISSION_INPUTS)


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    if not snapshot.options.manifests:
        return
    needed: list[Fetch] = list(_INPUTS)
    if snapshot.asked(*needed):
        needed += filter(None, (live_query(snapshot, item) for item in incoming(snapshot)))
        needed += obstacles.inputs(snapshot)
    yield from needed
    if snapshot.asked(*needed):
        yield from dry_runs.follow_up(snapshot, obstacles.unobstructed(snapshot))


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.options.manifests:
        yield from obstacles.run(snapshot)
        yield from dry_runs.run(snapshot, obstacles.unobstructed(snapshot))
        yield from ownership.run(snapshot)
        yield from leftovers.run(snapshot)
        yield from dated.run(snapshot)


def examined(snapshot: Snapshot) -> str:
    manifests = snapshot.options.manifests
    return count(len(manifests), "manifest") if manifests else ""


CHECK = Check(
    name="manifests",
    summary="What would fail or be left behind if the manifests given with -f were applied.",
    codes=obstacles.CODES | dry_runs.CODES | ownership.CODES | leftovers.CODES | dated.CODES,
    follow_up=follow_up,
    run=run,
    upstream=("crds", "namespaces", "webhooks", "apiservices"),
    examined=examined,
)
