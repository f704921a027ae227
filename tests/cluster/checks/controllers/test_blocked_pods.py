"""Single causes that keep pods from starting, with the real scheduler and controllers."""

from pathlib import Path

from tests.conftest import AT_ONCE
from tests.lab import charts, objects
from tests.lab.waiting import until

TAINT = "net.acme.io/agent-not-ready"


def follow(cluster, finding):
    cluster.run("sh", "-c", finding["fix"]["command"])


def agent(**pod_fields):
    daemon_set = objects.deployment("ops/acme-net", kind="DaemonSet", **pod_fields)
    del daemon_set["spec"]["replicas"]
    return daemon_set


def test_an_uninstall_leaves_its_taint(cluster, api, workloads, kdoctor, with_role):
    for name in ("ops", "shop"):
        api.create(objects.namespace(name))
    nodes = [workloads.add_node(f"node-{n}") for n in (1, 2)]
    workloads.add_node("gpu", taints=["dedicated=gpu:NoSchedule"])
    installed = agent(tolerations=[{"key": TAINT, "operator": "Exists"}])
    Path("agent.yaml").write_text(charts.as_yaml(installed))
    workloads.start_pods(api.create(installed), 2)

    before = kdoctor.json("check", "uninstall", "--uninstall", "agent.yaml")
    warning = before.finding(code="uninstall-leaves-taint", severity="warning", taint=TAINT)

    api.delete(installed)
    for node in nodes:
        workloads.set_taints(node, f"{TAINT}=true:NoSchedule")
    web = api.create(objects.deployment("shop/web", 2))
    workloads.unschedulable(web, 2)
    result = with_role().json("check", "controllers")
    cause = result.finding(code="taint-not-lifted", severity="error", nodes=["node-1", "node-2"])
    assert result.code == 1 and cause["message"].startswith("No new pod can start")
    assert "the agent that would remove it is gone" in cause["message"]
    assert result.causes(result.finding(code="pods-kept-out", name="web")) == [cause]
    why = kdoctor.json("why", "deployment/web", "-n", "shop")
    assert why.causes(why.finding(code="not-ready")) == [why.finding(code="taint-not-lifted")]

    follow(cluster, cause)
    workloads.scheduled(web, 2)
    assert not kdoctor.json("check", "controllers").findings()

    # The warning's command goes on past the nodes that lack the taint.
    workloads.set_taints(nodes[1], f"{TAINT}:NoSchedule")
    cluster.run("sh", "-c", warning["fix"]["command"], check=False)
    assert not api.get(nodes[1])["spec"].get("taints")


def test_an_agent_that_does_not_tolerate_its_taint_then_a_cordon(cluster, api, workloads, kdoctor):
    api.create(objects.namespace("ops"))
    node = workloads.add_node(taints=[f"{TAINT}:NoExecute"])
    daemon_set, web = api.create(agent()), api.create(objects.deployment("ops/web"))
    workloads.unschedulable(web)
    cause = kdoctor.json("check", "controllers", *AT_ONCE).finding(code="taint-not-lifted")
    assert "DaemonSet ops/acme-net does not tolerate it" in cause["message"]
    follow(cluster, cause)
    workloads.start_pods(daemon_set)

    api.patch(node, {"spec": {"unschedulable": True, "taints": None}})
    cause = kdoctor.json("check", "controllers").finding(code="pods-cannot-start")
    assert cause["message"] == "No new pod can start: every node is cordoned."
    follow(cluster, cause)
    workloads.scheduled(web)


def policy(name, expression, namespace, parameter=None):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["pods"]}]},
        "validations": [{"expression": expression}],
    }
    only = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    bound = {"policyName": name, "validationActions": ["Deny"], "matchResources": only}
    if parameter:
        spec["paramKind"] = {"apiVersion": "v1", "kind": "ConfigMap"}
        bound["paramRef"] = {"name": parameter, "parameterNotFoundAction": "Deny"}
    return [
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec),
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=bound),
    ]


def test_what_pods_need_has_gone(cluster, api, workloads, kdoctor):
    policies = [
        *policy("limits", "true", "a", "limits"),
        *policy("teams", "object.metadata.labels.team != ''", "b"),
        *policy("meant", "false", "c"),
    ]
    for each in (*map(objects.namespace, "abcd"), *policies):
        api.create(each)
    workloads.add_node()
    for home in "abc":
        dry_run = ("kubectl", "run", "x", "--image=x", "--dry-run=server", "-n", home)
        until(lambda words=dry_run: cluster.run(*words, check=False).returncode, "the policy")
    refused = [api.create(objects.deployment(f"{home}/web")) for home in "abc"]
    refused.append(api.create(objects.deployment("d/urgent", priorityClassName="high")))
    refused.append(api.create(objects.deployment("d/boxed", runtimeClassName="gvisor")))
    batch = api.create(objects.deployment("d/batch", schedulerName="volcano"))
    until(lambda: all(api.condition(each, "ReplicaFailure") for each in refused), "refusals")
    until(lambda: workloads.pods(batch), "a pod")

    def causes():
        found = kdoctor.json("check", "controllers", *AT_ONCE).findings(code="pods-cannot-start")
        return {
            each["object"]["name"]: " ".join([each["message"], *each["evidence"]]) for each in found
        }

    said = causes()
    assert said.keys() == {"limits", "teams", "high", "gvisor", "volcano"}
    assert "its parameter ConfigMap a/limits is gone" in said["limits"]
    assert "no such key: team" in said["teams"]

    api.create(objects.config_map("a/limits"))
    api.create(objects.manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1))
    api.patch(refused[-1], {"spec": {"template": {"spec": {"runtimeClassName": None}}}})
    workloads.start_pods(refused[-1])
    until(lambda: not api.condition(refused[-1], "ReplicaFailure"), "the rollout")
    api.delete(policies[3])
    api.patch(batch, {"spec": {"replicas": 0}})
    until(lambda: not workloads.pods(batch), "the pod to go")
    assert causes() == {}
