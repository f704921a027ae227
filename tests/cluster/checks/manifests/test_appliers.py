"""What depends on the tool that applies the manifests, and then that tool at work."""

import pytest

from tests.lab import charts, objects, scenes
from tests.lab.charts import OF_THE_RELEASE, chart
from tests.lab.waiting import until

SETTINGS = objects.config_map("settings", metadata=OF_THE_RELEASE)
RESTRICTED = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
SOPS = {"data": {"password": "ENC[AES256_GCM,data:Tr7o,type:str]"}, "sops": {"mac": "ENC[x]"}}


def apply(cluster, *flags):
    return cluster.run("kubectl", "apply", *flags, "-f", "new.yaml", check=False)


def test_a_crd_outgrows_the_annotation(cluster, preflight):
    small = objects.crd(schema=objects.schema(size={"type": "integer"}))
    large = objects.crd(
        schema=objects.schema(size={"type": "integer", "description": "<>" * 23_000})
    )
    assert preflight(large).finding(code="manifest-too-large")["severity"] == "info"
    preflight(small)
    assert apply(cluster).returncode == 0

    assert preflight(large, flags=("--applier", "server-side")).alarms == []
    too_large = preflight(large).finding(code="manifest-too-large", severity="error")
    assert "--server-side" in too_large["fix"]["summary"]
    assert "Too long" in apply(cluster).stderr
    assert apply(cluster, "--server-side").returncode == 0


def test_server_side_apply_meets_another_manager(cluster, preflight):
    app = objects.deployment("default/app")
    preflight(app)
    assert apply(cluster, "--server-side").returncode == 0
    assert preflight(objects.deployment("default/app", replicas=2)).findings() == []
    cluster.run(
        "kubectl", "patch", "deploy/app", "--field-manager=tuner", "-p", '{"spec":{"replicas":5}}'
    )

    assert preflight(app, flags=("--applier", "flux")).findings() == []
    conflict = preflight(app).finding(code="manifest-conflict", severity="error")
    assert conflict["details"] == {"managers": ["tuner"], "fields": ["spec.replicas"]}
    assert "conflict" in apply(cluster, "--server-side").stderr


def test_helm_after_kubectl_scale(cluster, each_helm):
    app = chart(SETTINGS, objects.deployment("app"))
    each_helm.upgrade(app)
    cluster.run("kubectl", "scale", "deploy/app", "--replicas=3", "-n", "ops")

    codes = [each["code"] for each in each_helm.preflight(app).alarms]
    assert codes == ["manifest-conflict"] * (each_helm.major == 4)
    assert bool(each_helm.upgrade(app, check=False).returncode) == bool(codes)


def test_the_merged_result_is_judged(each_helm):
    """A server-side apply keeps the defaulted rollingUpdate, and Helm 3's merge clears it."""
    app = objects.deployment("app")
    each_helm.upgrade(chart(SETTINGS, app))
    app["spec"]["strategy"] = {"type": "Recreate"}
    predicted = each_helm.preflight(new := chart(SETTINGS, app)).code
    assert predicted == each_helm.upgrade(new, check=False).returncode == (each_helm.major == 4)


def test_an_unknown_field(each_helm):
    each_helm.upgrade(chart(SETTINGS))
    found = each_helm.preflight(new := chart(SETTINGS | {"dta": {"a": "b"}}))
    assert "dta" in str(found.alarms)
    assert found.code == each_helm.upgrade(new, check=False).returncode


@pytest.mark.parametrize(
    "marks",
    [
        {},
        {"labels": {"app.kubernetes.io/managed-by": "Helm"}},
        {
            "annotations": {
                "meta.helm.sh/release-name": "acme",
                "meta.helm.sh/release-namespace": "ops",
            }
        },
    ],
)
def test_helm_adopts_only_what_has_all_its_marks(api, each_helm, marks):
    each_helm.upgrade(chart(SETTINGS))
    api.create(objects.secret("ops/key", metadata=marks))
    new = chart(SETTINGS, objects.secret("key"))
    assert (
        each_helm.preflight(new).finding(severity="error")["code"] == "manifest-exists-outside-helm"
    )
    assert "cannot be imported" in each_helm.upgrade(new, check=False).stderr


def test_a_chart_that_kubectl_applies_is_not_helms(cluster, helm):
    scenes.ensure_namespace(cluster.api, "ops")
    text = helm.run("template", "acme", new := chart(SETTINGS)).stdout
    cluster.run("kubectl", "apply", "-n", "ops", "-f", "-", stdin=text)
    assert helm.preflight(new).alarms == []
    assert (
        helm.preflight(new, "--applier", "helm").code
        == helm.upgrade(new, check=False).returncode
        == 1
    )


def test_pod_security(cluster, api, each_helm):
    api.create(objects.namespace("ops", metadata=RESTRICTED))
    with_test = chart(SETTINGS, objects.pod("test", metadata=charts.hook("test")))
    assert each_helm.preflight(with_test).alarms == []
    each_helm.upgrade(with_test)

    new = chart(SETTINGS, objects.deployment("app"))
    warning = each_helm.preflight(new).finding(code="manifest-server-warning", severity="warning")
    assert "PodSecurity" in warning["message"] and "PodSecurity" in each_helm.upgrade(new).stderr
    assert warning["location"]["template"] == "acme/templates/all.yaml"


def test_a_hook_that_is_not_deleted_first(each_helm):
    marks = {"helm.sh/hook": "pre-upgrade", "helm.sh/hook-delete-policy": "hook-failed"}
    new = chart(SETTINGS, objects.config_map("hook", metadata={"annotations": marks}))
    each_helm.upgrade(new)
    assert each_helm.preflight(new).alarms == []
    each_helm.upgrade(new)
    assert each_helm.preflight(new).code == each_helm.upgrade(new, check=False).returncode


def job(image, annotations=None):
    made = charts.job("default/migrate", metadata={"annotations": annotations or {}})
    made["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return made


@pytest.mark.parametrize(
    "marks",
    [
        {"argocd.argoproj.io/hook": "PreSync"},
        {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"},
        {"kustomize.toolkit.fluxcd.io/force": "enabled"},
    ],
)
def test_what_gitops_tools_recreate(cluster, api, preflight, marks):
    preflight(job("a:1"))
    apply(cluster)
    assert preflight(job("a:2", marks), flags=("--applier", "kubectl")).code == 1
    assert preflight(job("a:2", marks)).alarms == []
    cluster.run("kubectl", "replace", "--force", "-f", "new.yaml")
    assert api.get(job("a:2"))["spec"]["template"]["spec"]["containers"][0]["image"] == "a:2"


def test_a_claim_that_flux_would_recreate_loses_its_data(api, preflight):
    claim = objects.claim(
        "default/data", metadata={"annotations": {"kustomize.toolkit.fluxcd.io/force": "enabled"}}
    )
    api.create(claim)
    claim["spec"]["volumeMode"] = "Block"
    assert preflight(claim).finding(severity="error")["code"] == "manifest-destroys-data"


def test_the_cure_for_an_immutable_field_works(cluster, api, preflight):
    api.create(job("a:1"))
    rejected = preflight(job("a:2")).finding(code="manifest-rejected")
    assert "immutable" in apply(cluster).stderr
    charts.type_in(cluster, rejected["fix"]["command"])
    assert apply(cluster).returncode == 0


def test_sops(cluster, preflight):
    secret = objects.manifest("v1", "Secret", "default/db", **SOPS)
    assert preflight(secret).finding(code="manifest-encrypted")["severity"] == "info"
    assert preflight(secret, flags=("--applier", "kubectl")).code == apply(cluster).returncode == 1


def test_one_missing_namespace_is_one_cause(preflight):
    found = preflight(*(objects.config_map(f"nowhere/{name}") for name in "abc"))
    root, *symptoms = found.findings()
    assert [found.causes(each) for each in symptoms] == [[root], [root]]


def stateful_set(**more):
    made = objects.deployment("db", kind="StatefulSet")
    return made | {"spec": made["spec"] | more}


def test_an_immutable_field_is_left_out(each_helm):
    each_helm.upgrade(chart(SETTINGS, stateful_set(volumeClaimTemplates=[objects.claim("data")])))
    assert each_helm.preflight(new := chart(SETTINGS, stateful_set())).code == 1
    assert "Forbidden" in each_helm.upgrade(new, check=False).stderr


@pytest.mark.parametrize("was_given", [True, False])
def test_kubectl_removes_only_what_it_has_applied(cluster, api, preflight, was_given):
    claim, fast = objects.claim("default/data"), {"storageClassName": "fast"}
    preflight(claim | {"spec": claim["spec"] | (fast if was_given else {})})
    apply(cluster)
    api.patch(claim, {"spec": fast})
    assert preflight(claim).code == apply(cluster).returncode == was_given


def test_a_write_to_the_status_hides_no_refusal(api, proxy, proxied):
    live, changed = (
        api.create(objects.deployment("default/app")),
        objects.deployment("default/other"),
    )
    changed["metadata"]["name"] = "app"

    def after_a_write(request):
        api.set_status(live, replicas=1)
        return request.forward()

    proxy.inject(after_a_write, lambda request: request.method == "PATCH")
    found = proxied.json("check", "manifests", "-f", "-", stdin=charts.as_yaml(changed))
    assert "immutable" in found.finding(severity="error")["evidence"][0]


@pytest.mark.parametrize("in_crds_folder", [True, False])
def test_an_upgrade_cannot_bring_a_crd_with_its_object(each_helm, in_crds_folder):
    each_helm.upgrade(chart(SETTINGS))
    crd, widget = [objects.crd()], objects.widget("a")
    new = chart(SETTINGS, widget, crds=crd) if in_crds_folder else chart(SETTINGS, widget, *crd)
    found = each_helm.preflight(new)
    refused = found.finding(severity="error", code="manifest-kind-not-served")
    causes = [each["code"] for each in found.causes(refused)]
    assert causes == (["manifest-crd-not-upgraded"] if in_crds_folder else [])
    assert len(found.findings(severity="error")) == 1 + len(causes)
    assert "no matches for kind" in each_helm.upgrade(new, check=False).stderr


def test_a_claim_that_is_a_hook(cluster, api, helm):
    helm.upgrade(
        new := chart(
            SETTINGS, objects.claim("data", metadata=charts.hook("pre-install,pre-upgrade"))
        )
    )
    before = api.get(objects.claim("ops/data"))["metadata"]["uid"]
    assert helm.preflight(new).finding(severity="error")["code"] == "manifest-destroys-data"
    # Helm does not wait for a controller to release the old claim, and may apply over it.
    cluster.stop_controllers()
    cluster.cleanup.callback(cluster.start_controllers)
    api.patch(objects.claim("ops/data"), {"metadata": {"finalizers": None}})
    helm.upgrade(new)
    assert api.get(objects.claim("ops/data"))["metadata"]["uid"] != before


def test_the_manifests_relax_their_namespace(cluster, api, preflight):
    api.create(objects.namespace("ops", metadata=RESTRICTED))
    relaxed = {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    assert preflight(objects.namespace("ops", metadata=relaxed), objects.pod("ops/a")).alarms == []
    until(lambda: apply(cluster).returncode == 0, "the new level")
