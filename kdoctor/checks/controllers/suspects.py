"""The workloads that are worth a closer look: all operators, and whatever else crashes."""

from kdoctor.checks.controllers import operators
from kdoctor.checks.controllers.blocked.signs import homes_of_unready, short_daemon_sets
from kdoctor.checks.controllers.operators import PURPOSE
from kdoctor.facts.workloads.crashes import crashes_of
from kdoctor.facts.workloads.logs import leaders_in, live_pods
from kdoctor.facts.workloads.missing_inputs import lost_input
from kdoctor.facts.workloads.own_pods import is_ready, label_of, pod_listing, pods_by_namespace
from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Objects, Query
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived, for_each, paired, where
from kdoctor.resources.pod_health import PodHealth, pod_health
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.pod_start import PodStart


def suspects(snapshot: Snapshot) -> list[Workload]:
    """The subject of `why`, troubled operators, other crashing workloads, and quiet operators."""
    sets = pod_set_queries(snapshot.options.namespace, PURPOSE).values()
    snapshot.need(*operators.INPUTS, *sets, *pod_listing(snapshot))
    known = _operators(snapshot)
    homes = namespaces_with_unready_pods(snapshot)
    snapshot.need(*map(pod_health, homes), *(q for e in known for q in _inputs_of(snapshot, e)))
    troubled = where(lambda each: _is_troubled(snapshot, each), known)
    pods = (pod for home in homes for pod in snapshot.objects(pod_health(home)))
    crashing = for_each(lambda pod: _workload(snapshot, pod), filter(_crashes, pods))
    # One that has lost a right or a CRD stays Ready, and only its log tells.
    quiet = [each for each in known if _lean_pods(snapshot, each)]
    quiet.sort(key=lambda each: not operators.extends_kubernetes(snapshot, each))
    quiet.sort(key=lambda each: not operators.may_lack_something(snapshot, each))
    return list(dict.fromkeys([*_subject(snapshot), *troubled, *crashing, *quiet]))


@derived
def _operators(snapshot: Snapshot) -> list[Workload]:
    return [each for each in _sets(snapshot) if operators.is_operator(snapshot, each)]


def _sets(snapshot: Snapshot) -> list[Workload]:
    return pod_sets(snapshot, snapshot.options.namespace, PURPOSE)


@derived
def _sets_by_namespace(snapshot: Snapshot) -> dict[str | None, list[Workload]]:
    return grouped(_sets(snapshot), lambda each: each.ref.namespace)


def _should_run(pod: Metadata) -> bool:
    owners = (each.api_version for each in pod.owner_references)
    return not pod.deletion_timestamp and all(each.startswith("apps/") for each in owners)


@derived
def namespaces_with_unready_pods(snapshot: Snapshot) -> list[str | None]:
    pods = (pod for those in pods_by_namespace(snapshot).values() for pod in those)
    return homes_of_unready(snapshot, filter(_should_run, pods), PURPOSE)


def _inputs_of(snapshot: Snapshot, workload: Workload) -> list[Query]:
    """All in one round, since each round examines every workload anew."""
    if not (lean := _lean_query(snapshot, workload)):
        return []
    home = workload.ref.namespace
    leaders = [leaders_in(snapshot, home)] if workload.replicas > 1 else []
    is_read = home in namespaces_with_unready_pods(snapshot)
    return [*lean, pod_health(home, None if is_read else lean[0].labels), *leaders]


def _lean_pods(snapshot: Snapshot, workload: Workload) -> list[PodStart]:
    """Without their messages, which would have to be redacted."""
    pods = (pod for query in _lean_query(snapshot, workload) for pod in snapshot.objects(query))
    return [each for each in pods if workload.has_pod(each.ref("", "Pod"), each.metadata.labels)]


def _lean_query(snapshot: Snapshot, workload: Workload) -> list[Objects[PodStart]]:
    """None if it has no pods."""
    home, label = workload.ref.namespace, label_of(snapshot, workload.ref)
    neighbours = filter(_should_run, pods_by_namespace(snapshot).get(home, ()))
    has_any = any(workload.labels.items() <= each.labels.items() for each in neighbours)
    return [Objects("pods", PodStart, home, labels=label, optional=PURPOSE)] if has_any else []


def _is_troubled(snapshot: Snapshot, workload: Workload) -> bool:
    ref = workload.ref
    if not workload.ready and (workload.replicas or ref.key in short_daemon_sets(snapshot)):
        return True
    if ref.namespace not in namespaces_with_unready_pods(snapshot):
        pods = _lean_pods(snapshot, workload)
        if not any(each.restart_count for pod in pods for each in pod.status.container_statuses):
            return False
    is_unready = not all(map(is_ready, live_pods(snapshot, ref)))
    return is_unready or any(crashes_of(snapshot, ref))


def lost_inputs(snapshot: Snapshot) -> list[tuple[Workload, Cause]]:
    """Operators that run on, though a Secret or a ConfigMap that they started with has gone."""
    known = (each for each in _operators(snapshot) if each.ready)
    pods = [(each, pod) for each in known for pod in _newest(snapshot, each)]
    causes = paired(lambda each: lost_input(snapshot, each[1]), pods)
    return [(each, cause) for (each, _), cause in causes]


def _newest(snapshot: Snapshot, workload: Workload) -> list[PodStart]:
    """An old pod may still use what its template no longer does."""
    pods = _lean_pods(snapshot, workload)
    own = (each for each in pods if each.running)
    return sorted(own, key=lambda each: each.metadata.creation_timestamp or snapshot.now)[-1:]


def _crashes(pod: PodHealth) -> bool:
    has_a_crash = any(each.crash for each in pod.containers)
    return has_a_crash and _should_run(pod.metadata) and not pod.has_finished


def _workload(snapshot: Snapshot, pod: PodHealth) -> Workload:
    """The one that it belongs to, or else the pod itself."""
    for each in _sets_by_namespace(snapshot).get(pod.metadata.namespace, ()):
        if each.has_pod(pod.object, pod.metadata.labels) and pod in live_pods(snapshot, each.ref):
            return each
    return _bare(pod)


def _bare(pod: PodHealth) -> Workload:
    owners, labels = pod.metadata.owner_references, pod.metadata.labels
    return Workload(pod.object, pod.account, (), False, "", owners, batch=False, labels=labels)


def _subject(snapshot: Snapshot) -> list[Workload]:
    if not (ref := snapshot.options.inquiry.subject):
        return []
    pods = live_pods(snapshot, ref) if (ref.group, ref.kind) == ("", "Pod") else ()
    pods = [each for each in pods if not each.metadata.deletion_timestamp]  # as `pods` tells
    return [*(each for each in _sets(snapshot) if each.ref.key == ref.key), *map(_bare, pods)]
