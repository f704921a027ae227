"""Who uses one version of a custom resource."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from kdoctor.checks.manifests.input.incoming import incoming_by_key
from kdoctor.checks.manifests.input.replaced import replaced
from kdoctor.facts.installations.field_managers import is_client, names_a_product
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.tools import PARENTS
from kdoctor.facts.objects.names import phrases, stems_of
from kdoctor.model.grouping import by_first
from kdoctor.model.refs import Key, ObjectRef, Resource, join_api_version
from kdoctor.model.shapes import Metadata, Writer
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import listing

RECENT = timedelta(days=30)


class User(NamedTuple):
    who: str
    objects: list[str]

    def __str__(self) -> str:
        return f"{self.who}, for {some(self.objects)}"


def users_of(snapshot: Snapshot, resource: Resource, version: str) -> list[User]:
    """Not what the manifests replace, nor the operator that they upgrade."""
    return all_of(each(snapshot, resource, version) for each in (_releases, _parents, _writers))


def is_superseded(writer: Writer, meta: Metadata) -> bool:
    """An entry of managedFields stays behind when its client moves on to a newer API."""
    return any(
        other.manager == writer.manager and other.api_version != writer.api_version
        for other in meta.managed_fields
        if other.time and writer.time and other.time > writer.time
    )


def _is_replaced(snapshot: Snapshot, key: Key) -> bool:
    return key in incoming_by_key(snapshot) or any(key in e.members for e in replaced(snapshot))


def _releases(snapshot: Snapshot, resource: Resource, version: str) -> Iterator[User]:
    wanted = join_api_version(resource.group, version), resource.kind
    for release in helm.in_force(snapshot):
        alike = (each for each in release.objects if (each.api_version, each.kind) == wanted)
        refs = [helm.object_ref(snapshot, release, each) for each in alike]
        keys = {ref.key for ref in refs}
        if refs and not any(each.members >= keys for each in replaced(snapshot)):
            yield User(f"the Helm release {release}", list(map(str, refs)))


def _parents(snapshot: Snapshot, resource: Resource, version: str) -> Iterator[User]:
    queries = [kind.query() for kind in PARENTS if not kind.runs_helm()]
    snapshot.need(*queries)
    for query in queries:
        for parent in snapshot.objects(query):
            keys = [
                key
                for key, at in parent.listed_versions()
                if (*key[:2], at) == (resource.group, resource.kind, version)
            ]
            refs = [str(ObjectRef(*key)) for key in keys if not _is_replaced(snapshot, key)]
            if refs and parent.is_local(snapshot):
                yield User(f"{parent.title()} {parent.metadata.namespace}/{parent.name}", refs)


def _writers(snapshot: Snapshot, resource: Resource, version: str) -> Iterator[User]:
    api_version = join_api_version(resource.group, version)
    writes = [
        (writer.manager, str(ref))
        for each in snapshot.objects(listing(snapshot, resource, None))
        if not _is_replaced(snapshot, (ref := each.ref(resource.group, resource.kind)).key)
        for writer in each.metadata.managed_fields
        if writer.api_version == api_version and snapshot.age(writer.time or snapshot.now) <= RECENT
        if not (is_superseded(writer, each.metadata) or is_written_by_helm(writer, each.metadata))
        if not _is_the_operator(snapshot, resource, writer, each.metadata)
    ]
    yield from (User(f"the client {name}", refs) for name, refs in by_first(writes).items())


def is_written_by_helm(writer: Writer, meta: Metadata) -> bool:
    return writer.manager.startswith("helm") and helm.RELEASE_NAME in meta.annotations


def _is_the_operator(
    snapshot: Snapshot, resource: Resource, writer: Writer, meta: Metadata
) -> bool:
    if is_client(writer.manager):
        return False
    own = [each for each in meta.managed_fields if each.manager == writer.manager]
    reconciles = any(e.subresource == "status" or any(map(e.added, meta.finalizers)) for e in own)
    names = phrases(resource.group) | _workload_names(snapshot)
    is_named = names_a_product(writer.manager) and not stems_of([writer.manager]).isdisjoint(names)
    return reconciles or is_named or writer.manager == "kube-controller-manager"


@derived
def _workload_names(snapshot: Snapshot) -> frozenset[str]:
    return stems_of(key[3] for key in incoming_by_key(snapshot) if key[:2] in POD_SETS)
