"""Whether nodes can take pods, the pods that wait, and what workloads tolerate."""

from datetime import datetime

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.shapes import Condition, Conditions, KubeObject, Shape
from kdoctor.resources.nodes import NodeInfo
from kdoctor.resources.placement import Placement, Taint
from kdoctor.resources.pods import PodStatus, Volume

STARTS = "whether something keeps all pods from starting"


class DatedTaint(Taint, frozen=True):
    time_added: datetime | None = None


class _DatedCondition(Condition, frozen=True):
    last_transition_time: datetime | None = None


class _NodeSpec(Shape, frozen=True):
    taints: tuple[DatedTaint, ...] = ()
    unschedulable: bool = False


class _Software(NodeInfo, frozen=True):
    container_runtime_version: str = ""
    os_image: str = ""
    operating_system: str = ""


class _NodeStatus(Conditions, frozen=True):
    conditions: tuple[_DatedCondition, ...] = ()
    allocatable: dict[str, str] = {}
    node_info: _Software = _Software()

    def since(self, condition: Condition) -> datetime | None:
        return next((e.last_transition_time for e in self.conditions if e == condition), None)


class NodeState(KubeObject, frozen=True):
    stored_as = "NodeState"
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    @property
    def object(self) -> ObjectRef:
        return self.ref("", "Node")

    @property
    def barriers(self) -> list[DatedTaint]:
        return [each for each in self.spec.taints if each.effect != "PreferNoSchedule"]

    @property
    def software(self) -> _Software:
        return self.status.node_info

    @property
    def minor(self) -> int:
        """Of its kubelet, or 0."""
        return minor_of(self.software.kubelet_version) or 0


NODE_STATES = Objects("nodes", NodeState, optional=STARTS)


class _PendingSpec(Placement, frozen=True):
    host_network: bool = False
    volumes: tuple[Volume, ...] = ()


class PendingPod(KubeObject, frozen=True):
    stored_as = "PendingPod"
    spec: _PendingSpec = _PendingSpec()
    status: PodStatus = PodStatus()

    @property
    def has_claims(self) -> bool:
        return any(e.persistent_volume_claim or e.ephemeral is not None for e in self.spec.volumes)


def pending_pods(namespace: str | None) -> Objects[PendingPod]:
    return Objects("pods", PendingPod, namespace, optional=STARTS, fields="status.phase=Pending")


class _Template(Shape, frozen=True):
    spec: Placement = Placement()


class _SetSpec(Shape, frozen=True):
    template: _Template = _Template()


class _SetStatus(Shape, frozen=True):
    number_unavailable: int = 0


class Tolerations(KubeObject, frozen=True):
    """Of a workload's pods, with the rest of their placement."""

    stored_as = "Tolerations"
    spec: _SetSpec = _SetSpec()
    status: _SetStatus = _SetStatus()

    @property
    def pod(self) -> Placement:
        return self.spec.template.spec


TOLERATIONS = {
    kind: Objects(f"{kind.lower()}s.apps", Tolerations, optional="which taints workloads tolerate")
    for kind in ("DaemonSet", "Deployment", "StatefulSet")
}
