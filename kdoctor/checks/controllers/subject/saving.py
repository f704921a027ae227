"""What a snapshot must hold, so that `why` can tell from it what is not ready."""

from dataclasses import replace

from kdoctor.checks.controllers.subject.custom import own_words
from kdoctor.checks.controllers.subject.services import SERVICE_INPUTS
from kdoctor.checks.controllers.subject.status import READY, has_pods, state_of
from kdoctor.facts.workloads.starting import why_not_started
from kdoctor.facts.workloads.unbound_claims import CLAIM_INPUTS
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.resources.pod_sets import PodSet
from kdoctor.resources.pods import PODS, Pod
from kdoctor.resources.readiness import (
    PURPOSE,
    Readiness,
    Stated,
    StatedCondition,
    WithGeneration,
    readiness,
)
from kdoctor.resources.sweep import by_resource

_BUILT_IN = ("nodes", "persistentvolumes", "ingresses.networking.k8s.io")
_BUILT_IN_GROUPS = ("apps", "batch", "autoscaling")
_MOST_OF_A_TYPE = 1000
_MOST_EXPLAINED = 100


def read_ahead(snapshot: Snapshot) -> None:
    """It reads no log. Pods are many, so only those of namespaces in trouble are read again."""
    every = by_resource(snapshot).values()
    kinds = [each[0].resource for each in every if _is_saved(each[0].resource, len(each))]
    queries = [(kind, readiness(kind.name, None)) for kind in kinds]
    pods = snapshot.objects(replace(PODS, optional=PURPOSE))
    homes = {each.metadata.namespace for each in pods if not each.ready}
    if kind := snapshot.discovery.named("pods"):
        queries += ((kind, readiness("pods", home)) for home in sorted(homes, key=str))
    snapshot.need(*SERVICE_INPUTS, *CLAIM_INPUTS, *(query for _, query in queries))
    states = (
        (ref, state_of(ref, each))
        for kind, query in queries
        for each in snapshot.objects(query)
        for ref in [each.ref(kind.group, kind.kind)]
    )
    unready = [(ref, e) for ref, e in states if e and e != READY and not e.is_idle]
    for_each(lambda each: own_words(snapshot, *each), unready[:_MOST_EXPLAINED])
    for_each(lambda each: _read_pods(snapshot, each[0]), unready[:_MOST_EXPLAINED])


def stand_ins(snapshot: Snapshot, query: Objects[Readiness]) -> list[Readiness]:
    """From the shapes that every snapshot holds, which tell at least whether pods are ready."""
    stated: dict[str, Stated] = {}
    if query.resource == "pods":
        for pod in snapshot.objects(
            Objects("pods", Pod, query.namespace, query.name, optional=PURPOSE)
        ):
            ready = (StatedCondition("Ready", str(pod.ready)),)
            stated[pod.name] = Stated(conditions=ready, phase=pod.status.phase)
    elif query.resource in ("deployments.apps", "statefulsets.apps"):
        for each in snapshot.objects(
            Objects(query.resource, PodSet, query.namespace, query.name, optional=PURPOSE)
        ):
            counts = {"readyReplicas": each.status.ready_replicas}
            stated[each.name] = Stated(counts=counts, replicas=each.spec.replicas)
    return [Readiness(WithGeneration(name), stated=each) for name, each in stated.items()]


def _is_saved(kind: Resource, number: int) -> bool:
    if kind.built_in:
        has_status = kind.group in _BUILT_IN_GROUPS and kind.kind != "ControllerRevision"
        return has_status or kind.name in _BUILT_IN
    return number <= _MOST_OF_A_TYPE


def _read_pods(snapshot: Snapshot, ref: ObjectRef) -> None:
    if has_pods(ref):
        why_not_started(snapshot, ref)
