"""What a pod needs in order to start. It holds names only: `PodHealth` has the messages."""

from datetime import datetime

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest, Objects
from kdoctor.model.shapes import KubeObject, Named, Present, Shape
from kdoctor.resources.placement import Placement
from kdoctor.resources.pods import Volume, claims_in, ephemeral_claims_in


class _Item(Shape, frozen=True):
    key: str = ""


class Reference(Shape, frozen=True):
    """To a Secret or a ConfigMap, in any of the ways that a pod spells it."""

    name: str = ""
    secret_name: str = ""
    key: str = ""
    items: tuple[_Item, ...] = ()
    optional: bool = False

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key,) if self.key else tuple(each.key for each in self.items)


class _ValueFrom(Shape, frozen=True):
    secret_key_ref: Reference | None = None
    config_map_key_ref: Reference | None = None


class _Variable(Shape, frozen=True):
    name: str = ""
    value_from: _ValueFrom = _ValueFrom()


class _EnvFrom(Shape, frozen=True):
    secret_ref: Reference | None = None
    config_map_ref: Reference | None = None


class _Resources(Shape, frozen=True):
    requests: dict[str, str] = {}
    limits: dict[str, str] = {}


class ContainerPort(Shape, frozen=True):
    container_port: int = 0


class StartContainer(Shape, frozen=True):
    name: str = ""
    image: str = ""
    env: tuple[_Variable, ...] = ()
    env_from: tuple[_EnvFrom, ...] = ()
    volume_mounts: tuple[Named, ...] = ()
    ports: tuple[ContainerPort, ...] = ()
    resources: _Resources = _Resources()
    restart_policy: str = ""  # Always makes an init container a sidecar
    readiness_probe: Present | None = None
    startup_probe: Present | None = None


class _Projection(Shape, frozen=True):
    secret: Reference | None = None
    config_map: Reference | None = None
    service_account_token: Present | None = None


class _Projected(Shape, frozen=True):
    sources: tuple[_Projection, ...] = ()


class StartVolume(Volume, frozen=True):
    secret: Reference | None = None
    config_map: Reference | None = None
    projected: _Projected = _Projected()


class _Gate(Shape, frozen=True):
    condition_type: str = ""


class StartSpec(Placement, frozen=True):
    service_account_name: str = ""
    readiness_gates: tuple[_Gate, ...] = ()
    image_pull_secrets: tuple[Named, ...] = ()
    init_containers: tuple[StartContainer, ...] = ()
    containers: tuple[StartContainer, ...] = ()
    volumes: tuple[StartVolume, ...] = ()
    resources: _Resources = _Resources()  # for the whole pod
    overhead: dict[str, str] = {}

    @property
    def all_containers(self) -> tuple[StartContainer, ...]:
        return self.init_containers + self.containers


class _Running(Shape, frozen=True):
    started_at: datetime | None = None


class _State(Shape, frozen=True):
    running: _Running | None = None


class _ContainerStatus(Shape, frozen=True):
    name: str = ""
    restart_count: int = 0
    state: _State = _State()


class _StartStatus(Shape, frozen=True):
    phase: str = ""
    reason: str = ""  # one word of the kubelet's, such as Evicted
    init_container_statuses: tuple[_ContainerStatus, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()


class PodStart(KubeObject, frozen=True):
    stored_as = "PodStart"
    spec: StartSpec = StartSpec()
    status: _StartStatus = _StartStatus()

    @property
    def claims(self) -> list[str]:
        return claims_in(self.spec.volumes) + ephemeral_claims_in(self.spec.volumes, self.name)

    @property
    def running(self) -> dict[str, datetime | None]:
        """The containers that run, and since when."""
        statuses = self.status.init_container_statuses + self.status.container_statuses
        return {e.name: e.state.running.started_at for e in statuses if e.state.running is not None}


NEEDS = "what pods need in order to start"


def pod_start(namespace: str | None, name: str) -> Objects[PodStart]:
    return Objects("pods", PodStart, namespace, name, optional=NEEDS)


class Keys(Digest):
    """The names of the keys of one Secret or ConfigMap."""

    answer_type = list[str]
    reads_secrets = True

    @property
    def key(self) -> str:
        return f"keys|{self.resource}|{self.namespace}|{self.only}"

    def of(self, objects: list[Json]) -> list[str]:
        named = (each for each in objects if each["metadata"]["name"] == self.only)
        return [key for e in named for part in ("data", "binaryData") for key in e.get(part) or ()]
