"""What would fail, or be left behind, if the `-f` manifests were applied."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks import apiservices, namespaces, webhooks
from kdoctor.checks import crds as live_crds
from kdoctor.checks.manifests import rehearsal
from kdoctor.checks.manifests.apply import (
    appliers,
    dated,
    dry_runs,
    obstacles,
    old_claims,
    ownership,
)
from kdoctor.checks.manifests.chart import crds_folder, hooks, requirements
from kdoctor.checks.manifests.crds import narrowing, versions
from kdoctor.checks.manifests.deployers import repository, unrendered
from kdoctor.checks.manifests.input.incoming import applier_of_part
from kdoctor.checks.manifests.input.placing import given, live_query
from kdoctor.checks.manifests.input.replaced import Part, parts
from kdoctor.checks.manifests.own_namespaces import CONFINEMENT
from kdoctor.checks.manifests.pruning import deletions, registrations, side_effects, unwatched
from kdoctor.checks.manifests.validation.without_dry_run import read_evidence
from kdoctor.model.check import Check
from kdoctor.model.findings import Blocker, Finding, Result
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import BUILT_IN_GROUPS
from kdoctor.model.snapshot import Snapshot, all_of, for_each
from kdoctor.model.words import count
from kdoctor.resources.apiservices import API_SERVICES
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.webhooks import ADMISSION_INPUTS

_PARTS = (
    obstacles,
    dry_runs,
    appliers,
    crds_folder,
    hooks,
    requirements,
    old_claims,
    ownership,
    rehearsal,
    deletions,
    side_effects,
    unrendered,
    repository,
    narrowing,
    versions,
    registrations,
    unwatched,
    dated,
)
# Of these, many manifests can share one cause.
_SHARING = (
    "manifest-kind-not-served",
    "manifest-namespace-missing",
    "manifest-rejected",
    "manifest-service-missing",
)


def run(snapshot: Snapshot) -> Iterator[Result]:
    # A chart that renders nothing deletes all of its release.
    change = snapshot.options.change
    if not (change.manifests or change.command or change.deployments):
        return
    snapshot.need(CRDS, NAMESPACES, API_SERVICES, *ADMISSION_INPUTS)
    snapshot.need(*filter(None, (live_query(snapshot, item) for item in given(snapshot))))
    drafts = {each.location: each for each in snapshot.options.change.manifests if each.draft}
    first: dict[tuple[str, str, str], Finding] = {}
    results = all_of(for_each(lambda part: list(part.run(snapshot)), _PARTS))
    for result in (*results, *side_effects.after_a_failure(snapshot, results)):
        if not isinstance(result, Finding):
            yield result
            continue
        found = crds_folder.with_its_cause(snapshot, result)
        draft = drafts.get(found.location) if found.location else None
        if draft and not _survives_rendering(found, draft):
            continue
        cause = (
            found.details.get("cause") if found.code in _SHARING and not found.blocked_by else None
        )
        root = first.setdefault((found.code, found.severity, cause), found) if cause else found
        blocker = Blocker(root.object, root.part or root.code)
        yield found if root is found else replace(found, blocked_by=(blocker,), symptom=True)


def _survives_rendering(finding: Finding, draft: Manifest) -> bool:
    """Rendering can change any field and add any CRD, but cannot bring a built-in API back."""
    return finding.code == "manifest-kind-not-served" and draft.group in BUILT_IN_GROUPS


def examined(snapshot: Snapshot) -> str:
    return "; ".join(_described(snapshot, each) for each in parts(snapshot))


def _described(snapshot: Snapshot, part: Part) -> str:
    applier, bundle = applier_of_part(snapshot, part), part.bundle
    replacing = f" in place of {part.installation.title}" if part.installation else ""
    is_one_of_several = len(parts(snapshot)) > 1 and (bundle.is_chart or bundle.deployer)
    whose = f" of {bundle}" if is_one_of_several and not replacing else ""
    by = f" for {applier.title}" if applier.tool else ""
    return f"{count(len(part.items), 'manifest')}{whose}{by}{replacing}"


CHECK = Check(
    name="manifests",
    summary="What would fail, be lost or be left behind if the -f manifests were applied.",
    codes={name: code for part in _PARTS for name, code in part.CODES.items()},
    run=run,
    instead_of_fix="To judge manifests, put `kdoctor preflight` before the command that "
    "applies them.",
    upstream=tuple(each.CHECK.name for each in (live_crds, namespaces, webhooks, apiservices)),
    examined=examined,
    works_offline=True,
    # `check upgrade --target-version` asks only what the target makes of the manifests.
    implied_by=lambda change, named: (
        bool(change.files) and (change.rehearse or not (change.target_minor and "upgrade" in named))
    ),
    reads_ahead=read_evidence,
    confinement=CONFINEMENT,
)
