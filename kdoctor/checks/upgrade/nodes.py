"""Node components that would be too far behind the control plane."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.nodes import NODES
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import PODS, PodSpec

CODES = {
    "kubelet-too-old": Code(
        "The kubelet would be further behind the target than Kubernetes supports: three minor "
        "versions, or two for kubelets before 1.25.",
        "Upgrade the node first.",
    ),
    "kube-proxy-too-old": Code(
        "kube-proxy would be further behind the target than Kubernetes supports. The rule is the "
        "same as for the kubelet.",
        "Upgrade kube-proxy first. Managed clusters often leave that add-on to you.",
    ),
}
_DAEMON_SETS = POD_SETS["apps", "DaemonSet"]
_STATIC_PODS = replace(PODS, namespace="kube-system", optional="a kube-proxy that is a static pod")
_PROXY = re.compile(r"(?:^|/)kube-proxy(?:-\w+)?:(v1\.\d+[\w.]*)")


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    snapshot.need(NODES, _DAEMON_SETS, _STATIC_PODS)
    nodes = snapshot.objects(NODES)
    kubelets = [(each.ref("", "Node"), each.status.node_info.kubelet_version) for each in nodes]
    proxies = [
        (ref, v)
        for ref, spec in _pod_specs(snapshot)
        for c in spec.containers
        for v in _PROXY.findall(c.image)
    ]
    for name, found, query in (("kubelet", kubelets, NODES), ("kube-proxy", proxies, _DAEMON_SETS)):
        old = [(ref, version) for ref, version in found if _is_too_old(version, target)]
        for ref, version in old:
            yield Finding(
                code=f"{name}-too-old",
                severity="error",
                object=ref,
                message=f"{ref} runs {name} {version}, too old for 1.{target}.",
                fix=Fix.manual(f"Upgrade {'the node' if query is NODES else name} first"),
            )
        if found and not old and snapshot.has(query):
            where = f" on {count(len(found), 'node')}" if query is NODES else ""
            yield Passed(f"The {name}{where} is recent enough for 1.{target}.")


def _pod_specs(snapshot: Snapshot) -> Iterator[tuple[ObjectRef, PodSpec]]:
    for each in snapshot.objects(_DAEMON_SETS):
        yield each.ref("apps", "DaemonSet"), each.spec.template.spec
    for pod in snapshot.objects(_STATIC_PODS):
        if not pod.is_of_a_daemon_set:
            yield pod.object, pod.spec


def _is_too_old(version: str, target: int) -> bool:
    minor = minor_of(version)
    return bool(minor and target - minor > (3 if minor >= 25 else 2))
