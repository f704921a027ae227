"""Deployments, StatefulSets, DaemonSets, CronJobs and pods, in one form."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import Any

from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.facts.objects.deletion_state import in_grace
from kdoctor.facts.objects.names import phrases
from kdoctor.model.queries import Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.shapes import OwnerReference
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS, PodSet, pod_set_queries
from kdoctor.resources.pods import PODS
from kdoctor.resources.sweep import owners_above

SCALED_TO_ZERO = "is scaled to zero"
_COLLECTED = timedelta(seconds=10)


@dataclass(frozen=True)
class Workload:
    ref: ObjectRef
    account: str
    images: tuple[str, ...]
    ready: bool
    state: str  # completes "Deployment ops/operator ..."
    owners: tuple[OwnerReference, ...]
    batch: bool
    labels: dict[str, str] = field(compare=False)
    release: str | None = None
    replicas: int = 1
    leaves_by: datetime | None = None
    lacks_a_daemon: bool = False

    @property
    def identity(self) -> str:
        """Its service account, as `namespace/name`."""
        return f"{self.ref.namespace}/{self.account}"

    @property
    def is_kdoctor(self) -> bool:
        """A cleanup hook may patch everything, and must not take itself for the controller."""
        programs = (image.rpartition("/")[2] for image in self.images)
        name = self.labels.get("app.kubernetes.io/name")
        # A server with a name of its own only borrows the image, as for a sidecar.
        return name == "kdoctor" or ("kdoctor" in programs and (self.batch or not name))

    def wants_more_than(self, pods: int) -> bool:
        return self.lacks_a_daemon or pods < self.replicas

    def has_pod(self, pod: ObjectRef, labels: dict[str, str]) -> bool:
        """By the labels of its template. A workload that is a pod has itself."""
        is_alike = bool(self.labels) and self.labels.items() <= labels.items()
        return pod.key == self.ref.key or (pod.namespace == self.ref.namespace and is_alike)

    @cached_property
    def own_names(self) -> frozenset[str]:
        """The words that its siblings need not share."""
        programs = (image.rpartition("/")[2] for image in self.images)
        label = self.labels.get("app.kubernetes.io/name", "")
        return frozenset().union(*map(phrases, (self.ref.name, label, *programs)))

    @cached_property
    def names(self) -> frozenset[str]:
        """Those, and the words for its service account, its product and its maker."""
        part_of = self.labels.get("app.kubernetes.io/part-of", "")
        return self.own_names.union(*map(phrases, (self.account, part_of, *self.images)))


@derived
def pod_sets(snapshot: Snapshot, inside: str | None = None, optional: str = "") -> list[Workload]:
    snapshot.has(*pod_set_queries(inside, optional).values())  # what is unread counts for this use
    return _pod_sets(snapshot, inside)


@derived
def _pod_sets(snapshot: Snapshot, inside: str | None) -> list[Workload]:
    """Once for all uses, since the names of thousands take a while to work out."""
    return [
        workload_of(each.ref(*kind), each)
        for kind, query in pod_set_queries(inside, "which workloads there are").items()
        for each in snapshot.objects(query)
    ]


@cache
def lists_inside(namespace: str) -> tuple[Objects[Any], ...]:
    return tuple(replace(query, namespace=namespace) for query in (*POD_SETS.values(), PODS))


def selected(
    snapshot: Snapshot, namespace: str | None, selector: dict[str, str] | None, optional: str = ""
) -> list[Workload]:
    """The workloads behind a Service."""
    neighbours = (e for e in pod_sets(snapshot, None, optional) if e.ref.namespace == namespace)
    return [each for each in neighbours if selector and selector.items() <= each.labels.items()]


@derived
def running_pods(
    snapshot: Snapshot, inside: str | None = None, optional: str = ""
) -> list[Workload]:
    """Pods that may be doing work, with one standing for its replicas."""
    pods = {}
    for pod in snapshot.objects(replace(PODS, namespace=inside, optional=optional)):
        meta = pod.metadata
        if pod.finished or (meta.deletion_timestamp and not in_grace(snapshot, meta)):
            continue
        ready = pod.ready and not meta.deletion_timestamp
        state = "is ready" if ready else "is not ready"
        # Pods matter only where their set was not found, so this one may be about to go.
        owned = any(owner.api_version.startswith("apps/") for owner in meta.owner_references)
        workload = Workload(
            ref=pod.object,
            account=pod.spec.account,
            images=pod.spec.images,
            ready=ready,
            state="is shutting down" if meta.deletion_timestamp else state,
            owners=meta.owner_references,
            batch=any(owner.kind == "Job" for owner in meta.owner_references),
            labels=meta.labels,
            release=meta.labels.get("app.kubernetes.io/instance"),
            leaves_by=meta.deletion_timestamp or (snapshot.now + _COLLECTED if owned else None),
        )
        pods[meta.owner_references or meta.uid, workload.state] = workload
    return list(pods.values())


def custom_ancestors(snapshot: Snapshot, workload: Workload) -> set[tuple[str, str]]:
    """The groups and kinds of the custom resources that own it, at any depth."""
    owners = owners_above(snapshot, workload.owners)
    kinds = ((owner.group, owner.kind) for owner in owners)
    return {(group, kind) for group, kind in kinds if group not in BUILT_IN_GROUPS}


def workload_of(ref: ObjectRef, pod_set: PodSet) -> Workload:
    spec, template = pod_set.spec, pod_set.template
    ready = pod_set.status.ready
    if pod_set.metadata.deletion_timestamp:
        ready, state = 0, "is being deleted"
    elif spec.job_template:
        ready, state = (0, "is suspended") if spec.suspend else (1, "is scheduled")
    elif spec.replicas == 0:
        ready, state = 0, SCALED_TO_ZERO
    else:
        state = "is ready" if ready else "has no ready replica"
    return Workload(
        ref=ref,
        account=template.spec.account,
        images=template.spec.images,
        ready=ready > 0,
        state=state,
        owners=pod_set.metadata.owner_references,
        batch=spec.job_template is not None,
        labels=template.metadata.labels,
        release=pod_set.metadata.annotations.get(RELEASE_NAME),
        replicas=spec.replicas or 0,
        leaves_by=pod_set.metadata.deletion_timestamp,
        lacks_a_daemon=pod_set.status.lacks_a_daemon,
    )
