"""What runs, and what it needs. If that cannot be read, everything counts as running and needed."""

from collections.abc import Iterable

from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.owners import is_managed
from kdoctor.facts.workloads.users import WORKLOADS, needs_in
from kdoctor.model.grouping import grouped
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.resources.namespaces import is_missing
from kdoctor.resources.pod_inputs import Needs
from kdoctor.resources.pod_sets import pod_set_queries

PURPOSE = "what is left of removed installations"


def release_of(meta: Metadata) -> tuple[str, str] | None:
    """Its label says nothing: `helm template` writes that too."""
    home = meta.annotations.get(helm.RELEASE_NAMESPACE)
    name = meta.annotations.get(helm.RELEASE_NAME)
    return (home, name) if home and name else None


@derived
def by_release(snapshot: Snapshot) -> dict[tuple[str, str] | None, list[Entry]]:
    by_helm = (each for each in snapshot.entries if helm.RELEASE_NAME in each.metadata.annotations)
    return grouped(by_helm, lambda each: release_of(each.metadata))


@derived
def has_ended(snapshot: Snapshot, release: tuple[str, str]) -> bool:
    """Its records may be elsewhere, as in a SQL database, so their absence is not enough."""
    if not helm.is_gone(snapshot, *release):
        return False
    members = by_release(snapshot).get(release, [])
    if any_is_running(snapshot, members):
        return False
    home = release[0]
    # `-n` may have kept its own namespace out of the sweep.
    if snapshot.options.namespace not in (None, home):
        running = _running_in(snapshot, home)
        if running is None or release in map(release_of, running):
            return False
    is_uninstalled = all(_is_kept(e.metadata) for e in members if not e.metadata.owner_references)
    return is_missing(snapshot, home) or is_uninstalled or not _has_records_elsewhere(snapshot)


@derived
def _has_records_elsewhere(snapshot: Snapshot) -> bool:
    """Whether some release runs with no record, which no uninstall or deletion accounts for."""
    running = _running_in(snapshot, None) or _running_in(snapshot, snapshot.options.namespace) or ()
    releases = {
        release
        for each in running
        if not (_is_kept(each) or each.owner_references or is_managed(each))
        if (release := release_of(each)) and not is_missing(snapshot, release[0])
    }
    return any(for_each(lambda each: helm.is_gone(snapshot, *each), releases))


def _running_in(snapshot: Snapshot, namespace: str | None) -> list[Metadata] | None:
    queries = pod_set_queries(namespace, PURPOSE).values()
    if not snapshot.has(*queries):
        return None
    return [
        each.metadata
        for query in queries
        for each in snapshot.objects(query)
        if not (each.spec.replicas == 0 or each.spec.suspend or each.metadata.deletion_timestamp)
    ]


def _is_kept(meta: Metadata) -> bool:
    """Whether `helm uninstall` leaves it."""
    return "helm.sh/resource-policy" in meta.annotations


def any_is_running(snapshot: Snapshot, entries: Iterable[Entry]) -> bool:
    return any(for_each(lambda each: _is_running(snapshot, each), entries))


def _is_running(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether it is a workload that has pods, or wants some."""
    if entry.resource.name not in WORKLOADS or entry.metadata.deletion_timestamp:
        return False
    needs = needs_of(snapshot, entry)
    return needs is None or needs.active


def needs_of(snapshot: Snapshot, entry: Entry) -> Needs | None:
    return _by_name(snapshot, entry.resource.name, entry.metadata.namespace).get(entry.ref.name)


@derived
def _by_name(snapshot: Snapshot, resource: str, namespace: str | None) -> dict[str, Needs]:
    return {each.name: each for each in needs_in(snapshot, (resource,), namespace, PURPOSE) or ()}


def unfinished_in(snapshot: Snapshot, namespace: str | None) -> list[Needs] | None:
    """The workloads and pods. None if some could not be read."""
    found = needs_in(snapshot, WORKLOADS, namespace, PURPOSE)
    return None if found is None else [each for each in found if not each.finished]
