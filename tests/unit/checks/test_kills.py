"""Containers and pods that are ended from outside, in the words of a real kubelet."""

import pytest

from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, examined, report
from tests.unit.checks.test_failing_operators import container, found, scene

REFUSED = "dial tcp 10.0.0.8:8081: connect: connection refused"
PROBE = f'the container main fails its liveness probe: "{REFUSED}"'
BYE = {"main previous": "INFO shutting down"}


def event(reason, message, pod="acme-operator-1", uid="", kind="Warning", **since):
    about = {"kind": "Pod", "namespace": "ops", "name": pod, "uid": uid}
    fields = {"type": kind, "reason": reason, "message": message, "involvedObject": about}
    fields["lastTimestamp"] = ago(**(since or {"seconds": 35}))
    return objects.manifest("v1", "Event", f"ops/{reason.lower()}{uid}", **fields)


def killing(name="main", **since):
    message = f"Container {name} failed liveness probe, will be restarted"
    return event("Killing", message, kind="Normal", **since)


UNHEALTHY = event("Unhealthy", f"Liveness probe failed: {REFUSED}")
HOOK = event("FailedPostStartHook", "PostStartHook failed")


@pytest.mark.parametrize("crashing", [True, False], ids=["backing off", "ready between kills"])
@pytest.mark.parametrize(
    ("code", "events", "says"),
    [
        (143, [UNHEALTHY], PROBE),
        (1, [UNHEALTHY, killing()], PROBE),
        (0, [UNHEALTHY, killing(minutes=20)], PROBE),
        (137, [killing()], "the container main fails its liveness probe."),
        (143, [HOOK], "a postStart hook of its pod fails"),
        (137, [], "the container main gets SIGKILL"),
        (1, [UNHEALTHY], "with exit code 1."),
        (1, [UNHEALTHY, killing(minutes=20)], "with exit code 1."),
        (143, [UNHEALTHY, killing("proxy")], "with exit code 143"),
    ],
)
def test_the_headline_names_who_ended_it(crashing, code, events, says):
    [finding] = found(BYE, container(restarts=5, crashing=crashing, exitCode=code), more=events)
    assert says in finding.message


def test_an_earlier_kill_is_evidence():
    [finding] = found(BYE, container(restarts=5), more=[UNHEALTHY, killing(minutes=20)])
    assert f"it was killed before, since {PROBE}" in finding.evidence


@pytest.mark.parametrize("events", [[], [killing()]], ids=["SIGKILL", "probe"])
def test_a_rollout_whose_pods_are_killed_can_be_undone(events):
    cluster = scene(BYE, container(restarts=5, crashing=True, exitCode=137), more=events)
    cluster[2]["metadata"]["generation"] = 2
    cluster[2]["status"] |= {"replicas": 2, "updatedReplicas": 1}
    [finding] = report(FakeCluster(*cluster), "controllers").findings
    assert [each.command for each in finding.advice[1:]] == [
        "kubectl rollout undo deployment/acme-operator -n ops"
    ]


def lost(*minutes, reason="Evicted", pod="acme-operator-1", kind="Warning"):
    return [event(reason, "no room", pod, f"u{n}", kind, minutes=m) for n, m in enumerate(minutes)]


def of_a_stateful_set(events):
    cluster = scene({}, more=events)
    cluster[2]["kind"] = "StatefulSet"
    cluster[3]["metadata"]["creationTimestamp"] = ago(seconds=30)
    return report(FakeCluster(*cluster), "controllers").findings


@pytest.mark.parametrize(
    ("events", "says"),
    [
        (lost(0, 0, 0), 'evicts its pods: "no room"'),
        (lost(9, 19, 29), 'evicts its pods: "no room"'),
        (lost(0, 0, 0, reason="OutOfcpu"), "rejects its pods (OutOfcpu)"),
    ],
)
def test_pods_that_keep_being_lost(events, says):
    [finding] = of_a_stateful_set(events)
    assert (finding.code, finding.severity) == ("controller-not-ready", "warning")
    assert says in finding.message


@pytest.mark.parametrize(
    "events",
    [
        lost(0, 1),
        lost(5, 5, 5, 5),
        lost(0, 1, 90),
        lost(0, 1, 2, reason="Unhealthy"),
        lost(0, 1, 2, pod="acme-operator-db-1"),
        lost(0, 1, 2, kind="Normal"),
        lost(0, 1, 2, reason="OutOfSync"),
    ],
    ids=[
        *("twice", "a burst that is over", "long ago", "no loss", "another's pods"),
        *("Karpenter drains nodes", "no resource"),
    ],
)
def test_losses_that_are_no_pattern(events):
    assert of_a_stateful_set(events) == ()


@pytest.mark.parametrize(("phase", "findings"), [("Failed", 1), ("Running", 0)])
def test_one_node_keeps_failing_the_pods_of_a_daemon_set(phase, findings):
    *cluster, agents, pod, widget = scene({})
    agents |= {"kind": "DaemonSet", "status": {"numberAvailable": 4, "desiredNumberScheduled": 5}}
    pods = [
        pod | {"metadata": pod["metadata"] | {"name": f"acme-operator-node{n}"}} for n in range(5)
    ]
    pods[0]["metadata"]["creationTimestamp"] = ago(seconds=30)
    pods[0]["status"] = pod["status"] | {"phase": phase}
    events = lost(0, 2, 3, reason="OutOfcpu", pod="acme-operator-xxxxx")
    result = report(FakeCluster(*cluster, agents, *pods, widget, *events), "controllers")
    assert ["(OutOfcpu)" in each.message for each in result.findings] == findings * [True]


@pytest.mark.parametrize(("minutes", "reads_events"), [(5, True), (90, False)])
def test_an_eviction_of_long_ago_costs_no_request(minutes, reads_events):
    cluster = scene({}, more=lost(0))
    evicted = objects.pod("ops/acme-operator-0", status={"phase": "Failed"})
    for pod in (cluster[3], evicted):
        pod["metadata"] |= {"labels": {"app": "acme-operator"}}
        pod["metadata"] |= {"creationTimestamp": ago(minutes=minutes)}
    asked = examined(FakeCluster(*cluster, evicted), "controllers").snapshot.queries
    assert any("involvedObject.kind=Pod" in each.key for each in asked) == reads_events
