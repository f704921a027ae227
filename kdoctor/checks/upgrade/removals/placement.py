"""What pods expect of a node, and nodes lose with 1.24: Docker's socket, and the master label."""

from collections.abc import Iterator

from kdoctor.checks.upgrade.removals import pod_specs
from kdoctor.checks.upgrade.removals.apis import oldest_minor
from kdoctor.checks.upgrade.removals.pod_specs import Spec
from kdoctor.checks.upgrade.schedule import due
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.snapshot import Snapshot

CODES = {
    "removed-node-feature": Code(
        "A pod mounts Docker's socket, which the kubelet of 1.24 no longer uses. Or it belongs on "
        "the control plane's nodes, where kubeadm 1.24 removes the label "
        "node-role.kubernetes.io/master and adds the taint node-role.kubernetes.io/control-plane.",
        "Use the new runtime's socket, or select and tolerate the new name.",
    ),
}
_GONE_IN = 24
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_MASTER = "node-role.kubernetes.io/master"


def run(snapshot: Snapshot, target: int) -> Iterator[Finding]:
    if not oldest_minor(snapshot) < _GONE_IN <= target:
        return
    for ref, spec, _ in pod_specs.in_cluster(snapshot):
        for part, says, work in _losses(spec):
            yield Finding(
                code="removed-node-feature",
                severity="warning",
                object=ref,
                part=part,
                message=f"{ref} {says}.",
                fix=Fix.manual(work),
                schedule=due(snapshot, _GONE_IN),
            )


def _losses(spec: Spec) -> Iterator[tuple[str, str, str]]:
    paths = (each.host_path.path for each in spec.volumes if each.host_path)
    if any(path.endswith(("/docker.sock", "/dockershim.sock")) for path in paths):
        says = "mounts Docker's socket, and the kubelet of 1.24 has no dockershim"
        yield "docker", says, "Stop using Docker's socket"
    tolerated = {each.key for each in spec.tolerations if each.effect in ("", "NoSchedule")}
    is_kept_off = _MASTER in tolerated and tolerated.isdisjoint(("", _CONTROL_PLANE))
    if _needs(spec, _MASTER):
        says = f"needs the node label {_MASTER}, which kubeadm 1.24 removes"
        also = ", and tolerate the taint of that name" if is_kept_off else ""
        yield "label", says, f"Select the label {_CONTROL_PLANE}{also}"
    elif _needs(spec, _CONTROL_PLANE) and is_kept_off:
        says = f"does not tolerate {_CONTROL_PLANE}, with which kubeadm 1.24 taints its nodes"
        yield "taint", says, f"Tolerate the taint {_CONTROL_PLANE}"


def _needs(spec: Spec, label: str) -> bool:
    terms = spec.affinity.node_affinity.required.node_selector_terms
    needs = [
        any(e.key == label and e.operator in ("In", "Exists") for e in term.match_expressions)
        for term in terms
    ]
    return label in spec.node_selector or (bool(needs) and all(needs))
