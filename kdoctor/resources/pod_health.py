"""Why a pod's containers do not run."""

from datetime import datetime
from typing import Any

from msgspec import field
from msgspec.structs import force_setattr

from kdoctor.model.queries import Objects
from kdoctor.model.redaction import hiding, redact
from kdoctor.model.refs import ObjectRef
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import Conditions, KubeObject, Shape


class Detail(Shape, frozen=True):
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def was_killed(self) -> bool:
        """As the kubelet does when a probe fails, so its last words need not be the cause."""
        return self.exit_code in (0, 137, 143)


class State(Shape, frozen=True):
    waiting: Detail | None = None
    running: Detail | None = None
    terminated: Detail | None = None


class ContainerStatus(Shape, frozen=True):
    name: str = ""
    ready: bool = False
    restart_count: int = 0
    state: State = State()
    last_state: State = State()

    @property
    def crash(self) -> Detail | None:
        """How it last ended, if that was badly and it has not recovered."""
        ended = self.state.terminated or self.last_state.terminated
        loops = self.state.waiting is not None and self.state.waiting.reason == "CrashLoopBackOff"
        if self.ready or not (loops or (ended and ended.exit_code)):
            return None
        return ended or Detail("CrashLoopBackOff")


class HealthStatus(Conditions, frozen=True):
    phase: str = ""
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


class PodHealth(KubeObject, frozen=True):
    """`spec` is read for the values that a message must not quote, and is not kept."""

    stored_as = "PodHealth"
    defaults_are_safe = True  # a snapshot without them has no logs either, and says so
    spec: Any = None
    status: HealthStatus = HealthStatus()
    account: str = field(default="default", name="kdoctor.io/account")
    node: str = field(default="", name="kdoctor.io/node")
    container_names: tuple[str, ...] = field(default=(), name="kdoctor.io/containers")

    def __post_init__(self) -> None:
        states = (state for each in self.containers for state in (each.state, each.last_state))
        details = (detail for each in states for detail in (each.waiting, each.terminated))
        with hiding(SecretValues([self.spec])):
            for detail in filter(None, details):
                force_setattr(detail, "message", redact(detail.message))
        if spec := self.spec:
            force_setattr(self, "account", spec.get("serviceAccountName") or self.account)
            force_setattr(self, "node", spec.get("nodeName") or "")
            names = (each.get("name", "") for each in spec.get("containers") or ())
            force_setattr(self, "container_names", tuple(names))
        force_setattr(self, "spec", None)

    @property
    def object(self) -> ObjectRef:
        return self.ref("", "Pod")

    @property
    def has_finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def containers(self) -> tuple[ContainerStatus, ...]:
        return self.status.init_container_statuses + self.status.container_statuses


def pod_health(namespace: str | None, label: str | None = None) -> Objects[PodHealth]:
    return Objects("pods", PodHealth, namespace, labels=label, optional="why pods are not ready")
