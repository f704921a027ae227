"""Whether nodes can take pods, the pods that wait, and what workloads tolerate."""

from datetime import datetime

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Condition, KubeObject, Present, Shape
from kdoctor.resources.placement import Taint, Toleration
from kdoctor.resources.pods import PodStatus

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


class _Tolerant(Shape, frozen=True):
    tolerations: tuple[Toleration, ...] = ()

    def tolerates(self, taint: Taint) -> bool:
        return any(each.tolerates(taint) for each in self.tolerations)


class _PendingSpec(_Tolerant, frozen=True):
    node_name: str = ""
    host_network: bool = False
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Present, ...] = ()


class PendingPod(KubeObject, frozen=True):
    stored_as = "PendingPod"
    spec: _PendingSpec = _PendingSpec()
    status: PodStatus = PodStatus()

    def condition(self, name: str) -> str:
        return next((each.status for each in self.status.conditions if each.type == name), "")


def pending_pods(namespace: str | None) -> Objects[PendingPod]:
    return Objects("pods", PendingPod, namespace, optional=STARTS, fields="status.phase=Pending")


class _Template(Shape, frozen=True):
    spec: _Tolerant = _Tolerant()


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
    def pod(self) -> _Tolerant:
        return self.spec.template.spec


TOLERATIONS = {
    kind: Objects(f"{kind.lower()}s.apps", Tolerations, optional="which taints workloads tolerate")
    for kind in ("DaemonSet", "Deployment", "StatefulSet")
}
