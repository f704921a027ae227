"""What would fail, or be left behind, if the `-f` manifests were applied."""

from collections.abc import Iterator
from itertools import chain

from kdoctor.analysis.changes.incoming import Incoming, incoming, live_query
from kdoctor.checks.manifests import dated, dry_runs, leftovers, obstacles, ownership
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding
from kdoctor.model.manifest import Manifest
from kdoctor.model.queries import Fetch, Query
from kdoctor.model.refs import BUILT_IN_GROUPS
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.apiservices import API_SERVICES
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.webhooks import ADMISSION_INPUTS

_INPUTS = (CRDS, NAMESPACES, API_SERVICES, *ADMISSION_INPUTS)


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    if not snapshot.options.change.manifests:
        return
    needed: list[Fetch] = list(_INPUTS)
    if snapshot.asked(*needed):
        needed += filter(None, (live_query(snapshot, item) for item in incoming(snapshot)))
        needed += obstacles.inputs(snapshot)
    yield from needed
    if snapshot.asked(*needed):
        yield from dry_runs.follow_up(snapshot, _worth_a_dry_run(snapshot))


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.options.change.manifests:
        return
    drafts = {each.location: each for each in snapshot.options.change.manifests if each.draft}
    for finding in chain(
        obstacles.run(snapshot),
        dry_runs.run(snapshot, _worth_a_dry_run(snapshot)),
        ownership.run(snapshot),
        leftovers.run(snapshot),
        dated.run(snapshot),
    ):
        draft = drafts.get(finding.location) if finding.location else None
        if not draft or _survives_rendering(finding, draft):
            yield finding


def _worth_a_dry_run(snapshot: Snapshot) -> list[Incoming]:
    return [item for item in obstacles.unobstructed(snapshot) if not item.manifest.draft]


def _survives_rendering(finding: Finding, draft: Manifest) -> bool:
    """Rendering can change any field and add any CRD, but cannot bring a built-in API back."""
    return finding.code == "manifest-kind-not-served" and draft.group in BUILT_IN_GROUPS


def examined(snapshot: Snapshot) -> str:
    manifests = snapshot.options.change.manifests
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
