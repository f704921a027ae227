"""Whether nodes can take pods, the pods that wait, and what workloads tolerate."""

from datetime import datetime

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Condition, KubeObject, Shape
from kdoctor.resources.placement import Placement, Taint, Tolerant
from kdoctor.resources.pods import PodStatus, Volume

STARTS = "whether something keeps all pods from starting"


class DatedTaint(Taint, frozen=True):
    time_added: datetime | None = None


class NodeCondition(Condition, frozen=True):
    last_transition_time: datetime | None = None


class _NodeSpec(Shape, frozen=True):
    taints: tuple[DatedTaint, ...] = ()
    unschedulable: bool = False


class _NodeStatus(Shape, frozen=True):
    conditions: tuple[NodeCondition, ...] = ()
    allocatable: dict[str, str] = {}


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

    def condition(self, name: str) -> NodeCondition:
        return next((e for e in self.status.conditions if e.type == name), NodeCondition(name))


NODE_STATES = Objects("nodes", NodeState, optional=STARTS)


class _PendingSpec(Placement, frozen=True):
    host_network: bool = False
    volumes: tuple[Volume, ...] = ()


class PendingPod(KubeObject, frozen=True):
    stored_as = "PendingPod"
    spec: _PendingSpec = _PendingSpec()
    status: PodStatus = PodStatus()

    def condition(self, name: str) -> str:
        return next((each.status for each in self.status.conditions if each.type == name), "")

    @property
    def has_claims(self) -> bool:
        return any(e.persistent_volume_claim or e.ephemeral is not None for e in self.spec.volumes)


def pending_pods(namespace: str | None) -> Objects[PendingPod]:
    return Objects("pods", PendingPod, namespace, optional=STARTS, fields="status.phase=Pending")


class _Template(Shape, frozen=True):
    spec: Tolerant = Tolerant()


class _SetSpec(Shape, frozen=True):
    template: _Template = _Template()


class _SetStatus(Shape, frozen=True):
    number_unavailable: int = 0


class Tolerations(KubeObject, frozen=True):
    """Of a workload's pods."""

    stored_as = "Tolerations"
    spec: _SetSpec = _SetSpec()
    status: _SetStatus = _SetStatus()

    @property
    def pod(self) -> Tolerant:
        return self.spec.template.spec


TOLERATIONS = {
    kind: Objects(f"{kind.lower()}s.apps", Tolerations, optional="which taints workloads tolerate")
    for kind in ("DaemonSet", "Deployment", "StatefulSet")
}
