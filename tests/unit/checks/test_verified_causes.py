"""What a log or a status only hints at is looked up in the cluster."""

import pytest

from kdoctor.checks.finalizers.waits.protections import Referrers
from kdoctor.engine.gather import answered
from kdoctor.facts.workloads.old_secrets import old_certificate
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location, ObjectRef
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, deleted, operator, options_of, report, with_uid
from tests.lab.operator_pods import WATCHING
from tests.unit.checks.test_failing_operators import NO_SECRETS, container, found, scene

SERVICES = objects.rule([""], ["services"], ("get", "list", "watch"))
NO_SYNC = "FATAL failed to sync *v1.Pod: context deadline exceeded with timeout 1m0s"


def test_an_informer_that_times_out_is_held_against_rbac():
    (lacking,) = found({"main previous": NO_SYNC}, container(crashing=True), rules=[SERVICES])
    assert lacking.code == "controller-forbidden"
    assert "--verb=get,list,watch --resource=pods" in lacking.fix.command

    pods = objects.rule([""], ["pods"], WATCHING)
    (other,) = found({"main previous": NO_SYNC}, container(crashing=True), rules=[pods])
    assert other.code == "controller-crashing"


@pytest.mark.parametrize(
    ("verbs", "codes"), [(("list", "watch"), ["controller-forbidden"]), (("get",), [])]
)
def test_what_watches_the_whole_cluster_is_a_controller(verbs, codes):
    rules = [objects.rule([""], ["services"], verbs)]
    assert [each.code for each in found({"main": NO_SECRETS}, rules=rules)] == codes


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ([objects.secret("ops/login")], "Create Secret login again"),
        ([objects.secret("shop/login")], "Fix what it reports"),
        ([deleted(objects.namespace("shop"))], "Secret shop/login cannot be created again"),
    ],
)
def test_what_a_stuck_object_cannot_find_is_looked_up(more, advice):
    condition = {"type": "Ready", "status": "False", "message": 'secrets "login" not found'}
    held = objects.widget("shop/a", metadata={"finalizers": ["acme.io/cleanup"]})
    held["status"] = {"conditions": [condition]}
    more = [deleted(held), objects.secret("shop/other"), *more]
    (stuck,) = found({}, more=more, check="finalizers")
    assert stuck.advice[0].summary.startswith(advice)


@pytest.mark.parametrize(
    ("others", "verb"), [([], "delete"), (["kubernetes.io/pv-protection"], "describe")]
)
def test_an_attachment_that_was_left_behind_is_deleted(others, verb):
    volume = deleted(objects.volume("external-attacher/disk-acme-io", *others))
    spec = {"source": {"persistentVolumeName": volume["metadata"]["name"]}}
    attachment = objects.manifest("storage.k8s.io/v1", "VolumeAttachment", "csi-1", spec=spec)
    attacher = operator("csi-attacher", objects.rule([""], ["persistentvolumes"]))
    stuck = report(FakeCluster(volume, attachment, *attacher), "finalizers").findings
    commands = [each.command for finding in stuck for each in finding.advice]
    assert commands == [f"kubectl {verb} volumeattachment/csi-1"]
    assert ("has unmounted it" in stuck[0].advice[0].summary) == (verb == "delete")


@pytest.mark.parametrize(("spared", "is_a_circle"), [("ops", True), ("kube-system", False)])
def test_a_webhook_that_keeps_its_own_node_from_getting_ready(spared, is_a_circle):
    selector = {"key": "name", "operator": "NotIn", "values": [spared, "ops"]}
    config = objects.client_config("ops/guard")
    hook = objects.webhook("guard.acme.io", config, [""], ["pods"], ["CREATE"])
    hook |= {"failurePolicy": "Fail", "namespaceSelector": {"matchExpressions": [selector]}}
    service = objects.service("ops/guard")
    service["spec"]["selector"] = {"app": "guard"}
    refused = {"type": "PodScheduled", "status": "False", "message": "0/1 nodes are available"}
    status = {"phase": "Pending", "conditions": [refused]}
    taints = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    cluster = FakeCluster(
        *(objects.namespace(e, metadata={"labels": {"name": e}}) for e in ("ops", "kube-system")),
        objects.webhook_configuration("guard", hook),
        service,
        objects.deployment("ops/guard"),
        objects.pod("ops/guard-1", metadata={"labels": {"app": "guard"}}, status=status),
        objects.deployment("kube-system/calico-node", kind="DaemonSet"),
        objects.manifest("v1", "Node", "n1", spec={"taints": taints}),
    )
    (down,) = report(cluster, "webhooks").findings
    assert ("refuses the pods of DaemonSet kube-system/calico-node" in down.message) == is_a_circle
    assert ('"failurePolicy": "Ignore"' in down.advice[0].command) == is_a_circle


@pytest.mark.parametrize(("minutes", "is_old"), [(5, True), (60, False)])
def test_a_pod_that_started_before_its_certificate_changed(minutes, is_old):
    *cluster, pod = scene({}, container(up=1800))[:4]
    pod["spec"]["volumes"] = [{"name": "tls", "secret": {"secretName": "tls"}}]
    secret = objects.secret("ops/tls")
    secret["metadata"]["managedFields"] = [{"manager": "helm", "time": ago(minutes=minutes)}]
    ref = ObjectRef("apps", "Deployment", "ops", "acme-operator")
    source = FakeCluster(*cluster, pod, secret)
    _, old = answered(source, source.open(options_of()), lambda each: old_certificate(each, ref))
    assert bool(old and "rollout restart" in old.advice[0].command) == is_old


@pytest.mark.parametrize(("replicas", "command"), [(0, "kubectl scale"), (1, "kubectl describe")])
def test_a_stopped_workload_that_may_write_the_type_is_suspected(replicas, command):
    finalizers = ["kopf.zalando.org/KopfFinalizerMarker"]
    held = deleted(objects.config_map("shop/a", metadata={"finalizers": finalizers}))
    janitor, *rights = operator("janitor", objects.rule([""], ["configmaps"]), ready=replicas)
    janitor["spec"]["replicas"] = replicas
    (stuck,) = report(FakeCluster(held, janitor, *rights), "finalizers").findings
    assert stuck.advice[0].command.startswith(command)


def converting(*more, **crd):
    conversion = objects.conversion(objects.client_config("kube-system/converter"))
    own = objects.crd(versions=["v1", "v2"], conversion=conversion)
    established = [{"type": "Established", "status": "True"}]
    own["status"] = {"conditions": established, **crd}
    (dead,) = report(FakeCluster(own, *more), "webhooks").findings
    return dead.fix.command or ""


def test_a_conversion_webhook_that_is_gone_is_dropped_only_if_nothing_is_lost():
    stored = next(
        e["name"] for e in objects.crd(versions=["v1", "v2"])["spec"]["versions"] if e["storage"]
    )
    assert '"strategy":"None"' in converting(storedVersions=[stored])
    assert not converting(storedVersions=["v1", "v2"])
    moved = converting(objects.service("ops/converter"), storedVersions=[stored])
    assert '{"namespace":"ops","name":"converter"}' in moved


def test_a_budget_tells_why_its_pod_is_not_ready():
    *cluster, pod = scene({"main previous": "FATAL no database"}, container(crashing=True))[:4]
    spec = {"minAvailable": 1, "selector": {"matchLabels": pod["metadata"]["labels"]}}
    status = {"observedGeneration": 1, "expectedPods": 2, "desiredHealthy": 1}
    budget = objects.manifest("policy/v1", "PodDisruptionBudget", "ops/a", spec=spec, status=status)
    findings = report(FakeCluster(*cluster, pod, budget), "upgrade", target_minor=35).findings
    (blocked,) = (each for each in findings if each.code == "budget-unhealthy-workload")
    assert "no database" in " ".join((blocked.message, *blocked.evidence))
    assert "delete the broken pods by hand" in blocked.fix.summary


def test_all_crds_that_drop_a_stored_version_are_migrated_by_one_command():
    kinds, stored = ("Gadget", "Widget"), {"status": {"storedVersions": ["v1", "v2"]}}
    old = [objects.crd(kind, versions=["v1", "v2"]) | stored for kind in kinds]
    new = tuple(Manifest(objects.crd(kind, versions=["v2"]), Location("a", 1)) for kind in kinds)
    findings = report(FakeCluster(*old), "manifests", manifests=new).findings
    (command,) = {e.fix.command for e in findings if e.code == "manifest-drops-stored-version"}
    assert command.count("--only") == 2


@pytest.mark.parametrize(("phase", "is_held"), [("Bound", True), ("Released", False)])
def test_a_released_volume_is_not_held_by_a_later_claim_of_the_same_name(phase, is_held):
    volume = objects.volume(
        "kubernetes.io/pv-protection", claimRef={"namespace": "shop", "name": "data"}
    )
    volume["status"], claim = {"phase": phase}, objects.claim("shop/data")
    subject = ObjectRef("", "PersistentVolume", None, "disk", with_uid(volume)["metadata"]["uid"])
    (held,) = report(FakeCluster(volume, claim), "finalizers", subject=subject).findings
    assert bool(held.fix and "delete PersistentVolumeClaim" in held.fix.summary) == is_held
    assert (held.severity == "error") == is_held


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("Secret", "clientSecret", "hunter2"),
        ("Key", "apiKey", "hunter2"),
        ("Token", "token", "hunter2"),
        ("Config", "kubeconfig", "users:\n- token: hunter2"),
    ],
)
def test_a_field_that_is_named_like_a_kind_may_hold_a_secret(kind, field, value):
    user = objects.widget("shop/a") | {"spec": {field: value, f"{field}Name": "login"}}
    kept = Referrers("widgets.acme.io", None, "", kind).of([user])
    assert [each.to for each in kept] == ["login"]
