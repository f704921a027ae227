"""A webhook or a policy that is alive, and keeps Kubernetes from finishing a deletion."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.backend import Backend
from tests.lab.waiting import until

TRACKING = "batch.kubernetes.io/job-tracking"


@pytest.fixture
def backend(cluster):
    return cluster.cleanup.enter_context(Backend(cluster, "kube-system/guard"))


def force(kdoctor, finding):
    fixed = kdoctor.json(*finding["fix"]["command"].split()[1:], "--yes")
    assert fixed.steps("applied"), fixed.out


def test_a_mutator_that_rewrites_an_immutable_field(api, kdoctor, backend):
    def inject(review):
        patch = [{"op": "add", "path": "/spec/priorityClassName", "value": "hunter2-class"}]
        answer = {"uid": review["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
        answer["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        return 200, review | {"response": answer}

    pod, live = (api.create(objects.pod(f"default/{name}", finalizers=[TRACKING])) for name in "ab")
    api.delete(pod)
    backend.respond = inject
    hook = objects.webhook("inject.acme.io", backend.config, [""], ["pods"], failurePolicy="Ignore")
    configuration = scenes.install_webhooks(api, "acme", hook, stage="Mutating", refusing=pod)

    found = kdoctor.json("check", *AT_ONCE)
    (root,) = found.causes(found.finding(finalizer=TRACKING))
    assert "inject.acme.io rewrites the immutable field priorityClassName" in root["message"]
    assert (found.code, root["fix"]["safety"], "hunter2" in found.out) == (1, "risky", False)

    kdoctor("fix", "--yes", *AT_ONCE)
    assert api.get(configuration) == configuration
    with ThreadPoolExecutor() as pool:
        fixing = pool.submit(force, kdoctor, root)
        until(lambda: fixing.done() or not scenes.refusal(api, pod), "the exemption")
        api.patch(pod, {"metadata": {"finalizers": None}})  # as the Job controller would
        fixing.result()
    assert scenes.refusal(api, live)
    assert kdoctor("undo", "--yes").code == 0
    assert api.get(configuration)["webhooks"] == configuration["webhooks"]


def test_a_binding_whose_parameter_is_gone(api, kdoctor):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["persistentvolumeclaims"],
        "operations": ["UPDATE"],
    }
    spec = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "validations": [{"expression": "true"}],
    }
    api.create(
        objects.manifest(
            objects.ADMISSION,
            "ValidatingAdmissionPolicy",
            "sizes",
            spec=spec | {"matchConstraints": {"resourceRules": [rule]}},
        )
    )
    limits = {"name": "limits", "namespace": "default", "parameterNotFoundAction": "Deny"}
    spec = {"policyName": "sizes", "paramRef": limits, "validationActions": ["Deny"]}
    binding = api.create(
        objects.manifest(
            objects.ADMISSION, "ValidatingAdmissionPolicyBinding", "everywhere", spec=spec
        )
    )
    claim, other = (api.create(objects.claim(f"default/{name}")) for name in ("data", "other"))
    until(lambda: "no params found" in (scenes.refusal(api, claim) or ""), "the binding")
    api.delete(claim)

    found = kdoctor.json("check", *AT_ONCE)
    held = found.finding(kind="PersistentVolumeClaim")
    (root,) = found.causes(held)
    assert root["object"]["name"] == "everywhere"
    assert "its parameter ConfigMap default/limits is gone" in root["message"]
    assert "no pod uses it" in held["message"]

    force(kdoctor, root)
    api.wait_gone(claim)
    assert scenes.refusal(api, other)
    assert kdoctor("undo", "--yes").code == 0
    assert not api.get(binding)["spec"]["matchResources"].get("excludeResourceRules")


def test_a_guard_is_not_blamed_while_the_controller_reports_a_failure(api, kdoctor, backend):
    scenes.install_operator(api)
    widget = scenes.stuck_widget(api, status={"error": "the bucket is not empty"})
    backend.denial = "only the operator may do that"
    scenes.install_webhooks(
        api, "acme", objects.webhook("a.acme.io", backend.config), refusing=widget
    )
    (alarm,) = kdoctor.json("check", *AT_ONCE).alarms
    assert "not empty" in alarm["message"] and "only the operator" in " ".join(alarm["evidence"])


@pytest.mark.parametrize("deleted", ["namespace", "owner"])
def test_a_refused_deletion_is_found_by_plain_check(cluster, api, kdoctor, backend, deleted):
    owner = scenes.live_widget(api, finalizers=())
    child = api.create(
        objects.config_map("shop/child", owners=[owner] if deleted == "owner" else [])
    )
    if deleted == "owner":
        scenes.await_collector(cluster, owner)
    backend.denial = "it is precious"
    hook = objects.webhook(
        "keep.acme.io", backend.config, [""], ["configmaps"], ["DELETE", "UPDATE"]
    )
    scenes.install_webhooks(api, "acme", hook, refusing=child)
    top = owner if deleted == "owner" else objects.namespace("shop")
    api.delete(top, **{"propagationPolicy": "Foreground"} if deleted == "owner" else {})

    root = kdoctor.json("check", *AT_ONCE).report["findings"][0]
    assert (root["details"], "it is precious" in root["message"]) == (
        {"webhook": "keep.acme.io"},
        True,
    )
    force(kdoctor, root)
    api.wait_gone(child, top)
