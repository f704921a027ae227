"""Operators that run on every node. A node that is down is one fault, however many it has."""

import pytest

from kdoctor.engine.urgency import root_causes
from tests.lab import objects
from tests.lab.fake_cluster import NOW, FakeCluster, ago, deleted, report, with_uid
from tests.lab.operator_pods import WATCHING, container, denial
from tests.unit.checks.test_blocked_pods import NO_PLUGIN, event, node, pending
from tests.unit.checks.test_failing_operators import BACKING_OFF, at, unready
from tests.unit.checks.test_not_ready import event as event_about
from tests.unit.checks.test_not_ready import finding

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


QUOTA = 'Error creating: pods "a" is forbidden: exceeded quota: compute'
CRASHING = container(crashing=True, restarts=9, now=NOW)
PROBE_FAILS = RUNNING | {"ready": False}
DOWN = [node(name, ready="Unknown") for name in "bcd"]


def refused(*homes, kind="DaemonSet", lacking=1, minutes=1, **more):
    """A node that is down counts in no number of a DaemonSet that does not tolerate its taint."""
    workload, *rest = watcher("proxy", *homes, kind=kind, **more)
    if kind == "DaemonSet":
        del workload["spec"]["replicas"]
        workload["status"] |= {"currentNumberScheduled": 1, "desiredNumberScheduled": 1 + lacking}
    else:
        workload["spec"]["replicas"] += lacking
    return [workload, *rest, event_about(workload, "FailedCreate", QUOTA, minutes=minutes)]


@pytest.mark.parametrize("kind", ["DaemonSet", "StatefulSet", "Deployment"])
def test_it_does_not_hide_that_other_pods_are_refused(kind):
    scene = *DOWN, *refused("up", "b", kind=kind)
    [cause] = root_causes(found(*scene))
    for each in (cause, finding(f"{kind}/proxy", node("up"), *scene)):
        assert "cannot create a pod: a ResourceQuota forbids it" in each.message
        assert "besides, Pod proxy-b is not ready: its node b has stopped" in str(each.evidence)


def test_ready_pods_do_not_hide_that_a_daemon_set_lacks_others():
    [cause] = found(*refused("up"))
    assert (cause.severity, "ResourceQuota" in cause.message) == ("warning", True)


@pytest.mark.parametrize(
    "scene",
    [refused("up", "b", lacking=0), refused("up", "b", kind="StatefulSet", minutes=30)],
    ids=["no pod is lacking", "the next pod only waits for its turn"],
)
def test_a_refusal_that_is_over_is_no_cause(scene):
    scene[-2]["metadata"]["creationTimestamp"] = ago(minutes=20)
    findings = found(*DOWN, *scene)
    assert [str(each.object) for each in root_causes(findings)] == ["Node b"]
    assert "quota" not in str(findings)


@pytest.mark.parametrize("home", ["up", "e"], ids=["ready", "starting"])
def test_a_refusal_in_the_second_of_a_stateful_sets_last_pod_is_over(home):
    *others, pod, said = refused(home, kind="StatefulSet", state=CREATING)
    pod["metadata"]["creationTimestamp"] = ago(minutes=1)
    assert not found(node("e"), *others, pod, said)


@pytest.mark.parametrize(("state", "says"), [(NO_IMAGE, "be pulled"), (PROBE_FAILS, "its probe")])
def test_many_that_are_down_do_not_hide_the_trouble_of_one_pod(state, says):
    *others, last = watcher("mesh", "up", "b", "c", "d", "e", state=state)
    last["spec"]["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 80}}
    [cause] = found(*DOWN, node("e"), *others, last)
    assert says in cause.message
    assert "its node b has stopped reporting" in str(cause.evidence)


def test_a_pod_that_cannot_start_does_not_hide_a_refusal():
    [cause] = found(node("e"), *refused("up", "e", state=NO_IMAGE))
    assert "cannot be pulled" in cause.message
    assert "besides, it cannot create a pod: a ResourceQuota" in str(cause.evidence)


@pytest.mark.parametrize(("state", "says"), [(CRASHING, "ResourceQuota"), (NO_IMAGE, "be pulled")])
def test_a_crash_does_not_hide_why_other_pods_do_not_start(state, says):
    *others, first, second, said = refused("e", "f", state=CRASHING, lacking=state is CRASHING)
    second["status"]["containerStatuses"] = [state]
    scene = node("e"), node("f"), *others, first, second, said
    by_code = {each.code: each.message for each in root_causes(found(*scene))}
    assert by_code.keys() == {"controller-crashing", "controller-not-ready"}
    assert says in by_code["controller-not-ready"]
    asked = finding("daemonset/proxy", *scene)
    assert "crashes" in asked.message and says in str(asked.evidence)


@pytest.mark.parametrize(
    ("resource", "leads", "follows"),
    [("secrets", "may not", "be pulled"), ("pods", "be pulled", "may not")],
)
def test_a_denial_does_not_hide_a_pod_that_cannot_start(resource, leads, follows):
    workload, *others, up, stuck = watcher("mesh", "up", "e", state=NO_IMAGE)
    workload["status"]["desiredNumberScheduled"] = 2
    up["logs"] = {"main": at(denial("list", resource, account="shop:mesh"), *BACKING_OFF)}
    scene = node("e"), workload, *others, up, stuck, objects.secret("shop/other")
    assert {e.code for e in found(*scene)} == {"controller-forbidden", "controller-not-ready"}
    asked = finding("daemonset/mesh", node("up"), *scene)
    assert leads in asked.message and follows in str(asked.evidence)
