"""A scheduler or a controller manager that has stopped."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from kdoctor.checks.controllers.blocked.agent_state import state_of
from kdoctor.checks.controllers.blocked.blockage import (
    PATIENCE,
    Blockage,
    because,
    has_lasted,
    has_waited,
    unscheduled_pods,
    workloads_of,
)
from kdoctor.checks.controllers.blocked.signs import may_have_unscheduled_pods
from kdoctor.facts.objects.names import stems_of, words_of
from kdoctor.facts.workloads.agents import named_like
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, show_duration
from kdoctor.resources.leases import LEASES, Lease
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.readiness import readiness
from kdoctor.resources.scheduling import NODE_STATES, STARTS, PendingPod

_DEFAULT = "default-scheduler"
_MANAGER = "kube-controller-manager"
_WITHOUT_A_LEASE = timedelta(minutes=5)


def blockages(snapshot: Snapshot) -> list[Blockage]:
    return all_of([_of_the_manager(snapshot), _of_schedulers(snapshot)])


def _lease(snapshot: Snapshot, program: str) -> Lease | None:
    query = replace(LEASES, namespace="kube-system", name=program, optional=STARTS)
    return next(iter(snapshot.objects(query)), None)


def _silence(snapshot: Snapshot, lease: Lease) -> timedelta:
    """Its holder's clock may be slow, and the server's is not."""
    times = filter(None, (lease.spec.renew_time, lease.written))
    return snapshot.age(max(times, default=snapshot.now))


def _restart(snapshot: Snapshot, program: str) -> tuple[Advice]:
    words = ("get", "pods", "-l", f"component={program}")
    look = snapshot.options.command("kubectl", *words, namespace="kube-system")
    return (Advice(f"Get {program} running, or ask whoever runs the control plane", look),)


def _of_the_manager(snapshot: Snapshot) -> Iterator[Blockage]:
    lease = _lease(snapshot, _MANAGER)
    if lease is None or (silence := _silence(snapshot, lease)) < lease.lasts + PATIENCE:
        return
    queries = {
        kind: replace(readiness(query.resource, query.namespace), optional=STARTS)
        for kind, query in pod_set_queries(snapshot.options.namespace).items()
        if kind[0] == "apps"
    }
    snapshot.need(*queries.values())
    sets = [(kind, each) for kind, query in queries.items() for each in snapshot.objects(query)]
    # One that runs without leader election leaves the Lease as it was.
    writes = (w.time for _, e in sets for w in e.metadata.managed_fields if w.manager == _MANAGER)
    if any(snapshot.age(each) < silence - lease.lasts for each in writes if each):
        return
    says = f"{_MANAGER} has not renewed its Lease for {show_duration(silence)}"
    evidence = ("without it, no workload gets a pod, and no Service's endpoints change",)
    yield Blockage(
        object=lease.ref("coordination.k8s.io", "Lease"),
        reason="controller-manager",
        cause=Cause(says, _restart(snapshot, _MANAGER), evidence=evidence),
        victims=[
            each.ref(*kind)
            for kind, each in sets
            if each.stated.counts.get("observedGeneration", 0) < each.metadata.generation
        ],
        stops_all=True,
    )


def _of_schedulers(snapshot: Snapshot) -> Iterator[Blockage]:
    if not (snapshot.objects(NODE_STATES) and may_have_unscheduled_pods(snapshot)):
        return
    unseen = (
        pod
        for pod in unscheduled_pods(snapshot)
        if not pod.status.state_of("PodScheduled") and has_waited(snapshot, pod)
    )
    by_name = grouped(unseen, lambda pod: pod.spec.scheduler_name)
    yield from all_of(_blockage(snapshot, *each) for each in sorted(by_name.items()))


def _blockage(snapshot: Snapshot, name: str, pods: list[PendingPod]) -> Iterator[Blockage]:
    waited = max(snapshot.age_of(pod.metadata) for pod in pods)
    cause = (
        _of_the_default(snapshot, pods) if name == _DEFAULT else _of_another(snapshot, name, pods)
    )
    if cause:
        evidence = (
            f"no scheduler has looked at {count(len(pods), 'pod')} in {show_duration(waited)}"
        )
        yield Blockage(
            object=ObjectRef("", "Scheduler", None, name),
            reason="scheduler",
            cause=because(f"pods wait for the scheduler {name}", cause, evidence),
            victims=workloads_of(snapshot, pods),
            stops_all=name == _DEFAULT,
        )


def _of_the_default(snapshot: Snapshot, pods: list[PendingPod]) -> Cause | None:
    """One that holds its Lease may only have a long queue."""
    advice = _restart(snapshot, "kube-scheduler")
    if lease := _lease(snapshot, "kube-scheduler"):
        silence = _silence(snapshot, lease)
        says = f"its Lease has not been renewed for {show_duration(silence)}"
        return Cause(says, advice) if silence > lease.lasts else None
    is_late = any(snapshot.age(each) >= _WITHOUT_A_LEASE for each in _creations(pods))
    return Cause("nothing shows that it runs", advice) if is_late else None


def _creations(pods: list[PendingPod]) -> list[datetime]:
    """A pod whose volume is being made looks the same, though a scheduler is at work on it."""
    times = (each.metadata.creation_timestamp for each in pods if not each.has_claims)
    return [each for each in times if each]


def _of_another(snapshot: Snapshot, name: str, pods: list[PendingPod]) -> Cause | None:
    """A scheduler for batches keeps pods in a queue, so one that is ready is not at fault."""
    if not snapshot.has(*pod_set_queries(None, STARTS).values()):
        return None
    if named := named_like(snapshot, {*stems_of(words_of(name)), "scheduler"}):
        return None if any(each.ready for each in named) else state_of(snapshot, named)
    # A platform's own runs out of sight, and may boot a machine for each pod.
    if not any(has_lasted(snapshot, each) for each in _creations(pods)):
        return None
    look = snapshot.options.command("kubectl", "get", "deployments", "--all-namespaces")
    cure = (
        f"Unless the platform provides {name}, install it again, or take schedulerName out of the "
        "pods' templates"
    )
    return Cause("no workload of that name exists", (Advice(cure, look),))
