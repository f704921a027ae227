"""Who uses an object: the workloads, pods and other objects that name it, and so need it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from kdoctor.facts.workloads.mentions import custom_users, may_be_mentioned
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.resources.pod_inputs import Needs, PodInputs
from kdoctor.resources.pod_sets import POD_SETS, pod_set_queries
from kdoctor.resources.pods import PODS
from kdoctor.resources.sweep import by_key, by_namespace, by_resource, owners_of, swept_types
from kdoctor.resources.volumes import CLAIM_SETS

INGRESSES = "ingresses.networking.k8s.io"
_SETS = tuple(query.resource for query in POD_SETS.values())
_LESSER_SETS = ("jobs.batch", "replicationcontrollers")
WORKLOADS = (*_SETS, *_LESSER_SETS, "pods")
# By built-in kind, the types whose objects may name one.
_NAMED_BY = {
    "ServiceAccount": WORKLOADS,
    "ConfigMap": WORKLOADS,
    "Secret": (*WORKLOADS, "serviceaccounts", INGRESSES),
    "Service": (INGRESSES,),
    "PersistentVolumeClaim": _LESSER_SETS,  # `_mounts` has the other workloads
    "PersistentVolume": ("persistentvolumeclaims",),
    "StorageClass": ("persistentvolumeclaims", "statefulsets.apps"),
    "PriorityClass": WORKLOADS,
    "RuntimeClass": WORKLOADS,
    "IngressClass": (INGRESSES,),
}

_Index = dict[str, list[ObjectRef]]  # by what they name


class Users(NamedTuple):
    found: list[ObjectRef]
    are_all: bool  # False if something that may name it could not be read


def users_of(
    snapshot: Snapshot, ref: ObjectRef, purpose: str, home: str | None = None, custom: bool = True
) -> Users:
    """Those in its own namespace, or in `home` if it has none, with or without `custom` objects."""
    home, name = ref.namespace or home, f"{ref.kind}/{ref.name}"
    found, are_all = [], True
    if ref.kind == "PersistentVolumeClaim":
        mounts, are_all = _mounts(snapshot, home, purpose)
        found = [*_makers(snapshot, ref), *mounts.get(ref.name, ())]
    types = _NAMED_BY.get(ref.kind, ())
    indexes = for_each(lambda each: named_by(snapshot, each, home, purpose), types)
    if custom and may_be_mentioned(ref):
        indexes.append(custom_users(snapshot, home, purpose))
    found += (user for index in indexes if index for user in index.get(name, ()))
    return Users(list(dict.fromkeys(found)), are_all and None not in indexes)


@derived
def named_by(snapshot: Snapshot, name: str, namespace: str | None, purpose: str) -> _Index | None:
    """By `Kind/name`, the unfinished objects of one type that name it. None if unread."""
    if (needs := needs_in(snapshot, (name,), namespace, purpose)) is None:
        return None
    resource = snapshot.discovery.named(name)
    index: _Index = {}
    for each in needs:
        if resource and not each.finished:
            ref = ObjectRef(resource.group, resource.kind, each.namespace, each.name)
            _add(index, _workload_of(snapshot, ref), each.named)
    return index


@derived
def needs_in(
    snapshot: Snapshot, resources: tuple[str, ...], namespace: str | None, purpose: str
) -> list[Needs] | None:
    """Of the objects of these types. None if some could not be read."""
    present = (each for each in resources if _may_have(snapshot, each, namespace))
    queries = [PodInputs(each, namespace, purpose) for each in present]
    if not snapshot.has(*queries):
        return None
    return [each for query in queries for each in snapshot.answer(query).value or ()]


def _may_have(snapshot: Snapshot, name: str, namespace: str | None) -> bool:
    """Whole objects are costly, so the sweep is asked first."""
    resource = snapshot.discovery.named(name)
    if resource is None:
        return snapshot.discovery.group_failure(name.partition(".")[2]) is not None
    if resource not in swept_types(snapshot) or snapshot.options.namespace not in (None, namespace):
        return True
    nearby = by_namespace(snapshot).get(namespace, ()) if namespace else snapshot.entries
    return any(each.resource.name == name for each in nearby)


@derived
def _mounts(snapshot: Snapshot, namespace: str | None, purpose: str) -> tuple[_Index, bool]:
    """By the name of the claim, and whether all could be read.

    It reads shapes and not `PodInputs`, since every snapshot file holds those.
    """
    sets = pod_set_queries(namespace, purpose)
    pods = replace(PODS, namespace=namespace, optional=purpose)
    was_read = snapshot.has(pods, *sets.values())
    index: _Index = {}
    for kind, query in sets.items():
        for each in snapshot.objects(query):
            _add(index, ObjectRef(*kind, namespace, each.name), each.template.spec.claims)
    for pod in snapshot.objects(pods):
        if not pod.finished:
            _add(index, _workload_of(snapshot, ObjectRef(*pod.object.key)), pod.spec.claims)
            _add(index, pod.object, pod.ephemeral_claims)  # its replacement gets new ones
    return index, was_read


def _makers(snapshot: Snapshot, claim: ObjectRef) -> list[ObjectRef]:
    """A StatefulSet takes up a claim of its templates whenever it starts that pod."""
    sets = snapshot.objects(CLAIM_SETS) if by_resource(snapshot).get(CLAIM_SETS.resource) else ()
    return [
        ObjectRef("apps", "StatefulSet", claim.namespace, each.name)
        for each in sets
        if each.metadata.namespace == claim.namespace and each.makes(claim.name)
    ]


def _workload_of(snapshot: Snapshot, ref: ObjectRef) -> ObjectRef:
    """What made a pod or a Job stands for it: a CronJob rather than its Job."""
    entry = by_key(snapshot).get(ref.key) if ref.kind in ("Pod", "Job") else None
    owners = owners_of(snapshot, entry) if entry else []
    sets = (e for types in (_SETS, _LESSER_SETS) for e in owners if e.resource.name in types)
    return next((ObjectRef(*each.ref.key) for each in sets), ref)


def _add(index: _Index, user: ObjectRef, names: Iterable[str]) -> None:
    for name in names:
        index.setdefault(name, []).append(user)
