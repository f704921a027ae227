"""The Secrets, ConfigMaps, keys and service account that a pod cannot start without.

They are looked up, since an Event about one stays for an hour after it has been created.
"""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from kdoctor.model.cause import Cause, combined
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.grouping import distinct
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, derived, for_each, where
from kdoctor.model.words import some
from kdoctor.resources.pod_start import NEEDS, Keys, PodStart, Reference
from kdoctor.resources.sweep import listing

_MOST_KEYS = 6


class Input(NamedTuple):
    kind: str
    source: Reference
    use: str  # completes "the pod needs it for ..."


def exists(snapshot: Snapshot, ref: ObjectRef) -> bool | None:
    """By a consistent read. None if that cannot be made."""
    resource = snapshot.discovery.of(ref)
    if resource is None:
        return None
    query = Objects(resource.name, KubeObject, ref.namespace, ref.name, fresh=True, optional=NEEDS)
    return bool(snapshot.objects(query)) if snapshot.has(query) else None


def is_absent(snapshot: Snapshot, ref: ObjectRef) -> bool:
    return exists(snapshot, ref) is False


def absent_among(snapshot: Snapshot, refs: Iterable[ObjectRef]) -> list[ObjectRef]:
    return where(lambda each: is_absent(snapshot, each), refs)


def absence(snapshot: Snapshot, ref: ObjectRef, *evidence: str) -> Cause:
    return Cause(
        f"{ref} does not exist",
        (Advice(f"Create {ref}, or correct the name", snapshot.options.listing(ref)),),
        is_fault=True,
        evidence=evidence,
        blocked_by=(Blocker(ref),),
    )


def missing_input(snapshot: Snapshot, pod: PodStart) -> Cause | None:
    """The first leads, in the order in which the kubelet needs them."""
    faults = for_each(lambda each: input_fault(snapshot, pod, each), inputs_of(pod))
    causes = distinct(filter(None, faults), lambda each: each.says)
    return combined(*causes) if causes else None


def lost_input(snapshot: Snapshot, pod: PodStart) -> Cause | None:
    """What a running pod's successor would miss. The lists of the sweep spare most look-ups."""
    for needed in inputs_of(replace(pod, status=PodStart().status)):
        ref, why = _described(pod, needed)
        if ref.key not in _listed(snapshot, ref.kind) and is_absent(snapshot, ref):
            return absence(snapshot, ref, why)
    return None


@derived
def _listed(snapshot: Snapshot, kind: str) -> set[Key]:
    resource = snapshot.discovery.of_kind("", kind)
    query = resource and listing(snapshot, resource, snapshot.options.namespace)
    if not (query and snapshot.asked(query)):
        return set()
    found = snapshot.objects(dataclasses.replace(query, optional=NEEDS))
    return {each.ref("", kind).key for each in found}


def inputs_of(pod: PodStart) -> Iterator[Input]:
    containers = pod.spec.all_containers
    mounted = {mount.name for each in containers for mount in each.volume_mounts}
    for volume in (each for each in pod.spec.volumes if each.name in mounted):
        use = f"the volume {volume.name}"
        yield from _required(volume.secret, volume.config_map, use)
        for part in volume.projected.sources:
            yield from _required(part.secret, part.config_map, use)
            if part.service_account_token is not None:
                account = Reference(pod.spec.service_account_name or "default")
                yield Input("ServiceAccount", account, "its token")
    for container in (each for each in containers if each.name not in pod.running):
        for whole in container.env_from:
            use = f"the environment of the container {container.name}"
            yield from _required(whole.secret_ref, whole.config_map_ref, use)
        for variable in container.env:
            use = f"the variable {variable.name} of the container {container.name}"
            source = variable.value_from
            yield from _required(source.secret_key_ref, source.config_map_key_ref, use)


def _required(secret: Reference | None, config: Reference | None, use: str) -> Iterator[Input]:
    for kind, source in (("Secret", secret), ("ConfigMap", config)):
        if source and not source.optional:
            yield Input(kind, source, use)


def _described(pod: PodStart, needed: Input) -> tuple[ObjectRef, str]:
    kind, source, use = needed
    ref = ObjectRef("", kind, pod.metadata.namespace, source.secret_name or source.name)
    return ref, f"the pod needs {kind} {ref.name} for {use}"


def input_fault(snapshot: Snapshot, pod: PodStart, needed: Input) -> Cause | None:
    (ref, why), source = _described(pod, needed), needed.source
    if is_absent(snapshot, ref):
        return absence(snapshot, ref, why)
    query = Keys(f"{ref.kind.lower()}s", ref.namespace, NEEDS, only=ref.name)
    if not (source.keys and snapshot.has(query)):
        return None
    present = snapshot.answer(query).value or ()
    lacking = [key for key in source.keys if key not in present]
    if not lacking:
        return None
    add = f"Add {some(lacking)} to {ref}, or correct the key in the pod's template"
    return Cause(
        f"{ref} has no key {some(lacking)}",
        (Advice(add, snapshot.options.kubectl("describe", ref)),),
        is_fault=True,
        evidence=(why, f"the keys that it has: {some(present, _MOST_KEYS) or 'none'}"),
        blocked_by=(Blocker(ref),),
    )
