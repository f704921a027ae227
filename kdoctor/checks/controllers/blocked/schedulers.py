"""Pods that no scheduler has looked at."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from kdoctor.checks.controllers.blocked.agent_state import state_of
from kdoctor.checks.controllers.blocked.blockage import (
    Blockage,
    because,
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
from kdoctor.resources.leases import LEASES
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.scheduling import NODE_STATES, STARTS, PendingPod

_DEFAULT = "default-scheduler"
_LEASE = replace(LEASES, namespace="kube-system", name="kube-scheduler", optional=STARTS)
_WITHOUT_A_LEASE = timedelta(minutes=5)


def blockages(snapshot: Snapshot) -> list[Blockage]:
    if not (snapshot.objects(NODE_STATES) and may_have_unscheduled_pods(snapshot)):
        return []
    unseen = (
        pod
        for pod in unscheduled_pods(snapshot)
        if not pod.condition("PodScheduled") and has_waited(snapshot, pod)
    )
    by_name = grouped(unseen, lambda pod: pod.spec.scheduler_name)
    return all_of(_blockage(snapshot, *each) for each in sorted(by_name.items()))


def _blockage(snapshot: Snapshot, name: str, pods: list[PendingPod]) -> Iterator[Blockage]:
    waited = max(snapshot.age(pod.metadata.creation_timestamp or snapshot.now) for pod in pods)
    cause = _of_the_default(snapshot, waited) if name == _DEFAULT else _of_another(snapshot, name)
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


def _of_the_default(snapshot: Snapshot, waited: timedelta) -> Cause | None:
    """One that holds its Lease may only have a long queue."""
    words = ("get", "pods", "-l", "component=kube-scheduler")
    look = snapshot.options.command("kubectl", *words, namespace="kube-system")
    advice = (Advice("Get kube-scheduler running, or ask whoever runs the control plane", look),)
    for lease in snapshot.objects(_LEASE):
        silence = snapshot.age(lease.spec.renew_time or lease.written or snapshot.now)
        says = f"its Lease has not been renewed for {show_duration(silence)}"
        return Cause(says, advice) if silence > lease.lasts else None
    return Cause("nothing shows that it runs", advice) if waited >= _WITHOUT_A_LEASE else None


def _of_another(snapshot: Snapshot, name: str) -> Cause | None:
    """A scheduler for batches keeps pods in a queue, so one that is ready is not at fault."""
    if not snapshot.has(*pod_set_queries(None, STARTS).values()):
        return None
    if named := named_like(snapshot, {*stems_of(words_of(name)), "scheduler"}):
        return None if any(each.ready for each in named) else state_of(snapshot, named)
    look = snapshot.options.command("kubectl", "get", "deployments", "--all-namespaces")
    cure = f"Install {name} again, or take schedulerName out of the pods' templates"
    return Cause("no workload of that name exists", (Advice(cure, look),))
