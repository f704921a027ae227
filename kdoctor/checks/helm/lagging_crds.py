"""Live CRDs that are older than those in the crds/ folder of their release's chart."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import product

from kdoctor.facts.installations.helm.crds_folder import applying_own_crds, migration_first
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import HelmRevision, Objects
from kdoctor.model.refs import is_older
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.crd_schemas import ChartCrds, CrdFields, fields_of
from kdoctor.resources.crds import CRDS, Crd, crds_by_name

OUTDATED = "release-crd-outdated"
CODES = {
    OUTDATED: Code(
        "The release's chart has a version or a field of this CRD that the live CRD lacks. Helm "
        "never upgrades what is in crds/, and the server drops fields that it does not know. It "
        "is an error if the live CRD has only versions that are older than all of the chart's.",
        "Apply the chart's CRDs, which `helm show crds CHART` prints.",
    ),
}
_PURPOSE = "whether CRDs lag behind their charts"
_INSTALLING = timedelta(seconds=5)  # Helm creates the CRDs, and waits for them, before the release
_ByName = dict[str, CrdFields]
_Field = tuple[str, str]  # a version and a path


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
    live = {e.name: e for query in queries for e in snapshot.objects(query) if e.name in wanted}
    for crd in older:
        if crd.name in live and (lacking := _lacking(wanted[crd.name], live[crd.name])):
            pairs = product(_versions(live[crd.name]), _versions(wanted[crd.name]))
            is_useless = all(is_older(*each) for each in pairs)
            yield Finding(
                code=OUTDATED,
                severity="error" if is_useless else "warning",
                object=crd.object,
                part=f"outdated:{release}",
                message=f"{crd.object} lags behind the chart {release.chart} "
                f"of the Helm release {release}.",
                evidence=(f"it lacks {some(lacking)}",),
                details={"release": str(release)},
                fix=_cure(snapshot, release, crd, wanted, live),
            )


def _versions(crd: CrdFields) -> list[str]:
    return [each.name for each in crd.spec.versions]


def _cure(snapshot: Snapshot, release: Release, crd: Crd, wanted: _ByName, live: _ByName) -> Fix:
    """One command applies them all, so it is given only if that is safe for them all."""
    own = (each for name, each in crds_by_name(snapshot).items() if name in wanted)
    firsts = ((e.name, migration_first(snapshot, e, _versions(wanted[e.name]))) for e in own)
    held = {name: first for name, first in firsts if first}
    if crd.name in held:
        return held[crd.name]
    if held:
        return Fix.manual(f"Apply the chart's CRDs once {some(held)} can be applied too")
    if ahead := [name for name, each in live.items() if _is_ahead(wanted[name], each)]:
        why = f"since the chart lacks fields that {some(ahead)} has now"
        return Fix.manual(f"Apply only this one of the chart's CRDs, {why}")
    command = applying_own_crds(snapshot, release, is_separated=len(wanted) == 1)
    return Fix.manual("Apply the chart's CRDs", command)


def _lacking(wanted: CrdFields, live: CrdFields) -> list[str]:
    """Nothing if the live one has as much that the chart lacks, since it may be the newer."""
    if wanted.spec == live.spec:
        return []
    if newer := [e for e in _versions(wanted) if all(is_older(v, e) for v in _versions(live))]:
        return [f"the version {each}" for each in newer]
    new, old = _fields(wanted, live)
    if len(old - new) >= len(new - old):
        return []
    tops = [(v, p) for v, p in sorted(new - old) if not p or (v, p.rpartition(".")[0]) in old]
    return [f"{path} in {version}" if path else f"the version {version}" for version, path in tops]


def _is_ahead(wanted: CrdFields, live: CrdFields) -> bool:
    new, old = _fields(wanted, live)
    return bool(old - new) and not _lacking(wanted, live)


def _fields(wanted: CrdFields, live: CrdFields) -> tuple[set[_Field], set[_Field]]:
    """Of each. The versions that the chart has retired do not count."""
    retired = {e for e in _versions(live) if all(is_older(e, v) for v in _versions(wanted))}
    return set(fields_of(wanted)), {each for each in fields_of(live) if each[0] not in retired}
