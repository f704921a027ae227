"""Deployments, StatefulSets, DaemonSets, CronJobs and pods, in one form."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kdoctor.evidence.deletion import in_grace
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, split_api_version
from kdoctor.model.shapes import Conditions, KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, derived


class Container(Shape, frozen=True):
    image: str = ""


class ClaimSource(Shape, frozen=True):
    claim_name: str = ""


class Ephemeral(Shape, frozen=True):
    pass


class Volume(Shape, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Ephemeral | None = None


class PodSpec(Shape, frozen=True):
    service_account_name: str = ""
    node_name: str = ""
    containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()


class PodStatus(Conditions, frozen=True):
    phase: str = ""


class Pod(KubeObject, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def object(self) -> ObjectRef:
        return self.ref("", "Pod")

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    def mounts(self, claim: str) -> bool:
        return any(
            (volume.persistent_volume_claim and volume.persistent_volume_claim.claim_name == claim)
            or (volume.ephemeral is not None and f"{self.name}-{volume.name}" == claim)
            for volume in self.spec.volumes
        )


class TemplateLabels(Shape, frozen=True):
    labels: dict[str, str] = {}


class PodTemplate(Shape, frozen=True):
    metadata: TemplateLabels = TemplateLabels()
    spec: PodSpec = PodSpec()


class JobSpec(Shape, frozen=True):
    template: PodTemplate = PodTemplate()


class JobTemplate(Shape, frozen=True):
    spec: JobSpec = JobSpec()


class SetSpec(JobSpec, frozen=True):
    replicas: int | None = None
    job_template: JobTemplate | None = None
    suspend: bool = False


class SetStatus(Shape, frozen=True):
    ready_replicas: int = 0
    number_ready: int = 0


class PodSet(KubeObject, frozen=True):
    """Anything that makes pods from a template."""

    spec: SetSpec = SetSpec()
    status: SetStatus = SetStatus()


_COLLECTED = timedelta(seconds=10)

PODS = Objects("pods", Pod)
POD_SETS = {
    ("apps", "Deployment"): Objects("deployments.apps", PodSet),
    ("apps", "StatefulSet"): Objects("statefulsets.apps", PodSet),
    ("apps", "DaemonSet"): Objects("daemonsets.apps", PodSet),
    ("batch", "CronJob"): Objects("cronjobs.batch", PodSet),
}


@dataclass(frozen=True)
class Workload:
    ref: ObjectRef
    account: str
    images: tuple[str, ...]  # each image's last path element, without its tag
    ready: bool
    state: str  # completes "Deployment ops/operator ..."
    owner_groups: tuple[str, ...]
    batch: bool
    labels: dict[str, str] = field(compare=False)
    replicas: int = 1
    leaves_by: datetime | None = None

    @property
    def is_kdoctor(self) -> bool:
        """A cleanup hook may patch everything, and must not take itself for the controller."""
        return "kdoctor" in (*self.images, self.labels.get("app.kubernetes.io/name"))


@derived
def pod_sets(snapshot: Snapshot) -> list[Workload]:
    return [
        _from_set(each.ref(*kind), each)
        for kind, query in POD_SETS.items()
        for each in snapshot.objects(query)
    ]


@derived
def running_pods(snapshot: Snapshot) -> list[Workload]:
    """Pods that may be doing work, with one standing for its replicas."""
    pods = {}
    for pod in snapshot.objects(PODS):
        meta = pod.metadata
        if pod.finished or (meta.deletion_timestamp and not in_grace(snapshot, meta)):
            continue
        ready = pod.status.condition("Ready").status == "True" and not meta.deletion_timestamp
        state = "is ready" if ready else "is not ready"
        # Pods matter only where their set was not found, so this one may be about to go.
        owned = "apps" in _owner_groups(pod)
        workload = Workload(
            ref=pod.object,
            account=pod.spec.service_account_name or "default",
            images=tuple(_image_names(pod.spec)),
            ready=ready,
            state="is shutting down" if meta.deletion_timestamp else state,
            owner_groups=_owner_groups(pod),
            batch=any(owner.kind == "Job" for owner in meta.owner_references),
            labels=meta.labels,
            leaves_by=meta.deletion_timestamp or (snapshot.now + _COLLECTED if owned else None),
        )
        pods[meta.owner_references or meta.uid, workload.state] = workload
    return list(pods.values())


def _from_set(ref: ObjectRef, pod_set: PodSet) -> Workload:
    spec = pod_set.spec
    template = spec.job_template.spec.template if spec.job_template else spec.template
    ready = pod_set.status.ready_replicas + pod_set.status.number_ready
    if pod_set.metadata.deletion_timestamp:
        ready, state = 0, "is being deleted"
    elif spec.job_template:
        ready, state = (0, "is suspended") if spec.suspend else (1, "is scheduled")
    elif spec.replicas == 0:
        ready, state = 0, "is scaled to zero"
    else:
        state = "is ready" if ready else "has no ready replica"
    return Workload(
        ref=ref,
        account=template.spec.service_account_name or "default",
        images=tuple(_image_names(template.spec)),
        ready=ready > 0,
        state=state,
        owner_groups=_owner_groups(pod_set),
        batch=spec.job_template is not None,
        labels=template.metadata.labels,
        replicas=spec.replicas or 0,
    )


def _image_names(spec: PodSpec) -> Iterator[str]:
    for container in spec.containers:
        yield container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _owner_groups(obj: KubeObject) -> tuple[str, ...]:
    return tuple(split_api_version(owner.api_version)[0] for owner in obj.metadata.owner_references)
