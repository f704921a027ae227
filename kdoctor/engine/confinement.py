"""Judge namespaced manifests for a team that may read nothing but its own namespaces."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from kdoctor.checks.manifests.input.pairing import default_home, olds
from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.manifests.input.replaced import owners, parts, replaced, replacing
from kdoctor.checks.manifests.pruning.dropped import dropped
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Unread, Untested
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, DryRun, Fetch, Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.resources.crds import CRDS
from kdoctor.resources.data_kinds import types_holding

# The server lists a CRD's verbs in this odd order, and every other type's by the alphabet.
_VERBS_OF_A_CRD = (
    "delete",
    "deletecollection",
    "get",
    "list",
    "patch",
    "create",
    "update",
    "watch",
)


def namespaces_of_change(snapshot: Snapshot) -> list[str]:
    """Where the manifests go; nothing if one of them is cluster-scoped."""
    homes = [
        (each.namespace or default_home(snapshot)) if resource.namespaced else None
        for each in snapshot.options.change.manifests
        if (resource := snapshot.discovery.of_kind(each.group, each.kind))
    ]
    return sorted(set(filter(None, homes))) if all(homes) else []


class FallingBack:
    """A source that answers a forbidden list of a whole cluster with what is in `homes`.

    The answer keeps its reason, so that it proves no absence.
    """

    def __init__(self, source: Source, homes: Sequence[str]) -> None:
        self._source, self._homes = source, homes

    def open(self, options: Options) -> Snapshot:
        return self._source.open(options)

    def fetch(self, snapshot: Snapshot, queries: Sequence[Fetch]) -> Mapping[str, Answer]:
        if snapshot.answers.get(CRDS.key, Answer()).reason == "forbidden":
            snapshot = replace(snapshot, discovery=_with_crds_recognised(snapshot.discovery))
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


def _with_crds_recognised(discovery: Discovery) -> Discovery:
    """Only a type that is known to come from a CRD gets a dry run."""
    crds = (each for each in discovery.resources if each.verbs == _VERBS_OF_A_CRD)
    return discovery.with_custom(structs.replace(each, custom=True) for each in crds)


def without_needless_gaps(report: Report, snapshot: Snapshot, homes: Collection[str]) -> Report:
    """What may not be read, and is not needed to judge the manifests, is only untested."""
    reasons = {gap.reason for gap in report.unread}
    if "forbidden" not in reasons or "crashed" in reasons:
        return report
    if not all(each.bundle or each.installation for each in olds(snapshot)):
        return report  # it may be among what is unread
    needed = _needed_yet_unread(snapshot, homes)
    needless = [
        gap
        for gap in report.unread
        if gap.reason in ("forbidden", "discovery") and gap.resource not in needed
        if gap.reason == "discovery" or snapshot.discovery.named(gap.resource)
    ]
    return replace(
        report,
        unread=tuple(gap for gap in report.unread if gap not in needless),
        untested=(*report.untested, *(_untested(snapshot, gap) for gap in needless)),
    )


def _needed_yet_unread(snapshot: Snapshot, homes: Collection[str]) -> set[str]:
    unread_at_home = {
        query.resource
        for query in snapshot.queries
        if not isinstance(query, DryRun)
        if (answer := snapshot.answers[query.key]).reason and answer.value is None
    }
    needed = set()
    for group, kind, namespace, _ in _objects_at_stake(snapshot):
        resource = snapshot.discovery.of_kind(group, kind)
        if resource is None:
            needed.add(f"*.{group}")
        elif namespace not in homes or resource.name in unread_at_home:
            needed.add(resource.name)
    # The garbage collector may take more, and an installation that is unread may have more.
    is_suspected = any(each.basis == "suspected" for each in replacing(snapshot))
    is_dropping = any(dropped(snapshot, each).deleted for each in replacing(snapshot))
    if is_dropping or (is_suspected and "secrets" not in needed):
        storage = types_holding("storage") & unread_at_home
        needed |= {each for each in storage if _is_namespaced(snapshot, each)}
    return needed


def _is_namespaced(snapshot: Snapshot, name: str) -> bool:
    resource = snapshot.discovery.named(name)
    return resource is not None and resource.namespaced


def _objects_at_stake(snapshot: Snapshot) -> Iterator[Key]:
    """The manifests, what they replace, and the Helm records that would tell what that is."""
    yield from (item.ref.key for item in given(snapshot))
    yield from (key for each in replaced(snapshot) for key in each.members)
    if "none" not in snapshot.options.change.replaces:
        unknown = (each for each in parts(snapshot) if not each.installation)
        releases = (
            each for part in unknown for each in owners(snapshot, part) if not each.resource
        )
        yield from (("", "Secret", each.namespace, each.name) for each in releases)


def _untested(snapshot: Snapshot, gap: Unread) -> Untested:
    resource = snapshot.discovery.named(gap.resource)
    every_one = ObjectRef(
        gap.resource.partition(".")[2], resource.kind if resource else "*", None, "*"
    )
    return Untested(every_one, gap.reason, gap.message)
