"""What blocks a drain, and then the eviction itself."""

from copy import deepcopy

import pytest

from tests.lab import charts, objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.draining import Site
from tests.lab.waiting import until

WEB = {"app": "web"}


@pytest.fixture
def target(cluster):
    return "check", "upgrade", "--target-version", f"1.{cluster.minor + 1}"


def pod(api, name, owner=None, phase="Running", ready=True):
    made = objects.pod(f"default/{name}", metadata={"labels": WEB}, owners=[owner] if owner else [])
    for reference in made["metadata"].get("ownerReferences", ()):
        reference["controller"] = True
    conditions = [{"type": "Ready", "status": str(ready and phase == "Running")}]
    return api.set_status(api.create(made), phase=phase, conditions=conditions)


def replicas(api, how_many=2, ready=2):
    owner = api.create(objects.deployment("default/web", how_many, kind="StatefulSet"))
    return [pod(api, f"web-{n}", owner, ready=n < ready) for n in range(how_many)]


def budget(api, name="web", manager="kubectl", **spec):
    spec |= {"selector": {"matchLabels": WEB}}
    made = objects.manifest("policy/v1", "PodDisruptionBudget", f"default/{name}", spec=spec)
    api.create(made, manager)
    pods = api.request("GET", "/api/v1/namespaces/default/pods")["items"]
    ready = sum(each["status"]["conditions"][0]["status"] == "True" for each in pods)

    def counted():
        """The controller may hear of the budget before it has heard of all the pods."""
        status = (now := api.get(made))["status"]
        reasons = [each["reason"] for each in status.get("conditions", ())]
        is_whole = status["currentHealthy"] == ready and status["expectedPods"] in (0, len(pods))
        return reasons and (is_whole or "SyncFailed" in reasons) and now

    return until(counted, "its status")


def evicts(api, victim):
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": victim["metadata"]["name"]},
    }
    try:
        api.request("POST", f"{api.path(victim)}/eviction", body, retries=False)
    except ApiError as error:
        assert error.status in (429, 500), error
        return False
    return True


def drains(cluster, victim):
    """Whether `kubectl drain` empties a node that has only that pod."""
    cluster.api.create(objects.manifest("v1", "Node", "a"))
    binding = objects.manifest("v1", "Binding", victim["metadata"]["name"], target={"name": "a"})
    cluster.api.request("POST", f"{cluster.api.path(victim)}/binding", binding)

    def is_told_to_wait(log):
        """Where the answer has a Retry-After, only -v shows it in the first 100 s."""
        return any("/eviction" in e and "429 Too Many" in e for e in log.splitlines())

    code, output = Site(cluster, None).drain("a", "--force", "-v=6", stalls=is_told_to_wait)
    assert code != 1 or "more than one PodDisruptionBudget" in output, output
    return code == 0


def two_budgets(api):
    pods = replicas(api)
    budget(api, maxUnavailable=1)
    budget(api, "other", maxUnavailable=1)
    return pods[0], "more than one budget", "Narrow"


def a_jobs_pod(api):
    pods = replicas(api)
    pod(api, "migrate", api.create(charts.job("default/migrate")))
    budget(api, maxUnavailable=1)
    return pods[0], "of the Job migrate", "Narrow"


def bare_pods(api):
    pods = [pod(api, name) for name in "ab"]
    budget(api, maxUnavailable=1)
    return pods[0], "bare", "minAvailable"


def an_operators_pods(api):
    """The disruption controller never gets as far as observing such a budget."""
    owner = api.create(objects.config_map("default/cluster"))
    pods = [pod(api, name, owner) for name in "ab"]
    budget(api, maxUnavailable=1)
    return pods[0], "cannot be counted", "minAvailable"


def a_failed_pod(api):
    pods = replicas(api)
    pod(api, "old", api.create(objects.deployment("default/old", kind="ReplicaSet")), "Failed")
    budget(api, maxUnavailable=1)
    return pods[0], "Failed Pod default/old", "Delete"


def neither_field(api):
    pods = replicas(api)
    budget(api)
    return pods[0], "neither minAvailable nor maxUnavailable", "Set one"


def an_unready_pod(api):
    pods = replicas(api, ready=1)
    budget(api, maxUnavailable=1)
    return pods[0], "Pod default/web-1 is not ready", "Find out why"


def too_few_replicas(api):
    pods = replicas(api)
    budget(api, minAvailable=2)
    return pods[0], "minAvailable is 2, with 2 pods", "Add a replica"


@pytest.mark.parametrize(
    "scene",
    [
        two_budgets,
        a_jobs_pod,
        bare_pods,
        an_operators_pods,
        a_failed_pod,
        neither_field,
        an_unready_pod,
        too_few_replicas,
    ],
)
def test_the_server_refuses_an_eviction(cluster, api, kdoctor, with_role, target, scene):
    victim, reason, cure = scene(api)
    asked, judged = (cli.json(*target).finding(severity="error") for cli in (kdoctor, with_role()))
    for found in (asked, judged):
        assert reason in found["message"] and cure in found["fix"]["summary"]
    assert "dry run of an eviction" in asked["evidence"][0] and not judged["evidence"]
    assert not drains(cluster, victim)


def test_deleting_the_failed_pod_lets_the_drain_go_on(cluster, api, kdoctor, target):
    victim, _, _ = a_failed_pod(api)
    charts.type_in(cluster, kdoctor.json(*target).finding(severity="error")["fix"]["command"])
    until(lambda: evicts(api, victim), "the eviction")


def test_a_budget_waits_in_vain_for_bare_pods_to_be_replaced(api, kdoctor, target):
    pods = [pod(api, name) for name in "ab"]
    budget(api, minAvailable=1)
    assert "nothing replaces" in kdoctor.json(*target).finding(severity="error")["message"]
    assert [evicts(api, each) for each in pods] == [True, False]


def test_a_sound_budget_passes_and_nothing_is_evicted(cluster, api, kdoctor, target):
    before = [*replicas(api), budget(api, maxUnavailable=1)]
    found = kdoctor.json(*target)
    assert (found.code, found.findings(), list(map(api.get, before))) == (0, [], before)
    assert "No disruption budget blocks a drain (1 budget)." in found.report["passed"]
    assert drains(cluster, before[0])


def test_an_operators_guard_is_never_to_be_loosened(cluster, api, kdoctor, target):
    pods = replicas(api, 1)
    budget(api, manager="longhorn-manager", minAvailable=1)
    guard = kdoctor.json(*target).finding(severity="warning")
    assert "longhorn-manager" in guard["message"]
    assert guard["fix"]["summary"].startswith("Leave the budget alone")
    assert not drains(cluster, pods[0])


def test_a_webhook_that_must_admit_its_own_pods(cluster, api, kdoctor, target):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/guard"))
    guard = api.create(objects.deployment("default/guard"))
    hook = objects.webhook("a.acme.io", backend.config, [""], ["pods"], ["CREATE"])
    configuration = scenes.install_webhooks(api, "acme", hook)
    assert kdoctor.json(*target).finding(severity="warning")["code"] == "webhook-locks-itself-out"

    api.delete(api.get(objects.manifest("discovery.k8s.io/v1", "EndpointSlice", "default/guard")))
    api.delete(objects.manifest("v1", "Endpoints", "default/guard"))
    api.delete(backend.service)
    api.create(objects.service("default/guard", backend.config["service"]["port"]))
    own = objects.pod("default/guard-1", metadata=deepcopy(guard["spec"]["template"]["metadata"]))
    own["metadata"].pop("creationTimestamp", None)

    def is_admitted():
        try:
            return api.request("POST", f"{api.collection(own)}?dryRun=All", own)
        except ApiError:
            return False

    until(lambda: not is_admitted(), "the lock-out")
    first = kdoctor.json("check", "webhooks").finding(code="webhook-backend-down")["advice"][0]
    charts.type_in(cluster, first["command"])
    until(is_admitted, "the webhook to fail open")
    assert api.get(configuration)["webhooks"][0]["failurePolicy"] == "Ignore"


def test_kube_proxy_and_a_deprecated_version_of_a_crd(cluster, api, kdoctor, target):
    image = f"registry.k8s.io/kube-proxy:v1.{cluster.minor - 3}.2-eksbuild.1"
    proxy = objects.deployment(
        "kube-system/kube-proxy", kind="DaemonSet", containers=[{"name": "a", "image": image}]
    )
    del proxy["spec"]["replicas"]
    api.create(proxy)
    crd = objects.crd(versions=("v1", "v2"))
    crd["spec"]["versions"][0]["deprecated"] = True
    scenes.await_condition(api, api.create(crd), "Established", "True")
    api.create(objects.widget("default/a", spec={"size": 1}))
    assert {each["code"] for each in kdoctor.json(*target).alarms} == {
        "kube-proxy-too-old",
        "deprecated-crd-version-in-use",
    }


def test_a_finished_pod_is_not_always_the_reason(api, kdoctor, target):
    replicas(api, 3, ready=1)
    pod(api, "done", phase="Succeeded")
    budget(api, minAvailable=1)
    assert "web-1" in kdoctor.json(*target).finding(code="budget-unhealthy-workload")["message"]


def test_unready_pods_that_may_always_be_evicted(api, with_role, target):
    pods = replicas(api, ready=0)
    budget(api, maxUnavailable=1, unhealthyPodEvictionPolicy="AlwaysAllow")
    assert with_role().json(*target).alarms == []
    assert all(evicts(api, each) for each in pods)
