"""A Service whose pods are ready, and that sends to a port which they do not have."""

from collections.abc import Sequence

from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.endpoints import Slice, slices_of
from kdoctor.resources.pod_start import pod_start
from kdoctor.resources.readiness import PURPOSE
from kdoctor.resources.services import RoutedPort


def unknown_port_name(
    snapshot: Snapshot, service: ObjectRef, ports: Sequence[RoutedPort]
) -> Cause | None:
    """Its endpoints are ready all the same, and merely lack that port."""
    slices = snapshot.objects(slices_of(service.namespace, service.name, Slice, PURPOSE))
    ready = [each for each in slices if each.any_ready]
    served = {port.name for each in ready for port in each.ports}
    for port in ports if ready else ():
        if isinstance(port.target_port, str) and port.name not in served:
            cure = Advice("Correct its targetPort", snapshot.options.kubectl("describe", service))
            says = f"none of its pods has a port named {port.target_port}"
            return Cause(says, (cure,), is_fault=True)
    return None


def undeclared_port(
    snapshot: Snapshot, service: ObjectRef, ports: Sequence[RoutedPort], pods: Sequence[str]
) -> Cause | None:
    """A container may listen on a port that it does not declare, so this is only a suspicion."""
    read = (e for pod in pods[:1] for e in snapshot.objects(pod_start(service.namespace, pod)))
    containers = [container for pod in read for container in pod.spec.containers]
    declared = {port.container_port for each in containers for port in each.ports}
    targets = {each.target_port or each.port for each in ports}
    if not (declared and targets and all(each.ports for each in containers)):
        return None
    if any(isinstance(each, str) or each in declared for each in targets):
        return None
    why = f"it sends to {some(sorted(targets))}, and its pods declare only {some(sorted(declared))}"
    cure = "Correct its targetPort, unless the pods listen there"
    return Cause(why, (Advice(cure, snapshot.options.kubectl("describe", service)),))
