import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import objects, scenes
from tests.lab.backend import Backend
from tests.lab.certificates import issue
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

GONE = objects.client_config("kube-system/guard")


def guard(config=GONE, **more):
    return objects.webhook("guard.acme.io", config, **more)


def test_webhook_that_outlives_its_operator(cluster, api, kdoctor):
    widget = scenes.live_widget(api)
    healthy = cluster.cleanup.enter_context(Backend(cluster, "kube-system/healthy"))
    neighbour = objects.webhook("healthy.acme.io", healthy.config)
    configuration = scenes.install_webhooks(api, "acme", guard(), neighbour, refusing=widget)
    api.delete(objects.namespace("shop"))
    api.wait_terminating(widget)

    found = kdoctor.json("why", "ns/shop")
    (held,) = found.causes(found.finding(kind="Namespace"))
    (root,) = found.causes(held)
    assert (found.code, held["object"]["name"], root["details"]["webhook"]) == (
        1,
        "a",
        "guard.acme.io",
    )

    fixed = kdoctor.json("fix", "namespaces", "--yes", *HARMLESS, *AT_ONCE)
    assert fixed.code == 0
    assert [step["object"]["kind"] for step in fixed.steps("applied")][:2] == [
        "ValidatingWebhookConfiguration",
        "Widget",
    ]
    assert not api.get(objects.namespace("shop"))
    assert api.get(configuration)["webhooks"] == configuration["webhooks"][1:]

    undone = kdoctor("undo", "--yes")
    assert undone.code == 0
    assert "Cannot be undone" in undone.text
    assert fixed.steps("applied")[1]["backup"] in undone.out
    assert api.get(configuration)["webhooks"] == configuration["webhooks"]


def test_dead_webhook_goes_before_a_live_objects_finalizer(api, kdoctor):
    widget = scenes.live_widget(api)
    configuration = scenes.install_webhooks(api, "acme", guard(), refusing=widget)
    kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE)
    assert api.get(configuration)

    assert kdoctor("fix", "finalizers", "--yes", "--include-live", *HARMLESS, *AT_ONCE).code == 0
    assert (api.get(configuration), api.finalizers(widget)) == (None, [])

    assert kdoctor("undo", "--yes").code == 0
    assert (api.get(configuration)["webhooks"], api.finalizers(widget)) == (
        configuration["webhooks"],
        [CLEANUP],
    )


@pytest.mark.parametrize(("groups", "resources"), [([""], ["pods"]), (["*"], ["*"])])
def test_dead_policy_engine_is_left_with_what_it_blocks(api, kdoctor, groups, resources):
    pod = api.create(objects.pod("default/web", finalizers=[CLEANUP]))
    api.delete(pod)
    configuration = scenes.install_webhooks(
        api, "policy", guard(groups=groups, resources=resources), refusing=pod
    )

    fixed = kdoctor.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    webhook = fixed.finding(code="webhook-service-gone", severity="error")
    assert (fixed.code, webhook["fix"]["safety"]) == (1, "risky")
    assert fixed.finding(kind="Pod")["causedBy"] == [webhook["id"]]
    assert [step["object"]["kind"] for step in fixed.steps("blocked")] == ["Pod"]
    kdoctor("fix", "--yes", "--force", "--finalizer", CLEANUP, *AT_ONCE)
    assert api.get(configuration)
    assert api.get(pod)


@pytest.mark.parametrize(
    "harmless",
    [
        {"failurePolicy": "Ignore"},
        {"operations": ["CREATE"]},
        {"resources": ["gadgets", "widgets/status"]},
        {"objectSelector": {"matchLabels": {"tier": "gold"}}},
        {"namespaceSelector": {"matchExpressions": [{"key": "guarded", "operator": "Exists"}]}},
        {"matchConditions": [{"name": "gold", "expression": "object.metadata.name == 'gold'"}]},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_harmless_dead_webhook_is_no_cause(api, kdoctor, harmless):
    widget = scenes.stuck_widget(api)
    configuration = scenes.install_webhooks(api, "acme", guard(**harmless))
    found = kdoctor.json("check")
    assert found.finding(code="webhook-service-gone")
    assert found.finding(kind="Widget")["causedBy"] == []

    assert kdoctor("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert (api.get(widget), api.get(configuration)) == (None, configuration)


def test_match_conditions_are_settled_by_a_dry_run(api, kdoctor):
    gold, plain = (scenes.stuck_widget(api, f"shop/{name}") for name in ("gold", "plain"))
    conditions = [{"name": "gold", "expression": "object.metadata.name == 'gold'"}]
    scenes.install_webhooks(api, "acme", guard(matchConditions=conditions), refusing=gold)
    found = kdoctor.json("check")
    assert [
        bool(found.finding(uid=each["metadata"]["uid"])["causedBy"]) for each in (gold, plain)
    ] == [True, False]


def test_dead_webhook_on_delete_holds_a_namespace(api, kdoctor):
    widget = scenes.live_widget(api, finalizers=())
    scenes.install_webhooks(api, "acme", guard(operations=["UPDATE", "DELETE"]), refusing=widget)
    would = kdoctor.json("why", "widget/a", "-n", "shop")
    assert would.causes(would.finding(code="delete-refused"))[0]["code"] == "webhook-service-gone"

    api.delete(objects.namespace("shop"))
    assert kdoctor("fix", "namespaces", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert not api.get(objects.namespace("shop"))


def test_backend_down_and_wrong_port(api, kdoctor):
    scenes.install_crd(api)
    api.create(objects.service("kube-system/guard"))
    other_port = objects.webhook("port.acme.io", objects.client_config("kube-system/guard", 8443))
    configuration = scenes.install_webhooks(api, "acme", guard(), other_port, stage="Mutating")
    fixed = kdoctor.json("fix", "--yes", *AT_ONCE)
    assert fixed.finding(webhook="guard.acme.io")["code"] == "webhook-backend-down"
    assert fixed.finding(webhook="port.acme.io")["code"] == "webhook-wrong-port"
    assert api.get(configuration) == configuration


@pytest.mark.parametrize("fault", ["untrusted", "expired", "expired authority"])
@pytest.mark.parametrize("operation", ["UPDATE", "CREATE"])
def test_bad_certificate(cluster, api, kdoctor, fault, operation):
    scenes.live_widget(api, finalizers=())
    signer = None if fault == "expired" else issue("other", days=-1 if "authority" in fault else 30)
    with Backend(
        cluster, "kube-system/guard", signer=signer, days=-1 if fault == "expired" else 30
    ) as backend:
        config = backend.config | ({"caBundle": signer.bundle} if "authority" in fault else {})
        scenes.install_webhooks(api, "acme", guard(config, operations=[operation]))
        found = until(lambda: kdoctor.json("check", "webhooks").alarms, "the webhook", 20)
    assert [(each["code"], each["fix"]["safety"]) for each in found] == [
        ("webhook-bad-certificate", "risky")
    ]


def test_live_webhook_that_denies_is_named_and_quoted(cluster, api, kdoctor):
    widget = scenes.stuck_widget(api)
    with Backend(cluster, "kube-system/guard") as backend:
        backend.denial = "frozen until Monday"
        configuration = scenes.install_webhooks(api, "acme", guard(backend.config), refusing=widget)
        assert kdoctor.json("check", "webhooks").report["findings"] == []
        for command in (("why", "widget/a", "-n", "shop"), ("fix", "--yes", *HARMLESS, *AT_ONCE)):
            result = kdoctor(*command)
            assert result.code == 1
            assert "guard.acme.io" in result.text
            assert "frozen until Monday" in result.text
    assert api.get(configuration) == configuration
    assert api.finalizers(widget) == [CLEANUP]


def test_admission_policy_that_denies_is_named_and_quoted(api, kdoctor):
    held = api.create(objects.config_map("default/a", finalizers=[CLEANUP]))
    api.delete(held)
    rules = guard(groups=[""], resources=["configmaps"])["rules"]
    spec = {
        "matchConstraints": {"resourceRules": rules},
        "validations": [
            {"expression": "object.metadata.name != 'a'", "message": "ask the auditors"}
        ],
    }
    api.create(
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicy", "freeze", spec=spec)
    )
    spec = {"policyName": "freeze", "validationActions": ["Deny"]}
    api.create(
        objects.manifest(objects.ADMISSION, "ValidatingAdmissionPolicyBinding", "freeze", spec=spec)
    )
    until(lambda: scenes.refusal(api, held), "the policy")

    for command in (("why", "cm/a"), ("fix", "--yes", *HARMLESS, *AT_ONCE)):
        result = kdoctor.json(*command)
        (cause,) = result.causes(result.finding(kind="ConfigMap"))
        assert (cause["object"]["kind"], cause["object"]["name"]) == (
            "ValidatingAdmissionPolicyBinding",
            "freeze",
        )
        assert "ask the auditors" in cause["evidence"][0]
    assert api.get(held)


def test_schema_that_refuses_the_update_is_quoted(cluster, api, kdoctor):
    widget = scenes.stuck_widget(api)
    no_edits = [{"rule": "self.kind != oldSelf.kind", "message": "no edits"}]
    api.patch(
        objects.crd(), objects.crd(schema=objects.ANYTHING | {"x-kubernetes-validations": no_edits})
    )
    cluster.cleanup.callback(api.patch, objects.crd(), objects.crd())
    until(lambda: scenes.refusal(api, widget), "the schema")
    result = kdoctor.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert "is invalid" in result.finding(code="update-refused")["evidence"][0]
    assert api.get(widget)


def test_rbac_that_refuses_the_update_is_quoted(api, kdoctor):
    widget = scenes.stuck_widget(api)
    api.create(objects.cluster_role("reader", objects.rule(["*"], verbs=["get", "list"])))
    api.create(objects.binding("reader", "limited"))
    until(lambda: kdoctor("check", "--as", "limited").code == 1, "the role")
    for command in (("why", "widget/a", "-n", "shop"), ("fix", "--yes", *HARMLESS, *AT_ONCE)):
        result = kdoctor(*command, "--as", "limited")
        assert (result.code, 'User "limited" cannot patch' in result.text) == (1, True), result.out
    assert api.get(widget)


def test_dead_conversion(cluster, api, kdoctor):
    with Backend(cluster, "kube-system/converter") as backend:
        crd = scenes.install_crd(
            api, versions=("v2", "v1"), conversion=objects.conversion(backend.config)
        )
        scenes.live_widget(api, "shop/old", ())
        api.patch(
            crd, {"spec": {"versions": objects.crd(versions=("v1", "v2"))["spec"]["versions"]}}
        )
        scenes.live_widget(api, "shop/new", (), api_version="acme.io/v2")
        assert kdoctor.json("check", "webhooks").report["findings"] == []
    api.delete(backend.service, objects.namespace("shop"))

    fixed = kdoctor.json(
        "fix", "--yes", "--force", "--only", "crd/widgets.acme.io", *HARMLESS, *AT_ONCE
    )
    dead = fixed.finding(code="conversion-webhook-dead", name="widgets.acme.io")
    assert (fixed.code, dead["details"]["service"], dead["fix"]["safety"]) == (
        1,
        "kube-system/converter",
        "manual",
    )
    assert api.get(crd)["spec"]["conversion"]["strategy"] == "Webhook"

    found = kdoctor.json("check")
    assert [each["resource"] for each in found.report["unread"]] == ["widgets.acme.io"]
    assert found.finding(kind="Namespace")["causedBy"] == [dead["id"]]
    assert kdoctor.json("why", "widget/old", "-n", "shop").finding(code="conversion-webhook-dead")


def test_refusal_to_delete_content_is_the_cause_before_and_after(cluster, api, kdoctor):
    widget = scenes.live_widget(api, finalizers=())
    backend = cluster.cleanup.enter_context(Backend(cluster, "kube-system/guard"))
    backend.denial = "widgets are for ever"
    hook = guard(backend.config, operations=["UPDATE", "DELETE"])
    scenes.install_webhooks(api, "acme", hook, refusing=widget)
    assert "widgets are for ever" in kdoctor("why", "ns/shop").text

    api.delete(objects.namespace("shop"))
    fixed = kdoctor.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert fixed.causes(fixed.finding(kind="Namespace"))[0]["code"] == "delete-refused"
    assert [step["status"] for step in fixed.report["steps"]] == ["withheld"]
    assert (fixed.code, bool(api.get(widget))) == (1, True)


def test_webhook_that_no_dry_run_reaches_is_listed_as_untested(cluster, api, kdoctor):
    scenes.install_crd(api, schema=objects.ANYTHING | {"required": ["spec"]})
    with Backend(cluster, "kube-system/guard", signer=issue("other")) as backend:
        scenes.install_webhooks(api, "acme", guard(backend.config, operations=["CREATE"]))
        (untested,) = kdoctor.json("check", "webhooks").report["untested"]
    assert "guard.acme.io" in untested["message"]


def test_printed_command_forces_just_one_webhook(api, kdoctor):
    on_pods = {"groups": [""], "resources": ["pods"]}
    hooks = [objects.webhook(f"{name}.acme.io", GONE, **on_pods) for name in "ab"]
    configuration = scenes.install_webhooks(api, "policy", *hooks)
    command = kdoctor.json("fix", "--yes", *AT_ONCE).steps("withheld")[0]["command"]
    assert kdoctor(*command.split()[1:]).code == 0
    assert [each["name"] for each in api.get(configuration)["webhooks"]] == ["b.acme.io"]
