"""What would fail, or be left behind, if the `-f` manifests were applied."""

from collections.abc import Iterator
from itertools import chain

from kdoctor.analysis.changes.incoming import incoming, live_query
from kdoctor.checks import apiservices, crds, namespaces, webhooks
from kdoctor.checks.manifests import dated, dry_runs, leftovers, obstacles, ownership
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import BUILT_IN_GROUPS
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.apiservices import API_SERVICES
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.webhooks import ADMISSION_INPUTS


def run(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.options.change.manifests:
        return
    snapshot.need(CRDS, NAMESPACES, API_SERVICES, *ADMISSION_INPUTS)
    snapshot.need(*filter(None, (live_query(snapshot, item) for item in incoming(snapshot))))
    drafts = {each.location: each for each in snapshot.options.change.manifests if each.draft}
    for finding in chain(
        obstacles.run(snapshot),
        dry_runs.run(snapshot),
        ownership.run(snapshot),
        leftovers.run(snapshot),
        dated.run(snapshot),
    ):
        draft = drafts.get(finding.location) if finding.location else None
        if not draft or _survives_rendering(finding, draft):
            yield finding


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
    run=run,
    upstream=tuple(each.CHECK.name for each in (crds, namespaces, webhooks, apiservices)),
    examined=examined,
)
