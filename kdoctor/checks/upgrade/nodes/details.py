"""What nodes say about themselves, and the programs of Kubernetes that run in pods."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS
from kdoctor.resources.scheduling import NODE_STATES, TOLERATIONS

NODE_DETAILS = replace(NODE_STATES, optional="the nodes' runtimes, systems and cordons")
DAEMON_SETS = POD_SETS["apps", "DaemonSet"]
STATIC_PODS = replace(PODS, namespace="kube-system", optional="Kubernetes' own static pods")
_RUNS = "whether kube-proxy is switched off"
_IMAGE = re.compile(
    r"(?:^|/)(kube-(?:proxy|apiserver|controller-manager|scheduler))"
    r"(?:-(?:amd64|arm|arm64|ppc64le|s390x|windows))?(?::(v1\.\d+[\w.]*)|[:@]|$)"
)
_ALL_IN_ONE = re.compile(r"\b(?:hardened-kubernetes|hyperkube)(?=[:@])")  # as on RKE2


class Component(NamedTuple):
    name: str
    object: ObjectRef
    version: str  # empty if the image's tag does not tell


@derived
def components(snapshot: Snapshot) -> list[Component]:
    """kube-proxy, and the control plane where it runs as pods."""
    snapshot.need(DAEMON_SETS, STATIC_PODS, NODE_DETAILS)
    return [
        Component(found[1], ref, found[2] or "")
        for ref, image in _images(snapshot)
        if (found := _IMAGE.search(image)) and not _is_switched_off(snapshot, ref)
    ]


def _is_switched_off(snapshot: Snapshot, ref: ObjectRef) -> bool:
    """Where a network plugin replaces kube-proxy, people give it a selector that no node has."""
    if ref.kind != "DaemonSet" or not (nodes := snapshot.objects(NODE_DETAILS)):
        return False
    query = replace(TOLERATIONS[ref.kind], namespace=ref.namespace, name=ref.name, optional=_RUNS)
    return any(not any(map(each.pod.chooses, nodes)) for each in snapshot.objects(query))


def _images(snapshot: Snapshot) -> Iterator[tuple[ObjectRef, str]]:
    for each in snapshot.objects(DAEMON_SETS):
        for container in each.template.spec.containers:
            yield each.ref("apps", "DaemonSet"), container.image
    for pod in snapshot.objects(STATIC_PODS):
        if not (pod.finished or {e.kind for e in pod.metadata.owner_references} - {"Node"}):
            # The label tells which program runs from an image that holds them all.
            program = pod.metadata.labels.get("component", "")
            for container in pod.spec.containers:
                yield pod.object, _ALL_IN_ONE.sub(program, container.image)
