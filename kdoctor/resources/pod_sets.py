"""Deployments, StatefulSets, DaemonSets and CronJobs, which share one shape."""

from dataclasses import replace

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.resources.pods import PodSpec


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
    number_ready: int = 0  # of a DaemonSet, as are the next two
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0

    @property
    def ready(self) -> int:
        return self.ready_replicas + self.number_ready

    @property
    def lacks_a_daemon(self) -> bool:
        """Whether a node that should have a pod of it has none."""
        return self.desired_number_scheduled > max(self.current_number_scheduled, self.number_ready)


class PodSet(KubeObject, frozen=True):
    """Anything that makes pods from a template."""

    stored_as = "PodSet"
    defaults_are_safe = True  # a snapshot without a DaemonSet's numbers has no refusals either
    spec: SetSpec = SetSpec()
    status: SetStatus = SetStatus()

    @property
    def template(self) -> PodTemplate:
        return (self.spec.job_template or self).spec.template


POD_SETS = {
    ("apps", "Deployment"): Objects("deployments.apps", PodSet),
    ("apps", "StatefulSet"): Objects("statefulsets.apps", PodSet),
    ("apps", "DaemonSet"): Objects("daemonsets.apps", PodSet),
    ("batch", "CronJob"): Objects("cronjobs.batch", PodSet),
}


def pod_set_queries(
    namespace: str | None, optional: str = ""
) -> dict[tuple[str, str], Objects[PodSet]]:
    return {k: replace(q, namespace=namespace, optional=optional) for k, q in POD_SETS.items()}
