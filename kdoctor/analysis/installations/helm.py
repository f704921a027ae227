"""Helm releases, found by the labels of their records so that few need decoding."""

from itertools import chain

from kdoctor.analysis.installations.installation import Installation
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Fetch, HelmRevision, Objects
from kdoctor.model.refs import ObjectRef, split_api_version
from kdoctor.model.release import Release, ReleaseObject
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some

# Helm puts these annotations on every object of a release.
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"


def record_queries(snapshot: Snapshot) -> dict[str, Objects[KubeObject]]:
    home, plurals = snapshot.options.namespace, {"Secret": "secrets", "ConfigMap": "configmaps"}
    return {k: Objects(each, KubeObject, home, labels="owner=helm") for k, each in plurals.items()}


@derived
def releases(snapshot: Snapshot) -> list[tuple[Release, Release | None]]:
    """For each release, its latest revision and the one that is deployed, if any."""
    snapshot.need(*chain.from_iterable(_revisions(snapshot)))
    found = []
    for queries in _revisions(snapshot):
        if latest := snapshot.release(queries[0]):
            good = snapshot.release(queries[-1])
            found.append((latest, good if good and good.status == "deployed" else None))
    return found


def find(snapshot: Snapshot, name: str) -> Installation | None:
    home = snapshot.options.change.home
    nearby = [latest for latest, _ in releases(snapshot) if home in (None, latest.namespace)]
    named = [release for release in nearby if release.name == name]
    if len(named) > 1:
        raise KdoctorError(
            f"Several Helm releases are named {name} ({some(named)}); choose with -n."
        )
    if named:
        return _installation(snapshot, named[0])
    read: list[Fetch] = [*record_queries(snapshot).values(), *chain(*_revisions(snapshot))]
    if {snapshot.answer(query).reason for query in read} - {None, "excluded"}:
        return None
    where = f" in the namespace {home}" if home else ""
    hint = did_you_mean(name, (release.name for release in nearby))
    raise KdoctorError(f"There is no Helm release {name}{where}{hint}.")


def _installation(snapshot: Snapshot, release: Release) -> Installation:
    keys = [(object_ref(snapshot, release, obj).key, obj.kept) for obj in release.objects]
    history = _history(snapshot).get((release.namespace, release.name), ())
    return Installation(
        ref=release_ref(release),
        title=f"the Helm release {release}",
        noun="release",
        objects=frozenset(key for key, kept in keys if not kept),
        kept=frozenset(key for key, kept in keys if kept),
        records=frozenset(record.key for _, _, record in history),
        removal=helm_command(snapshot, release, "uninstall", release.name),
        delete_hooks=release.delete_hooks,
    )


def has_revision(snapshot: Snapshot, release: Release, revision: int) -> bool:
    history = _history(snapshot).get((release.namespace, release.name), ())
    return any(number == revision for number, _, _ in history)


def names_by_type(release: Release) -> dict[tuple[str, str], list[str]]:
    """What Helm must be able to read to upgrade the release, by API version and kind."""
    templated = (obj for obj in release.objects if not obj.from_crds_folder)
    by_type = grouped(templated, lambda obj: (obj.api_version, obj.kind))
    return {key: [obj.name for obj in alike] for key, alike in by_type.items()}


def release_ref(release: Release) -> ObjectRef:
    return ObjectRef("helm.sh", "Release", release.namespace, release.name)


def helm_command(snapshot: Snapshot, release: Release, *words: str) -> str:
    in_config_maps = any(
        query.record.kind == "ConfigMap" and snapshot.release(query) is release
        for query, *_ in _revisions(snapshot)
    )
    driver = "HELM_DRIVER=configmap " if in_config_maps else ""
    return driver + snapshot.options.command("helm", *words, namespace=release.namespace)


def object_ref(snapshot: Snapshot, release: Release, obj: ReleaseObject) -> ObjectRef:
    group = split_api_version(obj.api_version)[0]
    resource = snapshot.discovery.of_kind(group, obj.kind)
    namespace = obj.namespace
    if resource:
        namespace = (namespace or release.namespace) if resource.namespaced else None
    return ObjectRef(group, obj.kind, namespace, obj.name)


@derived
def _history(snapshot: Snapshot) -> dict[tuple[str | None, str], list[tuple[int, str, ObjectRef]]]:
    """By a release's namespace and name, the number, status and record of each revision."""
    history: dict[tuple[str | None, str], list[tuple[int, str, ObjectRef]]] = {}
    snapshot.need(*record_queries(snapshot).values())
    for kind, query in record_queries(snapshot).items():
        for record in snapshot.objects(query):
            labels = record.metadata.labels
            if "name" in labels and labels.get("version", "").isdecimal():
                revision = int(labels["version"]), labels.get("status", ""), record.ref("", kind)
                history.setdefault((record.metadata.namespace, labels["name"]), []).append(revision)
    return history


@derived
def _revisions(snapshot: Snapshot) -> list[list[HelmRevision]]:
    """For each release, the latest record and then the deployed one, if that is another."""
    found = []
    for revisions in _history(snapshot).values():
        latest, *older = sorted(revisions, key=lambda each: -each[0])
        deployed = [each for each in older if each[1] == "deployed" and latest[1] != "deployed"]
        if latest[1] != "uninstalled":
            found.append([HelmRevision(record) for _, _, record in (latest, *deployed[:1])])
    return found
