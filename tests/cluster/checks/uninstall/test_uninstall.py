from tests.lab import charts, objects, order, scenes

UNINSTALL = ("check", "uninstall", "--uninstall", "acme")


def install_operator(cluster, *more, crds=()):
    charts.install(cluster, charts.chart(*charts.operator(), *more, crds=crds))
    scenes.make_ready(cluster.api, objects.deployment("ops/acme-operator"))


def alarms(found):
    return {
        (each["code"].removeprefix("uninstall-"), each["object"]["name"]) for each in found.alarms
    }


def claim(path, **more):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return objects.manifest("v1", "PersistentVolumeClaim", path, spec=spec, **more)


def test_uninstall_in_the_wrong_order(cluster, api, kdoctor, offline):
    install_operator(cluster, objects.crd(), objects.service("hook"))
    widget = scenes.live_widget(api)
    webhook = objects.webhook("a.acme.io", objects.client_config("ops/hook"), operations=["CREATE"])
    registration = scenes.install_webhooks(api, "self-registered", webhook)

    found = kdoctor.json(*UNINSTALL)
    assert (found.code, alarms(found)) == (
        1,
        {
            ("strands-object", "a"),
            ("destroys-data", "widgets.acme.io"),
            ("leaves-registration", "self-registered"),
        },
    )
    kdoctor("snapshot", "saved.json")
    assert offline.json(*UNINSTALL, "--snapshot", "saved.json").alarms == found.alarms

    commands = order.removing(found)
    assert commands[0] == "kubectl delete widget.acme.io/a --ignore-not-found -n shop"
    api.patch(widget, {"metadata": {"finalizers": None}})  # as its controller would
    order.follow(cluster, commands)
    api.wait_gone(widget, registration, objects.crd())
    assert kdoctor.json("check").report["findings"] == []


def test_a_crd_that_helm_keeps_strands_but_destroys_nothing(cluster, api, kdoctor):
    install_operator(cluster, crds=[objects.crd()])
    widget = scenes.live_widget(api)

    assert alarms(kdoctor.json(*UNINSTALL)) == {("strands-object", "a")}
    cluster.run("helm", "uninstall", "acme", "-n", "ops")
    assert api.finalizers(widget) == [scenes.CLEANUP]
    assert kdoctor.json("check").finding(controller="gone")["object"]["name"] == "a"


def test_a_controller_that_is_not_recognised_still_gets_a_warning(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.deployment("brain"), crds=[objects.crd()]))
    scenes.live_widget(api)

    assert kdoctor.json(*UNINSTALL).finding(severity="warning")["object"]["name"] == "a"


def test_an_application_whose_operator_stays(cluster, api, kdoctor):
    scenes.install_operator(api)
    scenes.live_widget(api)
    own = objects.widget("ops/own", finalizers=[scenes.CLEANUP])
    kept = claim("kept", metadata={"annotations": {"helm.sh/resource-policy": "keep"}})
    charts.install(cluster, charts.chart(own, kept, objects.deployment("web")))
    assert kdoctor.json(*UNINSTALL).alarms == []

    volume = api.create(claim("ops/data", owners=[api.get(own)]))
    scenes.await_collector(cluster, api.get(own))
    assert alarms(kdoctor.json(*UNINSTALL)) == {("destroys-data", "data")}
    api.patch(own, {"metadata": {"finalizers": None}})
    cluster.run("helm", "uninstall", "acme", "-n", "ops")
    api.wait_gone(volume)
    assert api.get(claim("ops/kept"))


def test_a_namespace_counts_only_what_others_put_there(cluster, api, kdoctor):
    app = objects.deployment("shop/app")
    charts.install(cluster, charts.chart(objects.namespace("shop"), app))
    api.create(objects.pod("shop/app-1", owners=[api.get(app)]))
    api.create(objects.manifest("v1", "Endpoints", "shop/app"))
    assert kdoctor.json(*UNINSTALL).alarms == []

    api.create(objects.secret("shop/by-hand"))
    lost = kdoctor.json(*UNINSTALL).finding(severity="error")
    assert lost["evidence"][0] == "Secret shop/by-hand"


def test_registrations_of_every_sort(cluster, api, kdoctor):
    charts.install(cluster, charts.chart(objects.service("hook")))
    ours, theirs = objects.client_config("ops/hook"), objects.client_config("ops/other")
    webhooks = [
        objects.webhook("ours.acme.io", ours, failurePolicy="Ignore"),
        objects.webhook("theirs.acme.io", theirs),
    ]
    shared = scenes.install_webhooks(api, "shared", *webhooks)
    scenes.install_crd(api, conversion=objects.conversion(ours))
    stats = api.create(objects.api_service("stats.acme.io", ours))

    found = kdoctor.json(*UNINSTALL)
    assert {each["object"]["name"]: each["severity"] for each in found.alarms} == {
        "shared": "warning",
        "widgets.acme.io": "error",
        "v1.stats.acme.io": "error",
    }
    order.follow(cluster, order.keeping(found))
    assert [each["name"] for each in api.get(shared)["webhooks"]] == ["theirs.acme.io"]
    assert api.get(objects.crd())["spec"]["conversion"] == {"strategy": "None"}
    assert not api.get(stats)


def test_the_release_must_be_one(cluster, kdoctor):
    for namespace in ("ops", "shop"):
        charts.install(cluster, charts.chart(objects.config_map("a")), namespace=namespace)

    typo, ambiguous = kdoctor("check", "--uninstall", "acne"), kdoctor(*UNINSTALL)
    assert (typo.code, "did you mean 'acme'" in typo.text) == (2, True)
    assert (ambiguous.code, "choose with -n" in ambiguous.text) == (2, True)
    assert kdoctor(*UNINSTALL, "-n", "shop").code == 0
    assert kdoctor(*UNINSTALL, "--as", "limited").code == 3
