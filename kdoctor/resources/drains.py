"""What decides whether a pod can leave its node, and whether its replacement can start."""

from msgspec import field
from msgspec.structs import force_setattr

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import (
    KubeObject,
    LabelSelector,
    Metadata,
    Named,
    OwnerReference,
    Present,
    Shape,
)
from kdoctor.resources.placement import Affinity
from kdoctor.resources.pod_start import ContainerPort, StartContainer, StartSpec, StartVolume
from kdoctor.resources.pods import Pod
from kdoctor.resources.volumes import HostPath, volume_details

DRAINS = "whether each pod can leave its node and come back"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class _Capabilities(Shape, frozen=True):
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


class _Profile(Shape, frozen=True):
    type: str = ""


class Security(Shape, frozen=True):
    """The securityContext of a pod or of a container."""

    privileged: bool = False
    allow_privilege_escalation: bool = True
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    capabilities: _Capabilities = _Capabilities()
    seccomp_profile: _Profile = _Profile()


class _Address(Shape, frozen=True):
    host: str = ""


class _Handler(Present, frozen=True):
    http_get: _Address = _Address()
    tcp_socket: _Address = _Address()


class _Lifecycle(Shape, frozen=True):
    post_start: _Handler | None = None
    pre_stop: _Handler | None = None


class _Port(ContainerPort, frozen=True):
    host_port: int = 0
    protocol: str = "TCP"


class _Mount(Named, frozen=True):
    read_only: bool = False


class DrainContainer(StartContainer, frozen=True):
    ports: tuple[_Port, ...] = ()
    volume_mounts: tuple[_Mount, ...] = ()
    security_context: Security = Security()
    readiness_probe: _Handler | None = None
    startup_probe: _Handler | None = None
    liveness_probe: _Handler | None = None
    lifecycle: _Lifecycle = _Lifecycle()

    def __post_init__(self) -> None:
        # A large cluster has hundreds of thousands of variables, and few refer to anything.
        kept = (
            e for e in self.env if e.value_from.secret_key_ref or e.value_from.config_map_key_ref
        )
        force_setattr(self, "env", tuple(kept))

    @property
    def calls_a_host(self) -> bool:
        probes = self.readiness_probe, self.startup_probe, self.liveness_probe
        handlers = (*probes, self.lifecycle.post_start, self.lifecycle.pre_stop)
        return any(each.http_get.host or each.tcp_socket.host for each in handlers if each)


class _EmptyDir(Shape, frozen=True):
    medium: str = ""


class DrainVolume(StartVolume, frozen=True):
    empty_dir: _EmptyDir | None = None
    host_path: HostPath | None = None


class Neighbours(Shape, frozen=True):
    """A term of a pod affinity or anti-affinity."""

    label_selector: LabelSelector | None = None
    topology_key: str = ""
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class Spread(Neighbours, frozen=True):
    max_skew: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class _PodAffinity(Shape, frozen=True):
    required: tuple[Neighbours, ...] = field(default=(), name=_REQUIRED)


class _Affinity(Affinity, frozen=True):
    pod_affinity: _PodAffinity = _PodAffinity()
    pod_anti_affinity: _PodAffinity = _PodAffinity()


class DrainSpec(StartSpec, frozen=True):
    init_containers: tuple[DrainContainer, ...] = ()
    containers: tuple[DrainContainer, ...] = ()
    volumes: tuple[DrainVolume, ...] = ()
    affinity: _Affinity = _Affinity()
    topology_spread_constraints: tuple[Spread, ...] = ()
    restart_policy: str = "Always"
    termination_grace_period_seconds: int = 30
    priority_class_name: str = ""
    runtime_class_name: str = ""
    security_context: Security = Security()
    host_network: bool = False
    host_pid: bool = field(default=False, name="hostPID")
    host_ipc: bool = field(default=False, name="hostIPC")
    host_users: bool = True
    os: Named = Named()

    @property
    def all_containers(self) -> tuple[DrainContainer, ...]:
        return self.init_containers + self.containers

    @property
    def likeness(self) -> object:
        """What it runs, reads and keeps. The name of a token's volume differs in every pod."""
        programs = ((each.image, each.env, each.env_from) for each in self.all_containers)
        inputs = ((each.secret, each.config_map, each.projected) for each in self.volumes)
        data = ((each.empty_dir, each.host_path) for each in self.volumes)
        return self.restart_policy, *programs, *inputs, *data


class Owner(OwnerReference, frozen=True):
    controller: bool = False


class _Metadata(Metadata, frozen=True):
    owner_references: tuple[Owner, ...] = ()


class DrainPod(Pod, frozen=True):
    stored_as = "DrainPod"
    metadata: _Metadata = _Metadata()
    spec: DrainSpec = DrainSpec()  # type: ignore[assignment]

    @property
    def controller(self) -> Owner | None:
        return next((each for each in self.metadata.owner_references if each.controller), None)


DRAIN_PODS = Objects("pods", DrainPod, optional=DRAINS)


class _Template(Shape, frozen=True):
    spec: DrainSpec = DrainSpec()


class _Partition(Shape, frozen=True):
    partition: int = 0


class _Strategy(Shape, frozen=True):
    rolling_update: _Partition = _Partition()


class _Ordinals(Shape, frozen=True):
    start: int = 0


class _SetSpec(Shape, frozen=True):
    pod_management_policy: str = "OrderedReady"
    ordinals: _Ordinals = _Ordinals()
    template: _Template = _Template()
    update_strategy: _Strategy = _Strategy()


class _Revisions(Shape, frozen=True):
    update_revision: str = ""


class RevisedSet(KubeObject, frozen=True):
    """A StatefulSet, whose next pods may differ from those that run."""

    stored_as = "RevisedSet"
    spec: _SetSpec = _SetSpec()
    status: _Revisions = _Revisions()


REVISED_SETS = Objects("statefulsets.apps", RevisedSet, optional=DRAINS)


class _Cause(Shape, frozen=True):
    type: str = ""


class _FailureRule(Shape, frozen=True):
    action: str = ""
    on_pod_conditions: tuple[_Cause, ...] = ()


class _FailurePolicy(Shape, frozen=True):
    rules: tuple[_FailureRule, ...] = ()


class _JobSpec(Shape, frozen=True):
    backoff_limit: int = 6
    pod_failure_policy: _FailurePolicy = _FailurePolicy()


class _JobStatus(Shape, frozen=True):
    failed: int = 0


class RetriedJob(KubeObject, frozen=True):
    stored_as = "RetriedJob"
    spec: _JobSpec = _JobSpec()
    status: _JobStatus = _JobStatus()

    def fails_if_drained(self, pods: int, is_eviction: bool) -> bool:
        """A pod that is plainly deleted gets no condition."""
        rules = self.spec.pod_failure_policy.rules if is_eviction else ()
        told = (e.action for e in rules if _Cause("DisruptionTarget") in e.on_pod_conditions)
        action = next(told, "Count")
        is_spent = self.status.failed + pods > self.spec.backoff_limit
        return action == "FailJob" or (action == "Count" and is_spent)


RETRIED_JOBS = Objects("jobs.batch", RetriedJob, optional=DRAINS)


class _QuotaSpec(Shape, frozen=True):
    scopes: tuple[str, ...] = ()
    scope_selector: Present | None = None


class _QuotaStatus(Shape, frozen=True):
    hard: dict[str, str] = {}
    used: dict[str, str] = {}


class Quota(KubeObject, frozen=True):
    stored_as = "Quota"
    spec: _QuotaSpec = _QuotaSpec()
    status: _QuotaStatus = _QuotaStatus()


QUOTAS = Objects("resourcequotas", Quota, optional=DRAINS)


BOUND_VOLUMES = volume_details(DRAINS)


class _Scaled(Shape, frozen=True):
    kind: str = ""
    name: str = ""


class _AutoscalerSpec(Shape, frozen=True):
    scale_target_ref: _Scaled = _Scaled()
    min_replicas: int = 1
    max_replicas: int = 1


class Autoscaler(KubeObject, frozen=True):
    stored_as = "Autoscaler"
    spec: _AutoscalerSpec = _AutoscalerSpec()


AUTOSCALERS = Objects("horizontalpodautoscalers.autoscaling", Autoscaler, optional=DRAINS)


def names_of(resource: str) -> Objects[KubeObject]:
    """The same list as the sweep's, so that a full `check` reads it once."""
    return Objects(resource, KubeObject, optional=DRAINS)
