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
        "A pod mounts Docker's socket, or needs the label node-role.kubernetes.io/master. From "
        "1.24, Docker no longer runs the pods, and kubeadm removes that label.",
        "Use the new runtime's socket, or the label node-role.kubernetes.io/control-plane.",
    ),
}
_GONE_IN = 24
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
    terms = spec.affinity.node_affinity.required.node_selector_terms
    needs = [
        any(e.key == _MASTER and e.operator in ("In", "Exists") for e in term.match_expressions)
        for term in terms
    ]
    if _MASTER in spec.node_selector or (needs and all(needs)):
        says = f"needs the node label {_MASTER}, which kubeadm 1.24 removes"
        yield "label", says, "Select the label node-role.kubernetes.io/control-plane"
