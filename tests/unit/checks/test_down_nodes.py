"""Operators that run on every node. A node that is down is one fault, however many it has."""

import pytest

from kdoctor.engine.urgency import root_causes
from tests.lab import objects
from tests.lab.fake_cluster import NOW, FakeCluster, ago, deleted, report, with_uid
from tests.lab.operator_pods import WATCHING, container
from tests.unit.checks.test_blocked_pods import NO_PLUGIN, event, node, pending
from tests.unit.checks.test_failing_operators import BACKING_OFF, at, unready
from tests.unit.checks.test_not_ready import event as event_about

CREATING = {"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}
NO_IMAGE = {"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
RUNNING = container(now=NOW)


def watcher(name, *homes, kind="DaemonSet", state=RUNNING, minutes=60):
    """Its pod is ready on the node `up`, and on no other."""
    spec = {"serviceAccountName": name}
    workload = with_uid(objects.deployment(f"shop/{name}", len(homes), kind, **spec))
    ready = homes.count("up")
    yield workload | {"status": {"numberReady": ready, "numberUnavailable": len(homes) - ready}}
    yield objects.cluster_role(name, objects.rule([""], ["nodes"], WATCHING))
    yield objects.binding(name, f"shop/{name}")
    for home in homes:
        own = RUNNING if home == "up" else state
        yield objects.pod(
            f"shop/{name}-{home}",
            spec | {"nodeName": home},
            owners=[workload],
            metadata={"labels": {"app": name}, "creationTimestamp": ago(minutes=minutes)},
            status={
                "phase": "Running" if own is RUNNING else "Pending",
                "conditions": [{"type": "Ready", "status": str(home == "up")}],
                "containerStatuses": [own],
            },
        )


def agents(*homes, **more):
    return [each for name in ("proxy", "disks", "logs") for each in watcher(name, *homes, **more)]


def found(*manifests):
    return report(FakeCluster(node("up"), *manifests), "controllers").findings


@pytest.mark.parametrize("ready", ["Unknown", "False"])
def test_its_daemon_sets_are_only_symptoms(ready):
    findings = found(node("b", ready=ready), node("c", ready=ready), *agents("up", "b", "c"))
    [cause] = root_causes(findings)
    assert (str(cause.object), cause.severity, len(findings)) == ("Node b", "warning", 4)
    assert cause.details["nodes"] == ["b", "c"]


def test_it_is_an_error_if_an_operator_has_no_other_replica():
    alone = watcher("db", "b", kind="StatefulSet")
    [cause] = root_causes(found(node("b", ready="Unknown"), *agents("up", "b"), *alone))
    assert cause.severity == "error"


def test_a_fault_on_another_node_stays_a_cause():
    broken = watcher("mesh", "up", "b", "c", state=NO_IMAGE)
    findings = found(node("b", ready="Unknown"), node("c"), *agents("up", "b"), *broken)
    [mesh] = (each for each in root_causes(findings) if each.object.name == "mesh")
    assert "cannot be pulled" in mesh.message


def test_with_no_node_left_that_is_the_one_cause():
    cluster = FakeCluster(node("b", ready="Unknown"), pending(), *agents("b"))
    [cause] = root_causes(report(cluster, "controllers").findings)
    assert cause.details["reason"] == "no-node"


@pytest.mark.parametrize(
    "leaving",
    [deleted(node("b", ready="Unknown"), minutes=1), node("b", ready="Unknown", cordoned=True)],
)
def test_one_that_is_being_taken_out_is_no_alarm(leaving):
    assert {each.severity for each in found(leaving, *agents("up", "b"))} == {"info"}


@pytest.mark.parametrize("minutes", [0, 10])
@pytest.mark.parametrize(
    ("ready", "message", "reason"),
    [
        ("False", NO_PLUGIN, "NetworkNotReady"),
        ("False", "CSINode is not yet initialized", "NetworkNotReady"),
        ("True", "", "FailedCreatePodSandBox"),
    ],
)
def test_one_that_is_joining_is_given_time(ready, message, reason, minutes):
    there = agents("up", "b", state=CREATING, minutes=minutes)
    waits = event(there[-1], reason, "the network is not up", "Warning")
    joining = node("b", minutes=minutes, ready=ready, message=message)
    assert bool(found(joining, *there, waits)) == bool(minutes)


@pytest.mark.parametrize("wanted", [2, 0])
def test_a_daemon_set_has_no_pod_at_all(wanted):
    daemon_set, *rights = watcher("speaker")
    del daemon_set["spec"]["replicas"]
    daemon_set["status"] = {"desiredNumberScheduled": wanted, "numberUnavailable": wanted}
    refusal = 'Error creating: pods "a" is forbidden: violates PodSecurity "baseline:latest"'
    said = event_about(daemon_set, "FailedCreate", refusal)
    errors = [(e.severity, "Pod Security" in e.message) for e in found(daemon_set, *rights, said)]
    assert errors == ([("error", True)] if wanted else [])


def test_a_node_without_a_network_does_not_hide_why_its_plugin_fails():
    plugin = watcher("cilium", "up", "b", state=NO_IMAGE)
    findings = found(node("b", ready="False", message=NO_PLUGIN), *plugin)
    assert ["cannot be pulled" in each.message for each in findings] == [True, True]


@pytest.mark.parametrize("minutes", [0, 60])
def test_it_does_not_hide_that_an_operator_has_lost_its_secret(minutes):
    *others, up, down = watcher("proxy", "up", "b", minutes=minutes)
    for each in (up, down):
        each["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]
    leaving = node("b", ready="False", cordoned=True, minutes=minutes)
    secret = objects.manifest("v1", "Secret", "shop/another")
    [cause] = root_causes(found(leaving, *others, up, down, secret))
    assert (cause.severity, "Secret shop/keys" in cause.message) == ("warning", True)


def test_it_does_not_hide_what_an_operator_keeps_failing_at():
    *others, up, down = watcher("acme", "up", "b")
    others[1]["rules"].append(objects.rule(["acme.io"]))
    up["logs"] = {"main": at("[shop/a] no portal", *BACKING_OFF)}
    leaving = node("b", ready="Unknown", cordoned=True)
    findings = found(leaving, *others, up, down, objects.crd(), unready("no portal"))
    assert [(each.code, each.severity) for each in findings] == [("controller-failing", "warning")]
