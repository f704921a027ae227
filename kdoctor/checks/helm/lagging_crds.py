"""Live CRDs that are older than those in the crds/ folder of their release's chart."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import HelmRevision, Objects
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.crd_schemas import ChartCrds, CrdFields, fields_of
from kdoctor.resources.crds import CRDS, crds_by_name

CODES = {
    "release-crd-outdated": Code(
        "The release's chart has a version or a field of this CRD that the live CRD lacks. Helm "
        "never upgrades what is in crds/, and the server drops fields that it does not know.",
        "Apply the chart's CRDs: `helm show crds CHART | kubectl apply --server-side -f -`.",
    ),
}
_PURPOSE = "whether CRDs lag behind their charts"
_INSTALLING = timedelta(seconds=5)  # Helm creates the CRDs, and waits for them, before the release


def run(snapshot: Snapshot, release: Release) -> Iterator[Finding]:
    shipped = {each.name for each in release.objects if each.from_crds_folder}
    crds = [
        crds_by_name(snapshot)[name] for name in sorted(shipped & crds_by_name(snapshot).keys())
    ]
    since = (release.changed or snapshot.now) - _INSTALLING
    older = [
        c for c in crds if release.revision > 1 or (c.metadata.creation_timestamp or since) < since
    ]
    if not older:
        return
    of_chart = ChartCrds(HelmRevision(release.record), _PURPOSE)
    queries = [Objects(CRDS.resource, CrdFields, name=crd.name, optional=_PURPOSE) for crd in older]
    snapshot.need(of_chart, *queries)
    wanted = {each.name: each for each in snapshot.answer(of_chart).value or ()}
    for crd, query in zip(older, queries, strict=True):
        live = next(iter(snapshot.objects(query)), None)
        if live and crd.name in wanted and (lacking := _lacking(wanted[crd.name], live)):
            apply = snapshot.options.command(
                "kubectl", "apply", "--server-side", "--force-conflicts", "-f", "-"
            )
            yield Finding(
                code="release-crd-outdated",
                severity="warning",
                object=crd.object,
                part=f"outdated:{release}",
                message=f"{crd.object} lags behind the chart {release.chart} "
                f"of the Helm release {release}.",
                evidence=(f"it lacks {some(lacking)}",),
                details={"release": str(release)},
                fix=Fix.manual("Apply the chart's CRDs", f"helm show crds CHART | {apply}"),
            )


def _lacking(wanted: CrdFields, live: CrdFields) -> list[str]:
    """Nothing if the live one has as much that the chart lacks, since it may be the newer."""
    if wanted.spec == live.spec:
        return []
    new, old = (set(fields_of(each)) for each in (wanted, live))
    if len(old - new) >= len(new - old):
        return []
    tops = [(v, p) for v, p in sorted(new - old) if not p or (v, p.rpartition(".")[0]) in old]
    return [f"{path} in {version}" if path else f"the version {version}" for version, path in tops]
