"""Exemptions are as narrow as they say, are verified, and do not stay unnoticed."""

import hashlib

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.waiting import until

HOLD = "acme.io/cleanup"


def install_policy(api, verb, resources=("*",), bindings=("everywhere",), group="", **spec):
    """It refuses objects that are labelled `keep`."""
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": list(resources)}
    unlabelled = "!has(oldObject.metadata.labels) || !('keep' in oldObject.metadata.labels)"
    binding_spec = {"policyName": "keep", "validationActions": ["Deny"]}
    if "paramKind" in spec:
        binding_spec["paramRef"] = {"name": "limits", "parameterNotFoundAction": "Deny"}
    spec |= {
        "matchConstraints": {"resourceRules": [rule | {"operations": [verb]}]},
        "validations": [{"expression": unlabelled, "message": "it is precious"}],
    }
    kind = "ValidatingAdmissionPolicy"
    return [
        api.create(objects.manifest(objects.ADMISSION, kind, "keep", spec=spec)),
        *(
            api.create(objects.manifest(objects.ADMISSION, f"{kind}Binding", n, spec=binding_spec))
            for n in bindings
        ),
    ]


def kept(api, make, path, *args, **more):
    if "/" in path:
        scenes.ensure_namespace(api, path.partition("/")[0])
    return api.create(make(path, *args, metadata={"labels": {"keep": "yes"}}, **more))


def delete_refusal(api, obj):
    try:
        api.delete(obj, dryRun=["All"])
    except ApiError as error:
        return str(error)
    return None


def delete_namespace(api, name="shop"):
    namespace = objects.namespace(name)
    api.delete(namespace)
    return namespace


def follow(kdoctor, finding, *flags):
    return kdoctor.json(*finding["fix"]["command"].split()[1:], "--yes", *flags)


def exemptions(kdoctor, **environment):
    return kdoctor.json("check", "traces", **environment).findings(code="exemption-left")


def test_a_namespace_goes_and_the_policy_is_as_before(api, kdoctor):
    """Pods go first, so at first the policy refuses nothing else."""
    doomed = [kept(api, objects.pod, "shop/a"), kept(api, objects.config_map, "shop/data")]
    api.create(objects.config_map("shop/plain"))
    namesake = kept(api, objects.config_map, "bank/data")
    policy, *bindings = install_policy(api, "DELETE", bindings=("one", "two"))
    until(lambda: delete_refusal(api, namesake), "the policy")
    namespace = delete_namespace(api)

    cause = kdoctor.json("check", *AT_ONCE).finding(code="namespace-cleanup-refused")
    passes, loss, _ = cause["fix"]["notes"]
    assert "in the namespace shop" in passes and "(configmaps, pods)" in loss
    fixed = follow(kdoctor, cause)
    assert fixed.code == 0, fixed.out
    assert not any(map(api.get, [namespace, *doomed]))
    assert api.get(policy)["spec"] == policy["spec"]
    assert list(map(api.get, bindings)) == bindings
    assert delete_refusal(api, namesake)
    assert kdoctor("undo", "--yes").code == 0
    assert api.get(policy)["spec"] == policy["spec"]


def test_an_exemption_that_must_stay_is_narrow_and_is_reported(cluster, api, kdoctor):
    scenes.install_operator(api)
    held = scenes.live_widget(api, "shop/held")
    doomed, namesake = (kept(api, objects.config_map, f"{ns}/data") for ns in ("shop", "bank"))
    backend = cluster.cleanup.enter_context(Backend(cluster, "kube-system/guard"))
    backend.denial = "it is precious"
    only_kept = {"objectSelector": {"matchLabels": {"keep": "yes"}}}
    hook = objects.webhook("keep.acme.io", backend.config, [""], ["*"], ["DELETE"], **only_kept)
    configuration = scenes.install_webhooks(api, "acme", hook)
    node = kept(api, lambda name, **more: objects.manifest("v1", "Node", name, **more), "data")
    until(lambda: delete_refusal(api, namesake), "the guard")
    namespace = delete_namespace(api)

    fixed = follow(
        kdoctor, kdoctor.json("check", *AT_ONCE).finding(code="namespace-cleanup-refused")
    )
    assert "stays, since Namespace shop has not gone yet" in fixed.text
    api.patch(namespace, {"metadata": {"labels": {"try": "again"}}})
    api.wait_gone(doomed)
    assert all("it is precious" in delete_refusal(api, each) for each in (namesake, node))
    elsewhere = {"KDOCTOR_STATE_DIR": "another-machine"}
    (needed,) = exemptions(kdoctor, **elsewhere)
    assert needed["severity"] == "info"
    assert follow(kdoctor, needed).steps("blocked")

    api.patch(held, {"metadata": {"finalizers": None}})
    api.patch(namespace, {"metadata": {"labels": {"try": "once-more"}}})
    api.wait_gone(namespace)
    assert delete_refusal(api, kept(api, objects.config_map, "shop/data"))
    (spent,) = exemptions(kdoctor, **elsewhere)
    assert spent["severity"] == "warning"
    assert follow(kdoctor, spent).code == 0
    kdoctor("undo", "--yes")  # which must not bring it back
    assert api.get(configuration)["webhooks"] == configuration["webhooks"]


def test_undo_ends_an_exemption_after_a_second_run(api, kdoctor):
    """The gadget has no namespace."""
    scenes.install_crd(api)
    scenes.install_crd(api, "Gadget", scope="Cluster")
    stuck = [
        kept(api, objects.widget, "shop/a", finalizers=[HOLD]),
        kept(api, objects.widget, "a", "Gadget", finalizers=[HOLD]),
    ]
    guarded = [kept(api, objects.widget, each) for each in ("bank/a", "shop/b")]
    guarded.append(kept(api, objects.widget, "b", "Gadget"))
    policy, _ = install_policy(api, "UPDATE", group="acme.io")
    until(lambda: scenes.refusal(api, stuck[0]), "the policy")
    api.delete(*stuck)

    cause = kdoctor.json("check", *AT_ONCE).finding(code="update-refused")
    assert "Only updates of Gadget a, Widget shop/a will skip" in cause["fix"]["notes"][0]
    assert follow(kdoctor, cause, *AT_ONCE).steps("applied")
    assert not any(scenes.refusal(api, each) for each in stuck)
    assert all(scenes.refusal(api, each) for each in guarded)

    kdoctor("fix", "--yes", "--force", "--finalizer", HOLD, *AT_ONCE)
    assert not any(map(api.get, stuck))
    assert [each["severity"] for each in exemptions(kdoctor)] == ["warning"]
    assert kdoctor("undo", "--yes").code == 0
    assert api.get(policy)["spec"] == policy["spec"]


def test_an_exemption_that_does_not_help_is_taken_back(cluster, api, proxy, proxied):
    """The first refusal is repeated, as by an API server that has missed the change."""
    backend = cluster.cleanup.enter_context(Backend(cluster, "kube-system/guard"))
    backend.denial = "it is precious"
    hook = objects.webhook("x.acme.io", backend.config)
    guard = scenes.install_webhooks(api, "guard", hook, refusing=scenes.stuck_widget(api))
    replies = []

    def first_reply(request):
        replies.append(request.forward())
        return replies[0]

    proxy.inject(first_reply, lambda each: each.method == "PATCH" and "/widgets/" in each.path)
    fixed = follow(
        proxied, proxied.json("check", *AT_ONCE).finding(code="update-refused"), *AT_ONCE
    )
    (failed,) = fixed.steps("failed")
    assert (fixed.code, failed["reason"]) == (1, "it did not help, and was taken back")
    assert api.get(guard)["webhooks"] == guard["webhooks"]


def test_a_binding_without_its_parameter_spares_one_namespace(api, kdoctor):
    doomed, namesake = (kept(api, objects.secret, f"{ns}/data") for ns in ("shop", "bank"))
    parameter = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
    _, binding = install_policy(api, "DELETE", ["secrets"], **parameter)
    until(lambda: "no params found" in (delete_refusal(api, doomed) or ""), "the binding")
    namespace = delete_namespace(api)

    cause = kdoctor.json("check", *AT_ONCE).finding(code="namespace-cleanup-refused")
    assert follow(kdoctor, cause).code == 0
    assert not api.get(namespace) and delete_refusal(api, namesake)
    after = api.get(binding)
    assert after["spec"]["matchResources"]["namespaceSelector"] == {}
    assert "annotations" not in after["metadata"]


def test_no_exemption_by_name_is_offered_where_it_would_reach_a_namesake(api, kdoctor):
    stuck, namesake = (
        kept(api, objects.secret, f"{ns}/data", finalizers=[HOLD]) for ns in ("shop", "bank")
    )
    parameter = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
    api.delete(stuck)
    install_policy(api, "UPDATE", ["secrets"], **parameter)
    until(lambda: "no params found" in (scenes.refusal(api, namesake) or ""), "the binding")
    cause = kdoctor.json("check", "-n", "shop", *AT_ONCE).finding(code="update-refused")
    assert cause["fix"] is None


def test_the_exemptions_of_the_last_release_are_found_and_hide_no_cause(api, kdoctor):
    doomed, namesake = (kept(api, objects.config_map, f"{ns}/data") for ns in ("shop", "bank"))
    _, binding = install_policy(api, "DELETE", ["configmaps"])
    until(lambda: delete_refusal(api, doomed), "the policy")
    rule = {"apiGroups": [""], "apiVersions": ["*"], "resources": ["configmaps"]}
    rule |= {"operations": ["DELETE"], "resourceNames": ["data"], "scope": "*"}
    change = {"spec": {"matchResources": {"excludeResourceRules": [rule]}}}
    merge = "application/merge-patch+json"
    api.request("PATCH", f"{api.path(binding)}?fieldManager=kdoctor", change, merge)
    expression = (
        '!(request.operation == "UPDATE" && request.resource.group == "acme.io" && '
        'request.resource.resource == "widgets" && request.namespace in ["old"] && '
        "has(oldObject.metadata.deletionTimestamp))"
    )
    name = f"kdoctor.io/exempt-{hashlib.sha256(expression.encode()).hexdigest()[:8]}"
    own = {"name": "own", "expression": "true"}
    conditions = [own, {"name": name, "expression": expression}]
    config = objects.client_config("ops/hook")
    hook = objects.webhook("a.acme.io", config, failurePolicy="Ignore", matchConditions=conditions)
    configuration = scenes.install_webhooks(api, "acme", hook)
    until(lambda: not delete_refusal(api, namesake), "the exclusion")
    delete_namespace(api)

    found = kdoctor.json("check", *AT_ONCE)
    assert found.finding(code="namespace-cleanup-refused")
    in_binding = found.finding(code="exemption-left", name="everywhere")
    assert "leaves ConfigMap bank/data unguarded" in in_binding["message"]
    in_webhook = found.finding(code="exemption-left", name="acme")
    assert "widgets.acme.io that are being deleted in the namespace old" in in_webhook["message"]
    for each in (in_binding, in_webhook):
        assert each["severity"] == "warning" and follow(kdoctor, each, *AT_ONCE).steps("applied")
    until(lambda: delete_refusal(api, namesake), "the guard")
    assert api.get(configuration)["webhooks"][0]["matchConditions"] == [own]


def test_an_annotation_that_a_killed_run_left_is_reported_and_removed(api, kdoctor):
    marks = {
        "annotations": {"kdoctor.io/recheck": "true", "kdoctor.io/requeued-from": "7", "a": "b"}
    }
    marked = api.create(objects.config_map("default/a", metadata=marks))
    assert follow(kdoctor, kdoctor.json("check").finding(code="annotation-left")).code == 0
    assert api.get(marked)["metadata"]["annotations"] == {"a": "b"}
