"""CRDs from a subchart's crds/ folder that lag behind a release.

Helm stores no subcharts, so only the release's own custom objects can tell: by a field that the
live CRD lacks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kdoctor.checks.helm.lagging_crds import OUTDATED
from kdoctor.facts.installations.helm.crds_folder import applying_own_crds
from kdoctor.facts.installations.helm.releases import RELEASE_NAME, names_by_type, releases
from kdoctor.model.findings import Finding, Fix, Result, Untested
from kdoctor.model.grouping import by_first
from kdoctor.model.operations import Json
from kdoctor.model.queries import HelmRevision, Objects, RecordDigest
from kdoctor.model.refs import split_api_version
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import count, some
from kdoctor.resources.crd_schemas import CrdFields, FieldSchema
from kdoctor.resources.crds import CRDS, Crd

_PURPOSE = "whether CRDs from subcharts lag behind their releases"
_NEVER_PRUNED = ("apiVersion", "kind", "metadata", "status")
_MOST_RELEASES = 10  # each record is read once more, and many releases have a ServiceMonitor


@dataclass(frozen=True)
class _DroppedFields(RecordDigest):
    """By the name of the CRD, each as an object and the path of its field."""

    crds: dict[tuple[str, str], CrdFields] = field(compare=False)  # by group and kind
    part = "manifests"
    answer_type = dict[str, list[tuple[str, str]]]

    @property
    def key(self) -> str:
        return f"dropped-fields|{self.revision.key}"

    def of(self, objects: list[Json]) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        for each in objects:
            group, version = split_api_version(each["apiVersion"])
            crd = self.crds.get((group, each["kind"]))
            if crd and (root := crd.root_of(version)):
                own = {k: v for k, v in each.items() if k not in _NEVER_PRUNED}
                name = f"{each['kind']} {each['metadata']['name']}"
                found.setdefault(crd.name, []).extend((name, e) for e in _dropped(own, root, ""))
        return found


def run(snapshot: Snapshot) -> list[Result]:
    upgraded = (each for _, each in releases(snapshot) if each and each.revision > 1)
    users = [(each, used) for each in upgraded if (used := _used(snapshot, each))]
    users.sort(key=lambda each: (-len(each[1]), str(each[0])))
    found: list[Result] = [*all_of(_judged(snapshot, *each) for each in users[:_MOST_RELEASES])]
    if rest := users[_MOST_RELEASES:]:
        which = f"{_PURPOSE}, for {count(len(rest), 'more release')}."
        found.append(Untested(None, "untested", which, causes_nothing=True, minor=True))
    return found


def _used(snapshot: Snapshot, release: Release) -> list[Crd]:
    kinds = {(split_api_version(version)[0], kind) for version, kind in names_by_type(release)}
    return list(filter(None, map(_of_subcharts(snapshot).get, sorted(kinds))))


@derived
def _of_subcharts(snapshot: Snapshot) -> dict[tuple[str, str], Crd]:
    """Helm has made them, yet no release lists them."""
    listed = {obj.name for latest, _ in releases(snapshot) for obj in latest.objects}
    return {
        crd.group_kind: crd
        for crd in snapshot.objects(CRDS)
        if crd.name not in listed and RELEASE_NAME not in crd.metadata.annotations
        if any(each.manager.startswith("helm") for each in crd.metadata.managed_fields)
    }


def _judged(snapshot: Snapshot, release: Release, crds: list[Crd]) -> Iterator[Finding]:
    queries = [Objects(CRDS.resource, CrdFields, name=e.name, optional=_PURPOSE) for e in crds]
    snapshot.need(*queries)
    schemas = {
        crd.group_kind: fields
        for crd, query in zip(crds, queries, strict=True)
        for fields in snapshot.objects(query)
    }
    digest = _DroppedFields(HelmRevision(release.record), _PURPOSE, schemas)
    dropped = (snapshot.answer(digest).value or {}) if schemas else {}
    for crd in crds:
        by_path = by_first((path, name) for name, path in dropped.get(crd.name, ()))
        lines = [f"{some(names)} lost {path}" for path, names in by_path.items()]
        if lines:
            yield Finding(
                code=OUTDATED,
                severity="warning",
                object=crd.object,
                part=f"outdated:{release}",
                message=f"{crd.object} lacks {some(by_path)}, which the Helm release {release} "
                "sets. Helm never upgrades a CRD from a subchart's crds/ folder.",
                evidence=tuple(lines[:4]),
                details={"release": str(release)},
                fix=Fix.manual(
                    "Try the chart's CRDs with `kdoctor preflight helm upgrade`, apply them, and "
                    "upgrade again",
                    applying_own_crds(snapshot, release),
                ),
            )


def _dropped(value: Any, schema: FieldSchema, path: str) -> Iterator[str]:
    if isinstance(value, list) and schema.items and not schema.open:
        for each in value:
            yield from _dropped(each, schema.items, f"{path}[]")
    for name, each in value.items() if isinstance(value, dict) else ():
        at, others = f"{path}.{name}".lstrip("."), schema.additional_properties
        if name in schema.properties and name != "metadata":
            yield from _dropped(each, schema.properties[name], at)
        elif isinstance(others, FieldSchema):  # its keys may be the user's
            yield from _dropped(each, others, f"{path}.*")
        elif not (others or schema.open or name in _NEVER_PRUNED or each in (None, {}, [])):
            yield at
