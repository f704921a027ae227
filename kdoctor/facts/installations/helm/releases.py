"""Helm releases, found by the labels of their records so that few need decoding."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from kdoctor.facts.installations.flux.helm_release import HelmRelease
from kdoctor.facts.installations.helm.applying import HELM
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.lookup import NoSuchInstallation, Wanted, the_one
from kdoctor.model.grouping import by_first
from kdoctor.model.queries import Fetch, HelmRevision, Objects
from kdoctor.model.refs import ObjectRef, split_api_version
from kdoctor.model.release import Release, ReleaseObject
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some

# Helm puts these annotations on every object of a release.
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
RELEASE_KIND = "helm.sh", "Release"  # made up, so that a finding can be about a release


class _Revision(NamedTuple):
    """As the labels of its record tell it."""

    number: int
    status: str
    record: ObjectRef


def record_queries(snapshot: Snapshot) -> list[tuple[str, Objects[KubeObject]]]:
    """With their kind. A HelmRelease may keep the records outside the release's namespace."""
    home = snapshot.options.namespace
    elsewhere = (
        {
            each.storage_namespace
            for each in _deployers(snapshot)
            if each.spec.target_namespace == home or snapshot.options.inquiry.subject
        }
        if home
        else set()
    )
    others = sorted(elsewhere - {home}, key=str)
    purpose = "releases that Flux stores elsewhere"
    return [*records_in(home), *(q for each in others for q in records_in(each, purpose))]


def records_in(home: str | None, optional: str = "") -> list[tuple[str, Objects[KubeObject]]]:
    return [
        (
            kind,
            Objects(f"{kind.lower()}s", KubeObject, home, labels="owner=helm", optional=optional),
        )
        for kind in ("Secret", "ConfigMap")
    ]


def release_inputs(snapshot: Snapshot) -> list[Objects[KubeObject]]:
    return [replace(query, with_releases=True) for _, query in record_queries(snapshot)]


@derived
def releases(snapshot: Snapshot) -> list[tuple[Release, Release | None]]:
    """For each release, its latest revision and the one that is deployed, if any."""
    snapshot.need(*release_inputs(snapshot))
    snapshot.need(*chain.from_iterable(_revisions(snapshot)))
    found = []
    for queries in _revisions(snapshot):
        latest, good = (stored_in(snapshot, each.record) for each in (queries[0], queries[-1]))
        # `why` follows what it is asked about into other namespaces.
        home = None if snapshot.options.inquiry.subject else snapshot.options.namespace
        if latest and home in (None, latest.namespace, latest.record.namespace):
            found.append((latest, good if good and good.status == "deployed" else None))
    return found


def in_force(snapshot: Snapshot) -> list[Release]:
    """For each release, the revision that Helm would upgrade from."""
    return [deployed or latest for latest, deployed in releases(snapshot)]


def are_all_read(snapshot: Snapshot) -> bool:
    return not _reasons_unread(snapshot)


@derived
def _deployed(snapshot: Snapshot) -> dict[ObjectRef, Release | None]:
    return {latest.record: deployed for latest, deployed in releases(snapshot)}


def find(snapshot: Snapshot, wanted: Wanted) -> Release | None:
    """None if it may be among what is unread."""
    latest = [each for each, _ in releases(snapshot)]
    places = [(release_ref(each), {each.namespace, each.record.namespace}) for each in latest]
    try:
        return latest[the_one("Helm release", wanted, places)]
    except NoSuchInstallation:
        # For `preflight`, Helm itself has said whether it exists.
        if _reasons_unread(snapshot) - {"excluded"} or snapshot.options.change.preflight:
            return None
        raise


@derived
def is_gone(snapshot: Snapshot, namespace: str, name: str) -> bool:
    """False unless that is certain."""
    if snapshot.options.namespace not in (None, namespace):
        queries = [query for _, query in records_in(namespace, "releases in other namespaces")]
        records = (each.metadata.labels for query in queries for each in snapshot.objects(query))
        return snapshot.has(*queries) and not any(each.get("name") == name for each in records)
    if namespace in (homes := _homes_by_name(snapshot).get(name, ())):
        return False
    if any(not snapshot.has(query) for _, query in record_queries(snapshot)):
        return False
    elsewhere = homes and (
        _reasons_unread(snapshot)
        or any((each.namespace, each.name) == (namespace, name) for each, _ in releases(snapshot))
    )
    return not elsewhere


@derived
def _homes_by_name(snapshot: Snapshot) -> dict[str, list[str | None]]:
    """The namespaces that hold the records of an installed release of each name."""
    history = _history(snapshot).items()
    return by_first((name, home) for (home, name), own in history if own[0].status != "uninstalled")


def installation(snapshot: Snapshot, release: Release, runs_hooks: bool = True) -> Installation:
    if not runs_hooks:
        release = structs.replace(release, delete_hooks=(), removed_hooks=())
    keys = [(object_ref(snapshot, release, obj).key, obj.kept) for obj in release.objects]
    caveat = f"its delete hooks ({some(release.delete_hooks)}) may do some of this cleanup"
    base = _deployed(snapshot).get(release.record) or release
    return Installation(
        ref=release_ref(release),
        title=f"the Helm release {release}",
        noun="release",
        objects=frozenset(key for key, kept in keys if not kept),
        kept=frozenset(key for key, kept in keys if kept),
        members=frozenset(object_ref(snapshot, base, obj).key for obj in base.templated),
        hooks=frozenset(object_ref(snapshot, release, obj).key for obj in release.removed_hooks),
        delete_hooks=release.delete_hooks,
        applier=HELM.upgrading(release.server_side),
        record=base.record,
        records=frozenset(each.record.key for each in _history_of(snapshot, release)),
        removal=helm_command(snapshot, release, "uninstall", release.name),
        to_keep="annotate it with helm.sh/resource-policy=keep in the chart, and upgrade first",
        caveats=(caveat,) if release.delete_hooks else (),
    )


def deployer_of(snapshot: Snapshot, release: Release) -> HelmRelease | None:
    return next((each for each in _deployers(snapshot) if each.deploys(snapshot, release)), None)


def deployed_by(snapshot: Snapshot, parent: HelmRelease) -> Release | None:
    return next((each for each, _ in releases(snapshot) if parent.deploys(snapshot, each)), None)


def _deployers(snapshot: Snapshot) -> Sequence[HelmRelease]:
    is_served = snapshot.discovery.named(HelmRelease.resource)
    return snapshot.objects(HelmRelease.query()) if is_served else ()


def has_revision(snapshot: Snapshot, release: Release, revision: int) -> bool:
    return any(each.number == revision for each in _history_of(snapshot, release))


def names_by_type(release: Release) -> dict[tuple[str, str], list[str]]:
    """What Helm must be able to read to upgrade the release, by API version and kind."""
    return by_first(((obj.api_version, obj.kind), obj.name) for obj in release.templated)


def unserved_types(snapshot: Snapshot, release: Release) -> dict[tuple[str, str], list[str]]:
    """Those of `names_by_type` that the server is known to lack."""
    discovery = snapshot.discovery
    return {
        (api_version, kind): names
        for (api_version, kind), names in names_by_type(release).items()
        if not discovery.serves(api_version, kind)
        if not discovery.group_failure(split_api_version(api_version)[0])
    }


def release_ref(release: Release) -> ObjectRef:
    return ObjectRef(*RELEASE_KIND, release.namespace, release.name)


def helm_command(snapshot: Snapshot, release: Release, *words: str) -> str:
    record = release.record
    driver = "HELM_DRIVER=configmap " if record.kind == "ConfigMap" else ""
    return driver + snapshot.options.command("helm", *words, namespace=record.namespace)


def object_ref(snapshot: Snapshot, release: Release, obj: ReleaseObject) -> ObjectRef:
    group = split_api_version(obj.api_version)[0]
    resource = snapshot.discovery.of_kind(group, obj.kind)
    namespace = obj.namespace
    if resource:
        namespace = (namespace or release.namespace) if resource.namespaced else None
    return ObjectRef(group, obj.kind, namespace, obj.name)


def stored_in(snapshot: Snapshot, record: ObjectRef) -> Release | None:
    release = snapshot.release(HelmRevision(record))
    return structs.replace(release, record=record) if release else None


def _history_of(snapshot: Snapshot, release: Release) -> list[_Revision]:
    return _history(snapshot).get((release.record.namespace, release.name), [])


def _reasons_unread(snapshot: Snapshot) -> set[str]:
    lists: list[Fetch] = [query for _, query in record_queries(snapshot)]
    snapshot.need(*chain(*_revisions(snapshot)))
    reasons = (snapshot.answer(query).reason for query in (*lists, *chain(*_revisions(snapshot))))
    return set(filter(None, reasons))


@derived
def _history(snapshot: Snapshot) -> dict[tuple[str | None, str], list[_Revision]]:
    """By a release's namespace and name, the latest first."""
    history: dict[tuple[str | None, str], list[_Revision]] = {}
    snapshot.need(*(query for _, query in record_queries(snapshot)))
    for kind, query in record_queries(snapshot):
        for record in snapshot.objects(query):
            labels, ref = record.metadata.labels, record.ref("", kind)
            if "name" in labels and labels.get("version", "").isdecimal():
                revision = _Revision(int(labels["version"]), labels.get("status", ""), ref)
                history.setdefault((ref.namespace, labels["name"]), []).append(revision)
    return {key: sorted(own, key=lambda each: -each.number) for key, own in history.items()}


@derived
def _revisions(snapshot: Snapshot) -> list[list[HelmRevision]]:
    """For each release, the latest record and then the deployed one, if that is another."""
    found = []
    for latest, *older in _history(snapshot).values():
        deployed = [
            each for each in older if each.status == "deployed" and latest.status != "deployed"
        ]
        if latest.status != "uninstalled":
            found.append([HelmRevision(each.record) for each in (latest, *deployed[:1])])
    return found
