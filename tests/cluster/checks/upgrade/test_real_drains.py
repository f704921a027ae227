"""What kdoctor predicts, and then a real `kubectl drain`. Many workloads share each scene."""

import base64
import json
import re
from pathlib import Path

import pytest

from kdoctor.checks.upgrade.leaving.tools import table
from tests.lab import charts, objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.draining import EVERYTHING, Site, budget, labelled
from tests.lab.objects import deployment, manifest
from tests.lab.waiting import until

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
ENFORCE = "pod-security.kubernetes.io/enforce"
PASSWORD = "correct-horse-battery"


@pytest.fixture
def site(cluster, workloads):
    """Pods land on the node `a`, until a test adds another."""
    workloads.add_node("a", labels={ZONE: "east", "disk": "ssd", "pool": "old"})
    return Site(cluster, workloads)


@pytest.fixture
def upgrade(cluster):
    return "check", "upgrade", "--target-version", f"1.{cluster.minor + 1}"


def before(kdoctor, *words):
    result = kdoctor("preflight", "-o", "json", "kubectl", "drain", *words)
    assert result.code != 2, result.err
    return result


def said(result, *codes):
    """By the name of its object, the severity of each finding with one of these codes."""
    found = (each for each in result.report["findings"] if each["code"] in codes)
    return {each["object"]["name"]: each["severity"] for each in found}


def main(**fields):
    return [{"name": "main", "image": "main", **fields}]


def job(name, **spec):
    template = deployment(name, restartPolicy="Never")["spec"]["template"]
    return manifest("batch/v1", "Job", f"shop/{name}", spec={"template": template, **spec})


def owned_pod(owner, **spec):
    pod = objects.pod("{namespace}/{name}".format(**owner["metadata"]), spec, owners=[owner])
    pod["metadata"]["ownerReferences"][0]["controller"] = True
    return pod


def policy(name, expression, resource="pods"):
    """For the namespace of the same name."""
    rule = {"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"]}
    matches = {
        "resourceRules": [rule | {"resources": [resource]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
    }
    spec = {"matchConstraints": matches, "validations": [{"expression": expression}]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return (
        manifest(objects.ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec),
        manifest(objects.ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    )


def quota(home, **hard):
    return manifest("v1", "ResourceQuota", f"{home}/limit", spec={"hard": hard})


def quoting_the_variables(review):
    request = review["request"]
    says = f"these are not allowed: {request['object']['spec']['containers'][0].get('env')}"
    answer = {"uid": request["uid"], "allowed": False, "status": {"message": says}}
    return 200, review | {"response": answer}


def asking_for_time(review):
    status = {"code": 429, "message": "the pod is being moved"}
    answer = {"uid": review["request"]["uid"], "allowed": False, "status": status}
    return 200, review | {"response": answer}


def await_refusal(api, home, **spec):
    """Admission has caches of its own."""
    pod = objects.pod(f"{home}/probe", spec)

    def is_refused():
        try:
            api.request("POST", f"{api.collection(pod)}?dryRun=All", pod)
        except ApiError as error:
            return "status unknown" not in str(error)

    until(is_refused, f"a refusal in {home}")


def bound_claim(site, path, key, value):
    name = path.replace("/", "-")
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    claim = objects.claim(
        path, metadata={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    )
    claim["spec"]["volumeName"] = name
    made = site.api.set_status(site.create(claim), phase="Bound")
    reference = {key: made["metadata"][key] for key in ("namespace", "name", "uid")}
    volume = objects.volume(
        claimRef=reference, nodeAffinity={"required": {"nodeSelectorTerms": terms}}
    )
    volume["spec"]["csi"]["volumeHandle"] = name
    site.api.set_status(site.create(volume | {"metadata": {"name": name}}), phase="Bound")
    return [{"name": "data", "persistentVolumeClaim": {"claimName": path.partition("/")[2]}}]


def test_pods_that_the_server_would_not_admit_again(site, api, kdoctor, with_role, upgrade):
    """Each workload has a namespace of its own name."""
    requests = {"requests": {"cpu": "1"}}
    secret = [{"name": "PASSWORD", "value": PASSWORD}]
    urgent = site.create(manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10))
    site.create(manifest("scheduling.k8s.io/v1", "PriorityClass", "lasting", value=5))
    sandbox = site.create(manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="runsc"))
    classes = {"priorityClassName": "urgent", "runtimeClassName": "sandbox"}
    ordinal = deployment("ordinal/ordinal", 2, kind="StatefulSet")
    site.create(
        deployment("secure/secure", hostNetwork=True),
        deployment("agent/agent", kind="DaemonSet", hostPID=True),
        deployment("ruled/ruled"),
        deployment("hooked/hooked", containers=main(env=secret)),
        deployment("ranged/ranged", containers=main(resources=requests)),
        deployment("lowered/lowered", 2, containers=main(resources=requests)),
        deployment("unlimited/unlimited"),
        deployment("urgent/urgent", priorityClassName="urgent"),
        deployment("sandbox/sandbox", runtimeClassName="sandbox"),
        deployment("full/full", containers=main(resources=requests)),
        deployment("people/people"),
        deployment("plain/plain"),
        ordinal,
    )
    copied, operated = (
        owned_pod(site.create(objects.config_map(path)), hostPID=host, priorityClassName="lasting")
        for path, host in (("secure/copied", True), ("plain/operated", False))
    )
    site.create(copied, operated)
    site.settle()
    site.workloads.add_node("b")
    for home in ("secure", "agent", "plain"):
        api.patch(objects.namespace(home), {"metadata": {"labels": {ENFORCE: "baseline"}}})
    backend = site.cluster.cleanup.enter_context(Backend(site.cluster, "default/guard"))
    backend.respond = quoting_the_variables
    only = {"matchLabels": {"kubernetes.io/metadata.name": "hooked"}}
    hook = objects.webhook("a.acme.io", backend.config, [""], ["pods"], ["CREATE"])
    scenes.install_webhooks(api, "acme", hook | {"namespaceSelector": only})
    limits = {"limits": [{"type": "Container", "max": {"cpu": "500m"}}]}
    by_name = "object.metadata.name == 'ordinal-' + object.metadata.labels['%s']"
    site.create(
        *policy("ruled", "'team' in object.metadata.labels"),
        *policy("people", "request.userInfo.username != 'admin' || !request.dryRun"),
        *policy("ordinal", by_name % "apps.kubernetes.io/pod-index"),
        manifest("v1", "LimitRange", "ranged/small", spec=limits),
        quota("lowered", cpu="500m"),
        quota("unlimited", **{"limits.memory": "1Gi"}),
        quota("full", pods="1", cpu="1"),
    )
    api.delete(urgent, sandbox)
    for home in ("secure", "agent", "plain"):
        await_refusal(api, home, hostPID=True)
    for home in ("ruled", "hooked", "ranged", "lowered", "unlimited", "full", "people", "ordinal"):
        await_refusal(api, home, containers=main(resources=requests))
    for field, name in classes.items():
        await_refusal(api, "default", **{field: name})

    stored = {key for key in site.cluster.stored_keys() if "/pods/" in key and "agent" not in key}
    codes = "pod-not-admitted", "pod-input-gone"
    refused = ("secure", "ruled", "hooked", "ranged", "lowered", "unlimited", "urgent", "sandbox")
    expected = dict.fromkeys(refused, "error") | {"people": "warning", "copied": "error"}
    one_node, whole = before(kdoctor, "a", *EVERYTHING), kdoctor.json(*upgrade)
    assert said(one_node, *codes) == expected and "admits new pods" not in one_node.out
    assert said(whole, *codes) == expected | {"agent": "error"}
    assert kdoctor("snapshot", "saved.json").code == 0
    assert said(kdoctor.json(*upgrade, "--snapshot", "saved.json"), *codes) == said(whole, *codes)
    assert PASSWORD not in whole.out + Path("saved.json").read_text()
    read = with_role().json(*upgrade)
    assert said(read, *codes) == {
        **dict.fromkeys(("secure", "copied", "agent", "lowered"), "warning"),
        **dict.fromkeys(("urgent", "sandbox"), "error"),
    }
    assert read.report["complete"] and read.out.count("the right to create pods") == 1
    assert stored == {e for e in site.cluster.stored_keys() if "/pods/" in e and "agent" not in e}

    site.cordon("a")
    assert site.drain("a", *EVERYTHING)[0] == 0
    site.workloads.add_node("c")
    site.await_not_created(*refused, "agent")
    api.create(operated)  # as its operator would
    with pytest.raises(ApiError, match="violates PodSecurity"):
        api.create(copied)
    back = site.settle("full", "people", "plain", "ordinal", "operated")
    assert not back.keys() & refused and "c" not in back["agent"]


def test_pods_that_no_other_node_takes(site, api, kdoctor, upgrade):
    def apart(name, **more):
        term = {"labelSelector": labelled(name), "topologyKey": HOST, **more}
        return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}

    def spread(name, **more):
        rule = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule"}
        return [rule | {"labelSelector": labelled(name), **more}]

    site.create(
        deployment("shop/named", nodeSelector={HOST: "a"}),
        deployment("shop/local", volumes=bound_claim(site, "shop/local", HOST, "a")),
        deployment("shop/zonal", volumes=bound_claim(site, "shop/zonal", ZONE, "east")),
        deployment("shop/pooled", nodeSelector={"disk": "ssd"}),
        deployment("shop/relabelled", nodeSelector={"pool": "old"}),
        deployment("shop/large", containers=main(resources={"requests": {"cpu": "6"}})),
        deployment("shop/paced", 2, nodeSelector={"disk": "ssd"}),
        deployment("shop/free", containers=main(resources={"requests": {"cpu": "1"}})),
        deployment("shop/shunned"),
        deployment("far/wary", affinity=apart("shunning", namespaceSelector={})),
        deployment("far/picky", affinity=apart("shunning", namespaceSelector=labelled("none"))),
        deployment("shop/follower", affinity={"podAffinity": apart("named")["podAntiAffinity"]}),
    )
    paced = site.create(budget("shop/paced", maxUnavailable=1))
    site.settle()
    api.patch(manifest("v1", "Node", "a"), {"metadata": {"labels": {"pool": "new"}}})
    site.workloads.add_node("b", labels={ZONE: "west"}, allocatable={"cpu": "4", "pods": "110"})
    port = main(ports=[{"containerPort": 80, "hostPort": 80}])
    site.create(
        deployment("shop/apart", 2, affinity=apart("apart")),
        deployment("shop/port", 2, containers=port),
        deployment("shop/single", affinity=apart("single")),
        deployment("shop/shunning", affinity=apart("shunned")),
    )
    site.settle()  # by now the scheduler knows both nodes
    site.create(deployment("shop/spread", 2, topologySpreadConstraints=spread("spread")))
    honouring = spread("honouring", nodeTaintsPolicy="Honor")
    site.create(deployment("shop/honouring", 2, topologySpreadConstraints=honouring))
    site.create(deployment("shop/lax", 2, topologySpreadConstraints=spread("lax", maxSkew=2)))
    site.settle()
    site.await_healthy(paced, 2)

    tied = "named", "local", "relabelled", "follower"
    down = dict.fromkeys((*tied, "zonal", "pooled", "paced", "shunned", "wary"), "error")
    lessened = dict.fromkeys(("apart", "port", "spread"), "warning")
    found = before(kdoctor, "-l", "disk=ssd")
    assert said(found, "pod-has-no-other-node") == down | lessened | {"a": "error"}
    assert found.finding(name="a")["details"]["workloads"] == ["Deployment shop/large"]
    assert "the drain never ends" in found.finding(name="paced")["evidence"][0]
    whole = said(kdoctor.json(*upgrade), "pod-has-no-other-node")
    warned = *down, *lessened, "a", "shunning"
    assert whole == dict.fromkeys(warned, "warning") | {"relabelled": "error"}

    site.workloads.set_taints(
        manifest("v1", "Node", "a"), "node.kubernetes.io/unschedulable:NoSchedule"
    )
    site.cordon("a")  # which a controller that does not run here would follow with that taint

    def stalls(output):
        staying = [name for name, nodes in site.running().items() if "a" in nodes]
        return staying == ["paced"] and "will retry" in output

    assert site.drain("-l", "disk=ssd", stalls=stalls)[0] is None
    site.await_pending(*down, *lessened, "large")
    running = site.settle("free", "picky", "single", "lax", "honouring")
    assert (running["paced"], running["lax"], running["free"]) == (["a"], ["b", "b"], ["b"])

    site.workloads.add_node("c", labels={ZONE: "east", "disk": "ssd"})  # as advised
    site.settle("zonal", "pooled", "large", "paced", "shunned", "wary", *lessened)
    assert site.drain("a")[0] == 0
    assert not site.running().keys() & set(tied)


def test_what_kubectl_refuses_and_what_a_drain_destroys(site, api, kdoctor, upgrade):
    def with_volume(path, name, kind="Deployment"):
        mounts = main(volumeMounts=[{"name": name, "mountPath": "/x"}])
        return deployment(
            path, 1, kind, containers=mounts, volumes=[{"name": name, "emptyDir": {}}]
        )

    marked = deployment("shop/marked")
    marked["spec"]["template"]["metadata"]["annotations"] = {
        each.annotation: each.value for each in table().marks
    }
    on_a = {"matchExpressions": [{"key": HOST, "operator": "In", "values": ["a"]}]}
    preferred = [{"weight": 100, "preference": on_a}]
    likes_a = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    ignoring = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    site.create(
        objects.pod("shop/bare", metadata={"labels": {"app": "bare"}}),
        deployment("shop/agent", kind="DaemonSet"),
        with_volume("shop/cached", "cache"),
        with_volume("shop/db", "data", "StatefulSet"),
        deployment("shop/tolerant", tolerations=[{"operator": "Exists"}], affinity=likes_a),
        deployment("shop/fixed", nodeName="a"),
        marked,
        owned_pod(site.create(objects.config_map("shop/task")), restartPolicy="Never"),
        job("once", backoffLimit=0),
        job("patient", backoffLimit=0, podFailurePolicy={"rules": [ignoring]}),
        job("strict", podFailurePolicy={"rules": [ignoring | {"action": "FailJob"}]}),
    )
    site.settle()
    site.workloads.add_node("b")
    api.patch(manifest("v1", "Node", "a"), {"metadata": {"labels": {"karpenter.sh/nodepool": "x"}}})
    uids = {each["metadata"]["uid"] for each in site.pods() if each["spec"].get("nodeName") == "a"}

    for lacking in EVERYTHING:
        words = "a", *(each for each in EVERYTHING if each != lacking)
        cure = before(kdoctor, *words).finding(code="command-refused")["fix"]["summary"]
        code, output = site.drain(*words)
        assert code == 1 and f"use {lacking} to" in output
        assert [each for each in EVERYTHING if each in cure] == [lacking]
    assert uids <= {each["metadata"]["uid"] for each in site.pods()}
    narrowed = before(kdoctor, "node/a", "--pod-selector=app=marked")
    assert (narrowed.code, narrowed.alarms) == (0, [])
    assert any("can come back" in each for each in narrowed.report["passed"])
    unknown = kdoctor("preflight", "kubectl", "drain", "c")
    assert unknown.code == 2 and "no node c" in unknown.text

    found, whole = before(kdoctor, "a", *EVERYTHING), kdoctor.json(*upgrade)
    assert found.code == 0 and "Not tested" not in found.out
    lost = "bare", "once", "strict", "task"
    for result in (found, whole):
        assert said(result, "pod-not-replaced") == dict.fromkeys(lost, "warning")
        assert said(result, "pod-has-local-data") == {"db": "warning", "cached": "info"}
        assert said(result, "pod-returns-to-node") == {"tolerant": "warning", "fixed": "warning"}
    assert said(found, "marked-not-to-disrupt") == {"marked": "info"}
    assert said(whole, "marked-not-to-disrupt") == {"marked": "warning"}
    save = found.finding(name="bare")["fix"]["command"]
    assert "name: bare" in charts.type_in(site.cluster, save).stdout

    site.cordon("a")
    assert site.drain("a", *EVERYTHING)[0] == 0
    for name in ("once", "strict"):
        scenes.await_condition(api, job(name), "Failed", "True")
    running = site.settle("cached", "db", "marked", "fixed", "tolerant")
    assert running["fixed"] == running["tolerant"] == ["a"] and running["marked"] == ["b"]
    assert not running.keys() & lost and not api.condition(job("patient"), "Failed")

    last = before(kdoctor, "b", *EVERYTHING).finding(code="pod-has-no-other-node", name="b")
    assert last["severity"] == "error" and "StatefulSet shop/db" in last["details"]["workloads"]
    site.cordon("b")
    assert site.drain("b", *EVERYTHING)[0] == 0
    site.await_pending("cached", "db", "marked")


def test_what_stalls_a_drain(site, api, kdoctor, upgrade):
    def autoscaler(name, least):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
        spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": least + 1}
        return manifest("autoscaling/v1", "HorizontalPodAutoscaler", f"shop/{name}", spec=spec)

    held = deployment("shop/held")
    held["spec"]["template"]["metadata"]["finalizers"] = ["acme.io/hold"]
    scenes.install_operator(api, groups=("", "acme.io"), ready=False)
    site.create(deployment("shop/scaled"), deployment("shop/busy", 2), held)
    site.create(deployment("kept/kept"), deployment("shop/managed"))
    site.create(deployment("shop/ordered", 2, kind="StatefulSet"))
    site.create(deployment("shop/slow", terminationGracePeriodSeconds=7200), job("batch"))
    site.create(deployment("shop/ailing", 2), deployment("shop/twice"), deployment("moved/moved"))
    site.create(autoscaler("scaled", 1), autoscaler("busy", 1), autoscaler("managed", 1))
    site.create(budget("shop/idle", maxUnavailable="0%"), manager="acme-operator")
    budgets = [
        (site.create(budget("shop/scaled", minAvailable=1)), 1),
        (site.create(budget("shop/busy", minAvailable=1)), 2),
        (site.create(budget("shop/managed", minAvailable=1), manager="acme-operator"), 1),
        (site.create(budget("shop/batch", minAvailable=1)), 1),
        (site.create(budget("shop/ailing", minAvailable=1)), 2),
        (site.create(budget("shop/twice", maxUnavailable=1)), 1),
    ]
    site.settle()
    site.workloads.add_node("b")
    for made, pods in budgets:
        site.await_healthy(made, pods)
    # Only now, since a change to a pod wakes only one of its budgets.
    twin = budget("shop/twin", maxUnavailable=1, selector=labelled("twice"))
    site.await_healthy(site.create(twin), 1)
    for each in site.pods_of("ailing"):
        site.workloads.set_running(each, ready=False)
    site.await_healthy(budget("shop/ailing"), 0)
    site.create(*policy("kept", "false", "pods/eviction"))
    site.workloads.set_running(api.get(objects.pod("shop/ordered-0")), ready=False)
    backend = site.cluster.cleanup.enter_context(Backend(site.cluster, "default/guard"))
    backend.respond = asking_for_time
    hook = objects.webhook("a.acme.io", backend.config, [""], ["pods/eviction"], ["CREATE"])
    only = {"matchLabels": {"kubernetes.io/metadata.name": "moved"}}
    scenes.install_webhooks(api, "acme", hook | {"namespaceSelector": only, "timeoutSeconds": 30})
    kept, moved = (site.pods_of(each)[0]["metadata"]["name"] for each in ("kept", "moved"))
    until(lambda: len(said(before(kdoctor, "a"), "eviction-refused")) == 2, "the two gates")

    found, whole = before(kdoctor, "a", "--timeout=1s"), kdoctor.json(*upgrade)
    blocking = dict.fromkeys(("scaled", "managed", "batch", "twice"), "error")
    passing = {"busy": "warning", "batch": "warning", "idle": "info"}
    assert said(found, "budget-blocks-drain") == blocking
    assert said(whole, "budget-blocks-drain") == blocking | passing
    assert said(found, "budget-unhealthy-workload") == {"ailing": "error"}
    assert whole.finding(name="idle")["fix"] is None
    assert said(found, "eviction-refused") == {kept: "error", moved: "warning"}
    assert said(found, "pod-holds-drain") == {"held": "error", "slow": "warning"}
    assert "whose controller is down" in found.finding(name="held")["message"]
    assert "more than the drain's --timeout" in found.finding(name="slow")["message"]
    assert "to stop when it is evicted" in whole.finding(name="slow")["message"]
    assert said(found, "pod-waits-for-another") == {"ordered": "warning"}
    bypassing = before(kdoctor, "a", "--disable-eviction", "--grace-period=1")
    assert said(bypassing, "pod-holds-drain").keys() == {"held"}
    assert said(
        bypassing, "budget-bypassed", "budget-blocks-drain", "eviction-refused"
    ) == dict.fromkeys(("scaled", "busy", "managed", "batch"), "warning")

    def retries(output, *names):
        lines = [each for each in output.splitlines() if "will retry" in each]
        return all(any(f'"{name}-' in each for each in lines) for name in names)

    def lingers(name):
        return any("deletionTimestamp" in each["metadata"] for each in site.pods_of(name))

    def stalls(output):
        is_retrying = retries(output, "scaled", "managed", "batch", "ailing", "moved")
        return is_retrying and lingers("held") and lingers("slow")

    site.cordon("a")
    ordered = deployment("shop/ordered", kind="StatefulSet")
    until(lambda: api.get(ordered)["status"].get("readyReplicas") == 1, "its controller")
    assert site.drain("a", "--pod-selector=apps.kubernetes.io/pod-index=1")[0] == 0
    until(lambda: api.get(ordered)["status"]["replicas"] == 1, "its controller to go without")
    assert site.drain("a", "--pod-selector=app notin (busy,ordered)", stalls=stalls)[0] is None
    assert len(site.pods_of("ordered")) == 1
    code, output = site.drain("a", "--pod-selector=app in (kept,twice)")
    assert code == 1 and "denied" in output and "more than one PodDisruptionBudget" in output
    overdue = kdoctor.json(*upgrade, "--stuck-after=0s").findings(code="pod-holds-drain")
    assert any(
        "held-" in each["message"] and "should have gone" in each["message"] for each in overdue
    )
    for name in ("slow", "held"):
        code, output = site.drain("a", f"--pod-selector=app={name}", "--timeout=1s")
        assert code == 1 and re.search("timeout|deadline", output) and lingers(name)
    running = site.running()
    assert [running[name] for name in (*blocking, "kept")] == [["a"]] * 5
    assert running["ailing"] == ["a", "a"]

    # With no metrics here, only a lower maximum takes the autoscaler down to its minimum.
    api.patch(autoscaler("busy", 1), {"spec": {"maxReplicas": 1}})
    charts.type_in(site.cluster, found.finding(name="scaled")["fix"]["command"])
    api.set_status(*site.pods_of("batch"), phase="Succeeded")
    until(lambda: site.running()["scaled"] == ["a", "b"], "the autoscaler to add a replica")
    site.await_healthy(budget("shop/scaled"), 2)
    site.await_healthy(budget("shop/busy"), 1)
    assert (
        site.drain("a", "--pod-selector=app=busy", stalls=lambda e: retries(e, "busy"))[0] is None
    )
    assert site.running()["busy"] == ["a"]
    assert site.drain("a", "--pod-selector=app in (scaled,batch,slow)", "--grace-period=1")[0] == 0
    assert site.drain("a", "--pod-selector=app in (managed,kept)", "--disable-eviction")[0] == 0
    assert lingers("held")


def test_what_new_pods_would_not_get(site, api, kdoctor, upgrade):
    def reading(name, **more):
        source = {"secretKeyRef": {"name": name, "key": "password", **more}}
        return deployment(f"shop/{name}", containers=main(env=[{"name": "A", "valueFrom": source}]))

    disk = bound_claim(site, "shop/disk", ZONE, "east")
    term = {"labelSelector": labelled("shared"), "topologyKey": HOST}
    preferred = [{"weight": 100, "podAffinityTerm": term}]
    rather_apart = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
    secrets = {
        name: site.create(objects.secret(f"shop/{name}")) for name in ("lost", "rekeyed", "rotated")
    }
    site.create(
        *map(reading, secrets),
        reading("optional", optional=True),
        deployment("shop/intolerant", nodeSelector={"pool": "old"}),
        deployment("shop/claimed", volumes=bound_claim(site, "shop/claimed", ZONE, "east")),
        edited := deployment("shop/edited", kind="StatefulSet"),
        deployment("shop/shared", 2, volumes=disk, affinity={"podAntiAffinity": rather_apart}),
    )
    site.settle()
    own_node = site.workloads.set_taints(manifest("v1", "Node", "a"), "team=db:NoSchedule")
    attached = {"annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}}
    for name in "bc":
        api.patch(site.workloads.add_node(name, labels={ZONE: "east"}), {"metadata": attached})
    api.delete(secrets["lost"], objects.claim("shop/claimed"))
    value = base64.b64encode(PASSWORD.encode()).decode()
    api.patch(secrets["rekeyed"], {"data": {"password": None, "pass": value}})
    api.patch(secrets["rotated"], {"data": {"password": value}})
    template = {"spec": {"containers": main(envFrom=[{"configMapRef": {"name": "next"}}])}}
    strategy = {"type": "OnDelete", "rollingUpdate": None}
    api.patch(edited, {"spec": {"template": template, "updateStrategy": strategy}})
    until(lambda: api.get(edited)["status"]["observedGeneration"] == 2, "the new revision")

    until(lambda: len(before(kdoctor, "a").findings(code="pod-input-gone")) == 4, "the caches")
    expected = dict.fromkeys(("lost", "rekeyed", "claimed", "edited"), "error")
    found = kdoctor.json(*upgrade)
    assert said(found, "pod-input-gone") == expected and PASSWORD not in found.out
    assert said(found, "pod-waits-for-another") == {"disk": "warning"}
    assert said(found, "replicas-on-one-node") == {"shared": "info"}
    stranded = found.finding(code="pod-has-no-other-node", name="intolerant")
    assert stranded["severity"] == "error" and "even on its own node" in stranded["message"]

    site.cordon("a")
    site.unstarted.add("shared")
    assert site.drain("a")[0] == 0 and "shared" not in site.running()
    shared = site.workloads.scheduled(deployment("shop/shared"), 2)
    assert {each["spec"]["nodeName"] for each in shared} == {"b", "c"}
    nodes, says = site.await_refused_disk()
    assert len(nodes) == 1 and 'Multi-Attach error for volume "shop-disk"' in says
    api.wait_gone(objects.claim("shop/claimed"))
    site.await_pending("claimed")
    site.settle("edited")  # no real kubelet would start it
    assert '"next"' in json.dumps(api.get(objects.pod("shop/edited-0"))["spec"])
    api.patch(own_node, {"spec": {"unschedulable": False}})
    until(lambda: "untolerated taint" in json.dumps(site.pods_of("intolerant")), "the taint")


def test_webhooks_that_a_drain_takes_down(site, api, kdoctor, upgrade):
    """The API server dials a Service and not its pods, so a backend stops when its pod does."""
    backends = {}
    for name in ("own", "other", "custom"):
        site.create(deployment(f"{name}/{name}"))
        backends[name] = site.cluster.cleanup.enter_context(Backend(site.cluster, f"{name}/{name}"))
    site.create(deployment("shop/web"), deployment("stuck/stuck"), deployment("late/late"))
    site.settle()
    site.workloads.add_node("b")
    for name, home in (("own", "own"), ("other", "shop")):
        only = {"matchLabels": {"kubernetes.io/metadata.name": home}}
        hook = objects.webhook(f"{name}.acme.io", backends[name].config, [""], ["pods"], ["CREATE"])
        scenes.install_webhooks(api, name, hook | {"namespaceSelector": only})
    scenes.install_webhooks(api, "custom", objects.webhook("c.acme.io", backends["custom"].config))

    codes = "webhook-locks-itself-out", "webhook-down-in-drain"
    for found in (before(kdoctor, "a"), kdoctor.json(*upgrade)):
        assert said(found, *codes) == {"own": "error", "other": "warning", "custom": "info"}
    assert before(kdoctor, "b").alarms == []
    for home, resource, verb in (("stuck", "pods/eviction", "CREATE"), ("late", "pods", "DELETE")):
        only = {"matchLabels": {"kubernetes.io/metadata.name": home}}
        hook = objects.webhook(
            f"{home}.acme.io", backends["custom"].config, [""], [resource], [verb]
        )
        scenes.install_webhooks(api, home, hook | {"namespaceSelector": only})

    for each in backends.values():
        each.respond = lambda _: None
    await_refusal(api, "own")
    await_refusal(api, "shop")

    def refusals():
        found = before(kdoctor, "a").findings(code="eviction-refused", severity="error")
        return {each["object"]["namespace"] for each in found}

    def is_stopping(_output):
        return any("deletionTimestamp" in each["metadata"] for each in site.pods_of("late"))

    until(lambda: refusals() == {"stuck", "late"}, "both webhooks")
    site.cordon("a")
    code, output = site.drain("a", "--pod-selector=app!=late")
    assert code == 1 and 'failed calling webhook "stuck.acme.io"' in output
    assert site.drain("a", "--pod-selector=app=late", stalls=is_stopping)[0] is None
    assert site.running()["stuck"] == ["a"] and is_stopping(output)
    site.await_not_created("own", "shop")
    site.settle("other", "custom")
    backends["other"].respond = None
    assert "own" not in site.settle("web")
    others = {
        "key": "kubernetes.io/metadata.name",
        "operator": "NotIn",
        "values": ["own", "default"],
    }
    advised = objects.webhook("own.acme.io", backends["own"].config, [""], ["pods"], ["CREATE"])
    advised["namespaceSelector"] = {"matchExpressions": [others]}
    api.patch(objects.webhook_configuration("own"), {"webhooks": [advised]})
    site.settle("own")


def test_dry_runs_stop_at_a_webhook_that_hangs(cluster, api, kdoctor):
    api.create(manifest("v1", "Node", "a"))
    for number in range(30):
        owner = api.create(deployment(f"default/app-{number}", kind="ReplicaSet"))
        api.create(owned_pod(owner, nodeName="a"))
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    backend.denial = "not yet"
    rules = [""], ["pods", "pods/eviction"], ["CREATE"]
    scenes.install_webhooks(
        api, "acme", objects.webhook("a.acme.io", backend.config, *rules, timeoutSeconds=1)
    )
    await_refusal(api, "default")
    backend.respond, backend.requests = backend.hang, []

    found = before(kdoctor, "a")
    assert found.code == 1 and found.findings(code="pod-not-admitted")
    assert "a webhook did not answer" in found.out and not found.report["passed"]
    assert all(each["dryRun"] for each in backend.requests) and len(backend.requests) < 30


def test_the_drain_of_a_node_that_does_not_answer(cluster, api, kdoctor):
    silent = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    api.create(manifest("v1", "Node", "a", status=silent))
    pod = api.create(objects.pod("default/web", {"nodeName": "a"}))
    words = "a", "--force", "--grace-period=1"
    assert said(before(kdoctor, *words), "pod-holds-drain") == {"a": "error"}

    def times_out_after_the_eviction():
        done = cluster.run("kubectl", "drain", *words, "--timeout=2s", check=False)
        assert done.returncode == 1
        return "deletionTimestamp" in api.get(pod)["metadata"]

    until(times_out_after_the_eviction, "the eviction")
    words += ("--skip-wait-for-delete-timeout=1",)
    assert before(kdoctor, *words).code == 0
    cluster.run("kubectl", "drain", *words)
    assert api.get(pod)
