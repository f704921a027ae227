"""Pods whose return depends on other pods."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.upgrade.budgets import are_paced
from kdoctor.checks.upgrade.returning.scheduler import is_named, names_a_node
from kdoctor.checks.upgrade.returning.successors import (
    replaced,
    stateful_set_of,
    volumes_by_claim,
)
from kdoctor.facts.workloads.drained import Replicas, draining, nodes_by_name
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.pods import claims_in

CODES = {
    "pod-waits-for-another": Code(
        "The pod's replacement would wait for another pod: a StatefulSet creates its pods in order "
        "and an earlier one is not ready, or pods share a disk that only one node can attach.",
        "Repair the earlier pod first. Keep pods that share a disk together with a pod affinity.",
    ),
    "replicas-on-one-node": Code(
        "The workload has several replicas, but one drain evicts them all at once, and no "
        "PodDisruptionBudget makes it wait for a replacement.",
        "Give it a PodDisruptionBudget with maxUnavailable 1, or spread its pods over nodes.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    leaving = [each for each in replaced(snapshot) if not each.stays]
    for each in leaving:
        yield from _out_of_order(snapshot, each)
    yield from _sharing_disks(snapshot, leaving)
    if len(nodes_by_name(snapshot)) > 1:
        for own in grouped(leaving, lambda each: each.controller).values():
            whole = replace(own[0], pods=[pod for each in own for pod in each.pods])
            if _go_together(snapshot, whole):
                yield _together(whole)


def _out_of_order(snapshot: Snapshot, each: Replicas) -> Iterator[Finding]:
    owner = stateful_set_of(snapshot, each.pod)
    if owner is None or owner.spec.pod_management_policy != "OrderedReady":
        return
    suffixes = (pod.name.rpartition("-")[2] for pod in each.pods if pod.ready)
    last = max(map(int, filter(str.isdecimal, suffixes)), default=0)
    ready = {pod.name for pod in each.everywhere if pod.ready}
    earlier = (f"{owner.name}-{number}" for number in range(owner.spec.ordinals.start, last))
    if name := next((e for e in earlier if e not in ready), None):
        pod = ObjectRef("", "Pod", each.ref.namespace, name)
        yield Finding(
            code="pod-waits-for-another",
            severity="warning",
            object=each.ref,
            message=f"{each.ref} creates its pods in order, so it would not replace "
            f"{owner.name}-{last} while {name} is not ready.",
            fix=Fix.manual(
                f"Find out why {pod} is not ready", snapshot.options.kubectl("describe", pod)
            ),
        )


def _sharing_disks(snapshot: Snapshot, leaving: list[Replicas]) -> Iterator[Finding]:
    """The scheduler does not keep them together, and the second node's attachment then waits."""
    uses = (
        ((pod.metadata.namespace, name), each, pod)
        for each in leaving
        for pod in each.pods
        for name in set(claims_in(pod.spec.volumes))
        if pod.spec.restart_policy == "Always"
    )
    for key, those in grouped(uses, lambda use: use[0]).items():
        volume, pods = volumes_by_claim(snapshot).get(key), [pod for _, _, pod in those]
        if len(pods) < 2 or not (volume and volume.spec.csi):
            continue
        is_together = len({pod.spec.node_name for pod in pods}) == 1
        is_held = any(e.spec.affinity.pod_affinity.required or is_named(e.spec) for e in pods)
        is_free = not (is_held or names_a_node(volume.nodes))
        if volume.spec.access_modes == ("ReadWriteOnce",) and is_together and is_free:
            claim = ObjectRef("", "PersistentVolumeClaim", *key)
            users = (each.ref for _, each, _ in those)
            yield Finding(
                code="pod-waits-for-another",
                severity="warning",
                object=claim,
                message=f"{len(pods)} pods of {some(dict.fromkeys(users))} share {claim}, which is "
                "ReadWriteOnce. If a drain sends them to different nodes, only one node gets it.",
                fix=Fix.manual("Keep those pods together with a required pod affinity"),
            )


def _go_together(snapshot: Snapshot, each: Replicas) -> bool:
    if not 1 < len(each.pods) == len(each.everywhere) or each.is_a("batch", "Job"):
        return False
    is_one_drain = draining(snapshot) or len({pod.spec.node_name for pod in each.pods}) == 1
    return bool(is_one_drain) and not are_paced(snapshot, each.pods)


def _together(each: Replicas) -> Finding:
    nodes = some(sorted({pod.spec.node_name for pod in each.pods}))
    return Finding(
        code="replicas-on-one-node",
        severity="info",
        object=each.ref,
        message=f"{each.ref} has all its {len(each.pods)} pods on Node {nodes} and no budget, so a "
        "drain stops them all at once.",
        fix=CODES["replicas-on-one-node"].fix,
    )
