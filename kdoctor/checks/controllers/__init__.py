"""Controllers that crash because a type that they watch is not served."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.controllers import subject
from kdoctor.checks.controllers.missing_apis import named_in, watched_by_role
from kdoctor.facts.workloads.health import CRASHES, Crash, crash_logs, crashes, termination_summary
from kdoctor.facts.workloads.workloads import workload_of
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import quoted, some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.pod_health import pod_health
from kdoctor.resources.pod_sets import PodSet, pod_set_queries
from kdoctor.resources.sweep import listing

CODES = {
    "controller-api-missing": Code(
        "A pod crashes, and its termination message names a kind or an API version that the "
        "server does not serve.",
        "Apply the CRDs of the controller's own version. Helm never installs or upgrades those in "
        "a chart's crds/ folder after the first install.",
    ),
    "controller-api-suspected": Code(
        "A pod crashes without saying why, and its role lets it watch types that the server does "
        "not serve. Roles often name optional types, so this is only a hint.",
        "Read the logs of the crashed container. If they name one of those types, apply its CRD.",
    ),
}
_PURPOSE = "whether a controller crashes for a missing CRD"
_FEW_NAMESPACES = 10


def run(snapshot: Snapshot) -> list[Finding]:
    homes = _namespaces_with_unready_pods(snapshot)
    queries = [
        pod_health(each)
        for each in (homes if len(homes) <= _FEW_NAMESPACES else [snapshot.options.namespace])
    ]
    snapshot.need(*queries)
    pods = (
        pod for query in queries for pod in snapshot.objects(query) if _should_run(pod.metadata)
    )
    crashed = {_workload(snapshot, pod): crash for pod in pods for crash in crashes(pod)}
    return all_of(_finding(snapshot, *each) for each in crashed.items())


def _pod_set_queries(snapshot: Snapshot) -> dict[tuple[str, str], Objects[PodSet]]:
    queries = pod_set_queries(snapshot.options.namespace, _PURPOSE)
    return {kind: query for kind, query in queries.items() if kind[0] == "apps"}


@derived
def _pod_sets(snapshot: Snapshot) -> list[tuple[ObjectRef, PodSet]]:
    return [
        (each.ref(*kind), each)
        for kind, query in _pod_set_queries(snapshot).items()
        for each in snapshot.objects(query)
    ]


def _namespaces_with_unready_pods(snapshot: Snapshot) -> list[str | None]:
    """Whole pods are costly, so their metadata is counted against what their workloads report."""
    resource = snapshot.discovery.named("pods")
    if resource is None:
        return []
    query: Objects[KubeObject] = replace(
        listing(snapshot, resource, snapshot.options.namespace), optional=_PURPOSE
    )
    snapshot.need(query, *_pod_set_queries(snapshot).values())
    unready = Counter(
        pod.metadata.namespace for pod in snapshot.objects(query) if _should_run(pod.metadata)
    )
    for ref, each in _pod_sets(snapshot):
        unready[ref.namespace] -= each.status.ready_replicas + each.status.number_ready
    return list(+unready)


def _should_run(pod: Metadata) -> bool:
    owners = (each.api_version for each in pod.owner_references)
    return not pod.deletion_timestamp and all(each.startswith("apps/") for each in owners)


def _workload(snapshot: Snapshot, pod: KubeObject) -> ObjectRef:
    ref, sets = pod.ref("", "Pod"), (workload_of(*each) for each in _pod_sets(snapshot))
    return next((each.ref for each in sets if each.has_pod(ref, pod.metadata.labels)), ref)


def _finding(snapshot: Snapshot, workload: ObjectRef, crash: Crash) -> Iterator[Finding]:
    snapshot.need(replace(CRDS, optional=_PURPOSE))  # discovery lags behind them
    named = named_in(crash.message, snapshot.discovery)
    watched = [] if named or crash.ending == "OOMKilled" else watched_by_role(snapshot, crash.pod)
    if not (named or watched):
        return
    lines = (line for line in crash.message.splitlines() if named_in(line, snapshot.discovery))
    words = next(map(quoted, lines), None) or termination_summary(crash)
    says = f"crashes, since the server does not serve {some(named)}"
    summary = "Apply the CRDs that belong to this version of the controller"
    if watched:
        says = f"crashes, and its role names {some(watched)}, which the server does not serve"
        summary = "See whether its log names one of these types; if so, apply that CRD"
    yield Finding(
        code="controller-api-missing" if named else "controller-api-suspected",
        severity="error" if named else "warning",
        object=workload,
        part=CRASHES,
        message=f"{workload} {says}.",
        evidence=(f"the container {crash.container} of Pod {crash.pod.name} ended with {words}",),
        details={"apis": named or watched, "cause": says},
        fix=Fix.manual(summary, crash_logs(snapshot, crash)),
    )


CHECK = Check(
    name="controllers",
    summary="Controllers that crash for a missing CRD or API version, however they were installed.",
    codes=CODES | subject.CODES,
    run=lambda snapshot: subject.with_readiness(snapshot, run(snapshot)),
    explains=lambda _: CODES | subject.CODES,
)
