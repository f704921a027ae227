"""Run a check for a team that may read nothing but its own namespaces."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from kdoctor.model.check import Confinement
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Unread, Untested
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, DryRun, Fetch, Objects, OpenApi
from kdoctor.model.refs import ObjectRef, Resource, join_api_version
from kdoctor.model.report import Report
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.model.words import some
from kdoctor.resources.crds import CRDS


class FallingBack:
    """A source that answers a forbidden list of a whole cluster with what is in `homes`.

    The answer keeps its reason, so that it proves no absence.
    """

    def __init__(self, source: Source, homes: Sequence[str]) -> None:
        self._source, self._homes = source, homes
        self._schemas: dict[str, Answer] = {}  # by API version

    def open(self, options: Options) -> Snapshot:
        return self._source.open(options)

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        if snapshot.answers.get(CRDS.key, Answer()).reason == "forbidden":
            snapshot = replace(snapshot, discovery=self._with_crds_recognised(snapshot, queries))
        answers = dict(self._source.fetch(snapshot, queries))
        narrower = {
            query.key: [replace(query, namespace=home) for home in self._homes]
            for query in queries
            if isinstance(query, Objects) and answers[query.key].reason == "forbidden"
            if (resource := snapshot.discovery.named(query.resource))
            if resource.namespaced and not query.namespace
        }
        wanted = [query for those in narrower.values() for query in those]
        fetched = self._source.fetch(snapshot, wanted) if wanted else {}
        for key, those in narrower.items():
            parts = [fetched[query.key] for query in those]
            seen = structs.replace(answers[key], value=[o for p in parts for o in p.value or ()])
            answers[key] = next((part for part in parts if part.reason), seen)
        asked = {query.key for query in wanted}
        return {key: each for key, each in fetched.items() if key not in asked} | answers

    def _with_crds_recognised(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Discovery:
        """Only a type that is known to come from a CRD gets a dry run. Anyone may read OpenAPI."""
        types = (_type_used(snapshot, query) for query in queries)
        unknown = {
            each: join_api_version(each.group, each.versions[0])
            for each in types
            if each and not each.honours_dry_run
        }
        self._read_schemas(snapshot, unknown.values())
        if any(self._schemas[version] == Answer() for version in unknown.values()):  # no v3
            self._read_schemas(snapshot, [""])
        published = (each.value for each in self._schemas.values() if each.value)
        of_crds = {kind for each in published for kind in each.of_crds}
        return snapshot.discovery.with_custom(
            structs.replace(each, custom=True)
            for each, version in unknown.items()
            if f"{version} {each.kind}" in of_crds
        )

    def _read_schemas(self, snapshot: Snapshot, api_versions: Iterable[str]) -> None:
        if new := [OpenApi(each) for each in {*api_versions} - self._schemas.keys()]:
            answers = self._source.fetch(snapshot, new)
            self._schemas |= {each.api_version: answers[each.key] for each in new}


def _type_used(snapshot: Snapshot, query: Fetch) -> Resource | None:
    """None for a list of mere metadata, which is the same wherever the type comes from."""
    if isinstance(query, DryRun):
        return snapshot.discovery.of(query.change.target)
    if isinstance(query, Objects) and query.shape is KubeObject:
        return None
    return snapshot.discovery.named(query.resource)


def without_needless_gaps(report: Report, snapshot: Snapshot, confinement: Confinement) -> Report:
    """What may not be read, and is not needed, is only untested."""
    reasons = {gap.reason for gap in report.unread}
    if "forbidden" not in reasons or "crashed" in reasons:
        return report
    beyond = [
        gap
        for gap in report.unread
        if gap.reason == "discovery"
        or (gap.reason == "forbidden" and snapshot.discovery.named(gap.resource))
    ]
    needless = confinement.needless(snapshot, beyond)
    return replace(
        report,
        unread=tuple(gap for gap in report.unread if gap not in needless),
        untested=(*report.untested, *_untested(snapshot, needless)),
    )


def _untested(snapshot: Snapshot, gaps: Sequence[Unread]) -> Iterator[Untested]:
    types = [snapshot.discovery.named(gap.resource) for gap in gaps]
    summary = (
        "the rest of the cluster, which you lack the right to read "
        f"({some(each.kind for each in types if each)}). To test that too, use the ClusterRole "
        "that `kdoctor rbac` prints."
    )
    for gap, resource in zip(gaps, types, strict=True):
        group, kind = gap.resource.partition(".")[2], resource.kind if resource else "*"
        yield Untested(ObjectRef(group, kind, None, "*"), gap.reason, gap.message, summary)
