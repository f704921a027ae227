"""The kinds that hold data, and the words for what goes with each."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.words import some

Holding = Literal[
    "storage",  # it stands for a disk or a snapshot, which no backup of the object holds
    "objects",  # other objects go with it
    "credentials",  # a backup holds them, but nothing else may
]


_WITH_IT = {"storage": "its data", "objects": "all its objects", "credentials": "its values"}
_MOST_WITH_DATA = 10


class DataKind(NamedTuple):
    resource: str
    kind: str
    holds: Holding | None
    guarded: bool = True  # people protect it with finalizers of their own


DATA_KINDS = (
    DataKind("persistentvolumeclaims", "PersistentVolumeClaim", "storage"),
    DataKind("persistentvolumes", "PersistentVolume", "storage"),
    DataKind("volumesnapshots.snapshot.storage.k8s.io", "VolumeSnapshot", "storage"),
    DataKind("volumesnapshotcontents.snapshot.storage.k8s.io", "VolumeSnapshotContent", "storage"),
    DataKind("namespaces", "Namespace", "objects", guarded=False),
    DataKind(
        "customresourcedefinitions.apiextensions.k8s.io", "CustomResourceDefinition", "objects"
    ),
    DataKind("secrets", "Secret", "credentials"),
    DataKind("statefulsets.apps", "StatefulSet", None),  # its claims hold the data
)
GUARDED_TYPES = frozenset(each.resource for each in DATA_KINDS if each.guarded)
_BY_KIND = {(each.resource.partition(".")[2], each.kind): each.holds for each in DATA_KINDS}


def data_in(ref: ObjectRef) -> Holding | None:
    return _BY_KIND.get((ref.group, ref.kind))


def holds_data(ref: ObjectRef) -> bool:
    """Whether more goes with it than its backup holds."""
    return data_in(ref) in ("storage", "objects")


def types_holding(*holdings: Holding) -> set[str]:
    """Each as `plural.group`."""
    return {each.resource for each in DATA_KINDS if each.holds in holdings}


def named_with_their_data(refs: Iterable[ObjectRef]) -> str:
    """`Secret ops/a with its values, Service ops/a`. What holds data comes first."""
    refs = list(refs)
    valuable = [f"{ref} with {what}" for ref in refs if (what := _goes_with(ref))]
    plain = [ref for ref in refs if not _goes_with(ref)]
    return ", ".join(filter(None, (some(valuable, _MOST_WITH_DATA), some(plain))))


def _goes_with(ref: ObjectRef) -> str:
    if holding := data_in(ref):
        return _WITH_IT[holding]
    if ref.group not in BUILT_IN_GROUPS:
        return "what its operator manages for it"
    return "its pods, and its claims unless it retains them" if ref.kind == "StatefulSet" else ""
