"""Finalizers that hold an object while others refer to it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from kdoctor.facts.controllers.identity import groups_in_domain
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.model.cause import Cause
from kdoctor.model.credentials import is_credential_key
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest, Sweep
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot, derived, paired
from kdoctor.model.words import some
from kdoctor.resources.sweep import by_resource

_SUFFIX = re.compile(r"(Names?|Refs?|Reference)$")
_NAME = re.compile(r"[a-z0-9][a-z0-9.:-]{0,252}")
_SHORT_FOR = {
    "volume": "persistentvolume",
    "project": "appproject",
    "claim": "persistentvolumeclaim",
    "flavor": "resourceflavor",
}


class Reference(Shape, frozen=True):
    name: str  # of the object that refers
    namespace: str | None
    to: str
    to_namespace: str | None = None
    settled: bool = False  # it is bound or ready, so it has no more need of a source
    terminating: bool = False


@dataclass(frozen=True)
class Referrers(Digest):
    kind: str
    answer_type = list[Reference]

    @property
    def key(self) -> str:
        return f"referrers|{self.resource}|{self.namespace or ''}|{self.kind}"

    def of(self, objects: list[Json]) -> list[Reference]:
        return list(dict.fromkeys(each for obj in objects for each in self._made_by(obj)))

    def _made_by(self, obj: Json) -> Iterator[Reference]:
        meta, status = obj["metadata"], obj.get("status")
        status = status if isinstance(status, dict) else {}
        settled = status.get("readyToUse") is True or status.get("phase") == "Bound"
        going = "deletionTimestamp" in meta
        for key, value in obj.items():
            for name, home in self._named(key, value) if key != "metadata" else ():
                yield Reference(meta["name"], meta.get("namespace"), name, home, settled, going)

    def _named(self, key: str, value: Any) -> Iterator[tuple[str, str | None]]:
        if isinstance(value, list):
            yield from (found for item in value for found in self._named(key, item))
        elif isinstance(value, dict):
            if isinstance(name := value.get("name"), str) and self._means(value.get("kind") or key):
                yield name, str(value.get("namespace") or "") or None
            yield from (found for item in value.items() for found in self._named(*item))
        # A field such as `clientSecret` or `apiKey` holds a secret, and not an object's name.
        elif isinstance(value, str) and self._means(key) and _NAME.fullmatch(value):
            yield from () if is_credential_key(key) else [(value, None)]

    def _means(self, word: object) -> bool:
        stem = _SUFFIX.sub("", str(word)).lower()
        return _SHORT_FOR.get(stem, stem).endswith(self.kind.lower())


class _Protection(NamedTuple):
    types: tuple[str, ...]
    relation: str = "still refers to it"
    counts: Callable[[Reference], bool] = lambda _: True


def _unsettled(reference: Reference) -> bool:
    return not reference.settled


_CLAIMS = "persistentvolumeclaims"
_SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io"
_CONTENTS = "volumesnapshotcontents.snapshot.storage.k8s.io"
# By kind and finalizer. For any other, the types of its own product are searched.
_KNOWN = {
    "PersistentVolume external-attacher/*": _Protection(
        ("volumeattachments.storage.k8s.io",), "still attaches it to a node"
    ),
    "PersistentVolume external-provisioner.*": _Protection((_CLAIMS,), "is bound to it"),
    "PersistentVolume kubernetes.io/pv-controller": _Protection((_CLAIMS,), "is bound to it"),
    "* */pvc-as-source-protection": _Protection((_SNAPSHOTS,), "is being taken of it", _unsettled),
    "* */volumesnapshot-as-source-protection": _Protection(
        (_CLAIMS,), "is being filled from it", _unsettled
    ),
    "* */cloning-protection": _Protection((_CLAIMS,), "is being cloned from it", _unsettled),
    "* */volumesnapshot-bound-protection": _Protection((_CONTENTS,), "must be deleted first"),
    # Once both are being deleted, it is the snapshot that waits for its content.
    "* */volumesnapshotcontent-bound-protection": _Protection(
        (_SNAPSHOTS,), "is bound to it", lambda each: not each.terminating
    ),
    "* kubernetes.io/vac-protection": _Protection((_CLAIMS, "persistentvolumes")),
    "AppProject *argocd.argoproj.io*": _Protection(("applications.argoproj.io",)),
}
_PROTECTS = re.compile(r"(?i)protect|in-?use|exists|depend|referenc|usage")
_MOST_TYPES = 30
_MOST_QUOTED = 3
_PURPOSE = "which objects refer to one that is protected"


def referrers_of(snapshot: Snapshot, hold: Hold) -> Cause | None:
    protection = _protection(snapshot, hold)
    held = hold.entry.ref
    types = filter(None, map(snapshot.discovery.named, protection.types))
    queries = {each: _query(each, held) for each in types}
    if not queries or not snapshot.has(*queries.values()):
        return None
    found = {
        ObjectRef(resource.group, resource.kind, each.namespace, each.name): each
        for resource, query in queries.items()
        for each in _by_target(snapshot, query).get(held.name, ())
        if protection.counts(each)
        if held.namespace in (None, each.to_namespace or each.namespace)
    }
    refs = [ref for ref in found if ref.key != held.key]
    if not refs:
        return Cause(evidence=(f"none of the {some(protection.types)} needs it any more",))
    if snapshot.options.namespace and any(ref.namespace != held.namespace for ref in refs):
        snapshot.need(Sweep(whole_cluster=True))
    remarks = paired(lambda ref: remarks_on(snapshot, ref), refs[:_MOST_QUOTED])
    failures = [(ref, said[0]) for ref, said in remarks if said[0].failing]
    first = failures[0][0] if failures else refs[0]
    says = f"{first if failures else some(refs)} {protection.relation}"
    summary = f"Fix what fails in {first}" if failures else f"See whether {first} is still needed"
    advice = Advice(summary, snapshot.options.kubectl("describe", first))
    # Kubernetes lets go of a volume once no claim is bound to it. A pod may outlive its claim,
    # though, if someone has removed a finalizer by hand.
    is_unused = "kubernetes.io/pv-protection" not in hold.entry.metadata.finalizers
    if first.kind == "VolumeAttachment" and is_unused and not found[first].terminating:
        summary = (
            "No claim holds the volume. Make sure that its node has unmounted it, then delete "
            f"{first}. Its driver then detaches the disk, which can corrupt one that is mounted"
        )
        advice = Advice(summary, snapshot.options.kubectl("delete", first))
    cures = [advice]
    if failures and first.kind == "VolumeSnapshot" and protection.counts is _unsettled:
        summary = f"If that fails and you can do without it, delete {first}. {held} and its data go"
        cures.append(Advice(summary, snapshot.options.kubectl("delete", first)))
    return Cause(
        says=f"{says}, and {told(failures[0][1])}" if failures else says,
        is_fault=bool(failures),
        blocked_by=tuple(map(Blocker, refs)),
        advice=tuple(cures),
    )


def _protection(snapshot: Snapshot, hold: Hold) -> _Protection:
    resource = hold.entry.resource
    for pattern, protection in _KNOWN.items():
        if fnmatchcase(f"{resource.kind} {hold.finalizer}", pattern):
            return protection
    if not _PROTECTS.search(hold.finalizer):
        return _Protection(())
    own = {resource.group} if resource.custom else groups_in_domain(snapshot, hold.finalizer)
    in_use = [
        each.name
        for each in snapshot.discovery.resources
        if each.group in own and each.name in by_resource(snapshot)
    ]
    return _Protection(tuple(in_use[:_MOST_TYPES]))


@derived
def _by_target(snapshot: Snapshot, query: Referrers) -> dict[str, list[Reference]]:
    return grouped(snapshot.answer(query).value or (), lambda each: each.to)


def _query(resource: Resource, held: ObjectRef) -> Referrers:
    home = held.namespace if resource.namespaced else None
    return Referrers(resource.name, home, _PURPOSE, held.kind)
