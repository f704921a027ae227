"""Which logs of a workload are read, and what they hold."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from kdoctor.facts.workloads.own_pods import has_ended, is_ready, pods_of
from kdoctor.model.logs.excerpt import Excerpt, LogLine
from kdoctor.model.queries import Log, Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import quoted, some
from kdoctor.resources.leases import LEASES, Lease
from kdoctor.resources.pod_health import ContainerStatus, PodHealth

_MOST_PODS = 3
_MOST_CONTAINERS = 6
_LEADERS = "which pod of a controller is its leader"


class ContainerLog(NamedTuple):
    query: Log
    status: ContainerStatus
    excerpt: Excerpt | None  # None if it could not be read

    @property
    def errors(self) -> tuple[LogLine, ...]:
        return self.excerpt.errors if self.excerpt else ()

    @property
    def claiming(self) -> tuple[LogLine, ...]:
        return self.excerpt.claiming if self.excerpt else ()

    def quoting(self, line: LogLine) -> str:
        verb = "logged" if self.query.previous else "logs"
        return f"its container {self.query.container} {verb} {said(line)}"


def said(line: LogLine) -> str:
    times = f" ({line.count:,} times)" if line.count > 1 else ""
    return quoted(line.text) + times + hidden_in(line)


def hidden_in(line: LogLine) -> str:
    named = f", which quotes the value of its variable {some(line.variables)}"
    return named if line.variables else ""


@derived
def live_pods(snapshot: Snapshot, ref: ObjectRef) -> list[PodHealth]:
    """The most troubled first, and then the oldest, which is the likeliest leader.

    A pod that has ended counts only where that is its whole life, as for a Job.
    """

    def trouble(pod: PodHealth) -> tuple[bool, int, datetime]:
        is_calm = not any(each.crash for each in pod.containers)
        return is_calm, -_restarts(pod), pod.metadata.creation_timestamp or snapshot.now

    pods = pods_of(snapshot, ref)
    if ref.kind in ("Pod", "Job", "CronJob"):
        return sorted(pods, key=lambda pod: trouble(pod)[0])
    return sorted((pod for pod in pods if not has_ended(pod)), key=trouble)


def logs_of(
    snapshot: Snapshot, ref: ObjectRef, about: ObjectRef | None = None
) -> list[ContainerLog]:
    pods = _telling_pods(snapshot, ref, any_may_know=about is not None)
    wanted = [each for pod in pods for each in _queries(pod, about)]
    snapshot.need(*(query for query, _ in wanted))
    return [ContainerLog(*each, snapshot.answer(each[0]).value) for each in wanted]


def _telling_pods(snapshot: Snapshot, ref: ObjectRef, any_may_know: bool) -> list[PodHealth]:
    """Replicas fail alike, but only the leader does the work, or else any one of them."""
    pods = [pod for pod in live_pods(snapshot, ref) if pod.node]
    if len(pods) < 2:
        return pods
    holders = _lease_holders(snapshot, leaders_in(snapshot, ref.namespace))
    working = [pod for pod in pods if (ref.namespace, pod.name) in holders]
    working = working or (pods if any_may_know else pods[:1])
    troubled = [pod for pod in pods if not is_ready(pod) or _restarts(pod)][:1]
    return list({pod.name: pod for pod in (*troubled, *working)}.values())[:_MOST_PODS]


def leaders_in(snapshot: Snapshot, namespace: str | None) -> Objects[Lease]:
    """Without `-n`, one list serves all namespaces."""
    return replace(LEASES, namespace=snapshot.options.namespace and namespace, optional=_LEADERS)


@derived
def _lease_holders(snapshot: Snapshot, query: Objects[Lease]) -> set[tuple[str | None, str]]:
    leases = snapshot.objects(query)
    return {(e.metadata.namespace, e.spec.holder_identity.partition("_")[0]) for e in leases}


def _restarts(pod: PodHealth) -> int:
    return sum(each.restart_count for each in pod.containers)


def _queries(pod: PodHealth, about: ObjectRef | None) -> Iterator[tuple[Log, ContainerStatus]]:
    statuses = list(pod.containers) or [ContainerStatus(name) for name in pod.container_names]
    statuses.sort(key=lambda each: (not each.crash, each.ready))
    for status in [each for each in statuses if not _is_silent(pod, each)][:_MOST_CONTAINERS]:
        is_over = bool(status.state.terminated or status.state.waiting)
        yield Log(pod.object, status.name, False, about, is_over, pod.node), status
        if status.last_state.terminated:
            yield Log(pod.object, status.name, True, about, has_ended=True, node=pod.node), status


def _is_silent(pod: PodHealth, status: ContainerStatus) -> bool:
    """It has never run, or it is an init container that has done its work."""
    if status.state.waiting:
        return not status.crash
    ended = status.state.terminated
    return bool(ended and not ended.exit_code and status in pod.status.init_container_statuses)
