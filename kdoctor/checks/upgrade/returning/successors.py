"""The workloads whose pods a controller creates again, and what those pods will be like."""

import dataclasses

from msgspec.structs import replace

from kdoctor.facts.workloads.drained import Replicas, drained_replicas, draining, leaving_replicas
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.drains import (
    BOUND_VOLUMES,
    REVISED_SETS,
    DrainPod,
    DrainSpec,
    RevisedSet,
)
from kdoctor.resources.volumes import VolumeDetails


@derived
def replaced(snapshot: Snapshot) -> list[Replicas]:
    """A drain leaves a DaemonSet's pods, but an upgrade's new nodes need new ones."""
    found = leaving_replicas(snapshot) if draining(snapshot) else drained_replicas(snapshot)
    return [_newest_first(snapshot, each) for each in found if each.is_replaced]


def _newest_first(snapshot: Snapshot, each: Replicas) -> Replicas:
    """The first pod stands for the others, so it is one that gets the newest template."""
    if not keeps_its_revision(snapshot, each.pod):
        return each
    pods = sorted(each.pods, key=lambda pod: keeps_its_revision(snapshot, pod))
    return dataclasses.replace(each, pods=pods)


def next_spec(snapshot: Snapshot, pod: DrainPod) -> DrainSpec:
    """That of the running pod, unless its StatefulSet has a newer template by now."""
    owner = stateful_set_of(snapshot, pod)
    if owner is None or not _is_outdated(owner, pod) or keeps_its_revision(snapshot, pod):
        return pod.spec
    spec = owner.spec.template.spec
    claims = ((each, each.persistent_volume_claim) for each in pod.spec.volumes)
    own = (each for each, claim in claims if claim and claim.claim_name.endswith(pod.name))
    return replace(spec, volumes=(*spec.volumes, *own), node_name=pod.spec.node_name)


@derived
def volumes_by_claim(snapshot: Snapshot) -> dict[tuple[str | None, str], VolumeDetails]:
    return {
        (claim.namespace, claim.name): each
        for each in snapshot.objects(BOUND_VOLUMES)
        if (claim := each.spec.claim_ref) and not each.is_released
    }


def keeps_its_revision(snapshot: Snapshot, pod: DrainPod) -> bool:
    """Below a StatefulSet's partition, a pod is made again from its old template."""
    owner, ordinal = stateful_set_of(snapshot, pod), pod.name.rpartition("-")[2]
    if owner is None or not (ordinal.isdecimal() and _is_outdated(owner, pod)):
        return False
    partition = owner.spec.update_strategy.rolling_update.partition
    return int(ordinal) < owner.spec.ordinals.start + partition


def _is_outdated(owner: RevisedSet, pod: DrainPod) -> bool:
    newest = owner.status.update_revision
    return bool(newest) and pod.metadata.labels.get("controller-revision-hash") != newest


def stateful_set_of(snapshot: Snapshot, pod: DrainPod) -> RevisedSet | None:
    return _sets(snapshot).get(pod.controller.uid) if pod.controller else None


@derived
def _sets(snapshot: Snapshot) -> dict[str | None, RevisedSet]:
    return {each.metadata.uid: each for each in snapshot.objects(REVISED_SETS)}
