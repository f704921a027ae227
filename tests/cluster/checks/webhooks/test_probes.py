"""What dry runs show about webhooks whose Service looks well, and what then really happens."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from kdoctor.checks.webhooks.probe_objects import realistic_object
from kdoctor.model.refs import Resource, split_api_version
from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.waiting import until

POD = objects.pod("default/web")
SETTINGS = objects.config_map("default/settings")


@pytest.fixture
def serve(cluster):
    return lambda name: cluster.cleanup.enter_context(Backend(cluster, f"kube-system/{name}"))


@pytest.fixture
def backend(serve):
    return serve("guard")


def hook(backend, resource="pods", operation="CREATE", group="", name=None, **more):
    name = name or f"{backend.service['metadata']['name']}.acme.io"
    return objects.webhook(name, backend.config, [group], [resource], [operation], **more)


def install(api, *hooks, name="acme", stage="Validating"):
    """Wait until they are in effect, which a webhook that sorts with them shows."""
    labels = {"canary": name}
    canary = objects.webhook(
        f"{name}.canary.acme.io",
        objects.client_config("kube-system/nowhere"),
        ["scheduling.k8s.io"],
        operations=["CREATE"],
        objectSelector={"matchLabels": labels},
    )
    bait = objects.manifest(
        "scheduling.k8s.io/v1", "PriorityClass", "bait", metadata={"labels": labels}, value=1
    )

    def refusal():
        return failure(api.request, "POST", f"{api.collection(bait)}?dryRun=All", bait)

    configuration = scenes.install_webhooks(api, name, canary, *hooks, stage=stage)
    until(lambda: canary["name"] in refusal(), "the webhooks")
    api.patch(configuration, {"webhooks": list(hooks)})


def failure(request, *arguments):
    try:
        request(*arguments)
    except ApiError as error:
        return str(error)
    return ""


def allow(review, **more):
    return 200, {**review, "response": {"uid": review["request"]["uid"], "allowed": True, **more}}


def patching(patch):
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    return lambda review: allow(review, patchType="JSONPatch", patch=encoded)


def crash(_review):
    return 500, b"panic"


def untested(result):
    return " ".join(each["message"] for each in result.report["untested"])


FAULTS = {
    "500": crash,
    "404": lambda _: (404, b"404 page not found"),
    "garbage": lambda _: (200, b"<html>"),
    "EOF": lambda _: None,
    "wrong uid": lambda review: allow(review, uid="other"),
    "unreadable patch": patching("nonsense"),
    "patch that does not apply": patching([{"op": "add", "path": "/spec/no/such", "value": 1}]),
    "patch of the wrong type": patching([{"op": "add", "path": "/spec/containers", "value": 1}]),
    "plain HTTP": None,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_any_failure_to_call_a_webhook_is_an_error(api, kdoctor, backend, fault):
    backend.respond = FAULTS[fault]
    backend.handshake = "tls" if FAULTS[fault] else "plain"
    install(api, hook(backend), stage="Mutating" if "patch" in fault else "Validating")
    found = kdoctor.json("check", "webhooks")
    assert found.finding(severity="error")["details"]["webhook"] == "guard.acme.io"
    assert (found.code, found.report["unread"], found.report["untested"]) == (1, [], [])
    assert failure(api.create, POD).startswith("500")


def test_bad_patch_of_one_of_several_webhooks_is_an_error_that_names_them(api, kdoctor, serve):
    healthy, broken = serve("healthy"), serve("broken")
    broken.respond = FAULTS["patch that does not apply"]
    gone = {"clientConfig": objects.client_config("kube-system/gone"), "failurePolicy": "Ignore"}
    hooks = [
        hook(healthy, name="gone.acme.io") | gone,
        hook(healthy, name="elsewhere.acme.io", objectSelector={"matchLabels": {"a": "b"}}),
        hook(broken, failurePolicy="Ignore"),
        hook(healthy),
    ]
    install(api, *hooks, stage="Mutating")
    found = kdoctor.json("check", "webhooks")
    suspicion = found.finding(severity="error")
    assert suspicion["code"] == "webhook-suspected"
    assert {"broken.acme.io", "healthy.acme.io"} <= set(suspicion["details"]["webhooks"])
    assert found.finding(webhook="gone.acme.io")["severity"] == "warning"
    assert "does not apply" in failure(api.create, POD)


KINDS = {
    "v1": "Pod Service PersistentVolumeClaim PersistentVolume ConfigMap Secret ServiceAccount "
    "Endpoints LimitRange ResourceQuota Namespace Node",
    "apps/v1": "Deployment ReplicaSet DaemonSet StatefulSet",
    "batch/v1": "Job CronJob",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "policy/v1": "PodDisruptionBudget",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "storage.k8s.io/v1": "StorageClass",
    objects.RBAC: "Role ClusterRole RoleBinding ClusterRoleBinding",
}


def test_healthy_webhooks_on_common_kinds_are_reached_and_raise_no_alarm(
    cluster, api, kdoctor, backend
):
    strict = {"pod-security.kubernetes.io/enforce": "restricted"}
    api.create(objects.namespace("strict", metadata={"labels": strict}))
    hooks = []
    for api_version, kinds in KINDS.items():
        group, version = split_api_version(api_version)
        for kind in kinds.split():
            plural = api.collection(objects.manifest(api_version, kind, "a")).rpartition("/")[2]
            resource = Resource(group, plural, kind, True, (version,))
            assert realistic_object(resource, {}, cluster.minor)
            selector = {"namespaceSelector": {"matchLabels": strict}}
            hooks.append(hook(backend, plural, group=group, name=f"{plural}.acme.io", **selector))
    install(api, *hooks)
    before = set(api.inventory())

    found = kdoctor.json("check", "webhooks")
    assert (found.code, found.report["findings"], found.report["untested"]) == (0, [], [])
    reached = {each["kind"]["kind"] for each in backend.requests if each["dryRun"]}
    assert reached == {kind for kinds in KINDS.values() for kind in kinds.split()}
    assert set(api.inventory()) <= before


def test_webhook_that_chokes_only_on_an_empty_object_is_healthy(api, kdoctor, backend):
    scenes.install_crd(api)
    backend.respond = lambda r: allow(r) if "spec" in r["request"]["object"] else crash(r)
    install(api, hook(backend, "widgets", group="acme.io"))
    found = kdoctor.json("check", "webhooks")
    assert (found.code, found.report["findings"], found.report["untested"]) == (0, [], [])
    assert api.create(objects.widget("default/a", spec={"size": 1}))


def test_dead_webhook_does_not_vouch_for_those_behind_it(api, kdoctor, serve):
    first, later, wider = map(serve, ("first", "later", "wider"))
    first.respond = later.respond = wider.respond = crash
    install(api, hook(first), stage="Mutating")
    also_services = hook(wider)
    also_services["rules"][0]["resources"].append("services")
    install(api, hook(later), also_services, name="behind")

    found = kdoctor.json("check", "webhooks")
    assert {each["details"]["webhook"] for each in found.alarms} == {
        "first.acme.io",
        "wider.acme.io",
    }
    assert "later.acme.io: the webhook first.acme.io fails first" in untested(found)
    assert later.requests == []
    assert "wider.acme.io" in failure(api.create, objects.service("default/a"))


def test_healthy_namesake_is_not_blamed(api, kdoctor, serve):
    healthy, dead = serve("healthy"), serve("dead")
    dead.respond = crash
    install(api, hook(healthy, "services", name="same.acme.io"), name="healthy")
    install(api, hook(dead, name="same.acme.io"), name="dead")
    assert kdoctor.json("check", "webhooks").finding()["object"]["name"] == "dead"
    assert api.create(objects.service("default/a"))
    assert failure(api.create, POD)


@pytest.mark.parametrize("how", ["delete", "subresource", "expression", "url"])
def test_webhook_is_probed_by_a_request_that_it_intercepts(api, kdoctor, backend, how):
    pod = api.create(objects.pod("default/old"))
    gold = {"key": "tier", "operator": "In", "values": ["gold"]}
    labelled = objects.pod("default/new", metadata={"labels": {"tier": "gold"}})
    address = f"{backend.service['spec']['clusterIP']}:{backend.config['service']['port']}"
    webhook, really = {
        "delete": (hook(backend, operation="DELETE"), lambda: api.delete(pod)),
        "subresource": (
            hook(backend, "pods/status", "UPDATE"),
            lambda: api.set_status(pod, phase="Running"),
        ),
        "expression": (
            hook(backend, objectSelector={"matchExpressions": [gold]}),
            lambda: api.create(labelled),
        ),
        "url": (
            hook(backend) | {"clientConfig": {"url": f"https://{address}/s3cret"}},
            lambda: api.create(labelled),
        ),
    }[how]
    install(api, webhook)
    if how != "url":  # whose certificate is for another name
        healthy = kdoctor.json("check", "webhooks")
        assert (healthy.code, healthy.report["untested"], api.get(pod)) == (0, [], pod)

    backend.respond = crash
    found = kdoctor.json("check", "webhooks")
    assert found.finding(severity="error")["details"]["webhook"] == "guard.acme.io"
    assert "s3cret" not in found.out
    assert "failed calling webhook" in failure(really)


def test_what_no_probe_reaches_is_untested(api, kdoctor, backend):
    backend.respond = crash
    web = [{"name": "web", "expression": "object.metadata.name == 'web'"}]
    hooks = [
        hook(backend, name="conditions.acme.io", matchConditions=web),
        hook(backend, name="selector.acme.io", namespaceSelector={"matchLabels": {"a": "b"}}),
        hook(backend, "pods/exec", "CONNECT", name="connect.acme.io"),
        hook(backend, "pods/eviction", name="eviction.acme.io"),
        hook(backend, name="open.acme.io", failurePolicy="Ignore"),
    ]
    install(api, *hooks)
    found = kdoctor.json("check", "webhooks")
    assert (found.code, found.report["complete"], found.report["findings"]) == (0, True, [])
    assert [each["name"] for each in hooks if each["name"] not in untested(found)] == []
    said = kdoctor("check", "webhooks").out
    assert (said.count("Not tested"), "-v says why" in said) == (1, True)
    assert "conditions.acme.io" in failure(api.create, POD)


def test_older_snapshot_still_shows_a_failed_probe(api, kdoctor, offline, backend, tmp_path):
    backend.handshake = "plain"
    install(api, hook(backend))
    kdoctor("snapshot", "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    (key,) = (key for key in saved["answers"] if key.startswith("dry-run|"))
    saved["answers"]["dry-run|Pod default/kdoctor-dry-run|d0a672df786350bb"] = saved["answers"].pop(
        key
    )
    (tmp_path / "older.json").write_text(json.dumps(saved))
    for file in ("saved.json", "older.json"):
        found = offline.json("check", "--snapshot", file)
        assert found.finding()["details"]["webhook"] == "guard.acme.io"


def test_webhook_that_hangs_is_named(api, kdoctor, serve):
    held = api.create(objects.config_map("default/held", finalizers=[scenes.CLEANUP]))
    api.delete(held)
    healthy, silent = serve("healthy"), serve("silent")
    silent.respond = silent.hang
    slow = [hook(each, "configmaps", "*", timeoutSeconds=30) for each in (healthy, silent)]
    install(api, *slow)
    manifests = "\n---\n".join(json.dumps(objects.config_map(f"c{n}")) for n in range(3))
    commands = [
        ("check",),
        ("check", "webhooks", "--request-timeout", "8s"),
        ("check", "manifests", "-f", "-"),
        ("why", "cm/held", *AT_ONCE),
        ("fix", "--yes", *HARMLESS, *AT_ONCE),
    ]
    with ThreadPoolExecutor(len(commands) + 1) as pool:
        really = pool.submit(failure, api.create, SETTINGS)
        results = list(pool.map(lambda words: kdoctor.json(*words, stdin=manifests), commands))
    for result in results:
        assert result.finding(check="webhooks", code="webhook-unreachable")["details"] == {
            "webhook": "silent.acme.io",
            "service": "kube-system/silent",
            "failurePolicy": "Fail",
        }
        assert (result.code, result.report["unread"]) == (1, [])
    assert len(results[2].findings(code="manifest-dead-webhook")) == 3
    assert "silent.acme.io" in really.result()
    assert api.finalizers(held) == [scenes.CLEANUP]


def test_webhook_that_never_shakes_hands_is_named(api, kdoctor, backend):
    backend.handshake = "never"
    install(api, hook(backend, "configmaps", timeoutSeconds=30))
    found = kdoctor.json("check", "webhooks", "--request-timeout", "5s")
    assert (found.finding()["code"], found.report["unread"]) == ("webhook-unreachable", [])
    assert "guard.acme.io" in failure(api.create, SETTINGS)


def test_excluded_webhooks_are_not_listed_and_still_outwaited(api, proxy, proxied, backend):
    backend.respond = backend.hang
    install(api, hook(backend, "configmaps", timeoutSeconds=6))
    flags = ("--exclude", "validatingwebhookconfigurations", "--request-timeout", "4s")
    found = proxied.json("check", "manifests", "-f", "-", *flags, stdin=json.dumps(SETTINGS))
    assert (found.code, "guard.acme.io" in found.text) == (1, True)
    assert not [each for each in proxy.log if "validatingwebhookconfigurations" in each.path]


def test_webhooks_that_together_outlast_the_server_are_only_suspected(api, kdoctor, serve):
    first, second = serve("first"), serve("second")
    first.respond, second.respond = first.hang, second.hang
    lenient = hook(first, "configmaps", timeoutSeconds=30, failurePolicy="Ignore")
    install(api, lenient, hook(second, "configmaps", timeoutSeconds=30), stage="Mutating")
    with ThreadPoolExecutor(1) as pool:
        really = pool.submit(failure, api.create, SETTINGS)
        found = kdoctor.json("check", "webhooks")
    suspicion = found.finding(code="webhook-suspected", severity="error")
    assert suspicion["details"]["webhooks"] == ["first.acme.io", "second.acme.io"]
    assert (suspicion["fix"]["safety"], found.report["unread"]) == ("manual", [])
    assert really.result().startswith("504")


def test_not_every_dry_run_waits_for_a_webhook_that_hangs(api, kdoctor, backend):
    backend.respond = backend.hang
    install(api, hook(backend, "configmaps", timeoutSeconds=15))
    manifests = "\n---\n".join(json.dumps(objects.config_map(f"c{n}")) for n in range(150))
    found = kdoctor.json("check", "manifests", "-f", "-", stdin=manifests)
    assert found.finding(code="webhook-unreachable")
    assert 0 < len(found.findings(code="manifest-dead-webhook")) < 100
    assert {each["message"] for each in found.report["untested"]} == {
        "it was not waited for, since a webhook hangs"
    }
    assert found.report["unread"] == []


def test_admission_policies_are_exempt_from_webhooks_and_reviews_are_not(cluster, api, kdoctor):
    gone = objects.client_config("kube-system/gone")
    wildcard = objects.webhook("all.acme.io", gone, ["*"], operations=["*"])
    scenes.install_webhooks(api, "acme", wildcard, refusing=api.create(SETTINGS))
    spec = {
        "matchConstraints": {"resourceRules": wildcard["rules"]},
        "validations": [{"expression": "true"}],
    }
    binding = {"policyName": "a", "validationActions": ["Warn"]}
    exempt = [
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicy", "a", spec=spec),
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicyBinding", "a", spec=binding),
    ]
    stdin = "\n---\n".join(map(json.dumps, exempt))
    found = kdoctor.json("check", "manifests", "-f", "-", stdin=stdin)
    assert (found.code, found.alarms) == (0, [])
    assert all(map(api.create, exempt))

    review = objects.manifest("authentication.k8s.io/v1", "TokenReview", "a", spec={"token": "a"})
    found = kdoctor.json("check", "manifests", "-f", "-", stdin=json.dumps(review))
    refused = "all.acme.io" in failure(api.create, review)
    assert bool(found.findings(code="manifest-dead-webhook")) == refused == (cluster.minor < 37)


def test_why_rules_out_no_webhook_that_it_may_not_probe(api, backend, with_role):
    reader = with_role()
    api.create(SETTINGS)
    install(api, hook(backend))
    said = reader("why", "cm/settings").text
    assert "Ruled out" in said and "webhooks that do not answer" not in said
