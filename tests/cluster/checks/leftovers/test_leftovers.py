"""What outlives an installation, and getting rid of it."""

from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes

OLM = "operators.coreos.com"
LABELS = {"app.kubernetes.io/instance": "acme"}


def listed(found):
    return {
        (each["object"]["kind"], each["object"]["name"])
        for each in found.findings(check="leftovers")
    }


def force_all(cli):
    withheld = cli.json("fix", "leftovers", "--yes", *AT_ONCE).steps("withheld")
    commands = {step["commandForAll"] or step["command"] for step in withheld}
    return [cli.json(*command.split()[1:]).report["run"] for command in sorted(commands)]


def operator():
    account = objects.manifest("v1", "ServiceAccount", "ops/acme-operator")
    parts = [account, *charts.operator(), objects.crd(), objects.cluster_role("acme-viewer")]
    for each in (*parts, parts[3]["spec"]["template"]):
        each["metadata"]["labels"] = each["metadata"].get("labels", {}) | LABELS
    return parts


def test_a_namespace_is_deleted_from_under_a_release(cluster, api, kdoctor, with_role):
    parts = operator()
    charts.install(cluster, charts.chart(*parts, objects.secret("default/key")))
    assert listed(kdoctor.json("check")) == set()
    api.delete(objects.namespace("ops"))
    api.wait_gone(objects.namespace("ops"))

    found = kdoctor.json("check")
    left = [each for each in parts if "namespace" not in each["metadata"]]
    assert listed(found) == {
        ("Secret", "key"),
        *((each["kind"], each["metadata"]["name"]) for each in left),
    }
    assert (found.code, found.finding(kind="Secret")["fix"]["safety"]) == (0, "manual")
    assert kdoctor("check").out.count("is left over from acme") == 2

    fixer = with_role("--fix")
    assert fixer("fix", "--yes", *AT_ONCE).code == 0 and all(map(api.get, left))
    runs = force_all(fixer)
    api.wait_gone(*left)
    assert api.get(objects.secret("default/key"))
    for run in runs:
        assert fixer("undo", run, "--yes").code == 0
    assert api.get(parts[1])["rules"] == parts[1]["rules"] and all(map(api.get, left))


def test_what_kubectl_applied_is_found_without_marks(api, kdoctor):
    scenes.ensure_namespace(api, "ops")
    parts = [api.create(each) for each in operator()]
    shared = api.create(objects.cluster_role("shared"))
    api.create(objects.binding("shared", "ops/acme-operator"))
    stays = api.create(objects.binding("shared", "ada"))
    assert listed(kdoctor.json("check")) == set()
    api.delete(objects.namespace("ops"))
    api.wait_gone(objects.namespace("ops"))

    force_all(kdoctor)
    api.wait_gone(*parts)
    assert api.get(shared) and api.get(stays)
    assert listed(kdoctor.json("check")) == set()


def test_a_crd_that_has_objects_is_left_to_a_person(api, kdoctor):
    widget = scenes.live_widget(api, finalizers=())
    fixed = kdoctor.json(
        "fix", "leftovers", "--yes", "--force", "--only", "crd/widgets.acme.io", *AT_ONCE
    )
    assert "no longer need its 1 object" in fixed.steps("manual")[0]["summary"]
    assert api.get(widget)


def test_what_proves_nothing(api, kdoctor):
    of_helm = {"meta.helm.sh/release-name": "gone", "meta.helm.sh/release-namespace": "default"}
    owner = api.create(objects.config_map("default/owner"))
    for name, marks in {
        "label": {"labels": {"app.kubernetes.io/managed-by": "Helm"}},
        "owned": {"annotations": of_helm, "ownerReferences": [objects.owner_reference(owner)]},
        "flux": {"labels": {"kustomize.toolkit.fluxcd.io/name": "elsewhere"}},
        "adopted": {
            "annotations": of_helm | {"argocd.argoproj.io/tracking-id": "a:/ConfigMap:a/a"}
        },
    }.items():
        api.create(objects.config_map(f"default/{name}", metadata=marks))
    add_on = objects.binding("view", "kube-system/gone")
    add_on["metadata"]["labels"] = {"addonmanager.kubernetes.io/mode": "Reconcile"}
    api.create(add_on)
    api.create(objects.binding("view", "kube-system/horizontal-pod-autoscaler"))
    assert listed(kdoctor.json("check")) == set()

    api.create(objects.config_map("default/left", metadata={"annotations": of_helm}))
    assert listed(kdoctor.json("check")) == {("ConfigMap", "left")}
    assert listed(kdoctor.json("check", "--exclude", "secrets")) == set()


def test_a_version_that_no_subscription_claims(api, kdoctor):
    scenes.install_operator(api, "olm-operator", [OLM])
    for kind in ("ClusterServiceVersion", "Subscription"):
        scenes.install_crd(api, kind, OLM)

    def create(kind, name, **more):
        return api.create(objects.widget(f"ops/{name}", kind, f"{OLM}/v1", **more))

    old, claimed = (
        create("ClusterServiceVersion", name) for name in ("acme.v1.0.0", "other.v2.0.0")
    )
    create("ClusterServiceVersion", "copy.v1", metadata={"labels": {"olm.copiedFrom": "elsewhere"}})
    create("Subscription", "other", status={"installedCSV": "other.v2.0.0"})
    said = "clusterserviceversion acme.v1.0.0 exists and is not referenced by a subscription"
    create(
        "Subscription",
        "acme",
        status={"conditions": [{"type": "ResolutionFailed", "status": "True", "message": said}]},
    )

    found = kdoctor.json("check")
    assert listed(found) == {("ClusterServiceVersion", "acme.v1.0.0")}
    assert (found.code, "Subscription ops/acme cannot resolve" in found.alarms[0]["message"]) == (
        1,
        True,
    )
    force_all(kdoctor)
    assert (api.get(old), api.get(claimed)) == (None, claimed)


def test_the_command_for_a_leftover_in_another_namespace_finds_it(api, kdoctor):
    of_helm = {"meta.helm.sh/release-name": "gone", "meta.helm.sh/release-namespace": "ops"}
    subjects = [{"kind": "ServiceAccount", "namespace": "ops", "name": "gone"}]
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "acme"}
    left = [
        objects.config_map("default/left", metadata={"annotations": of_helm}),
        objects.manifest(objects.RBAC, "Role", "default/acme"),
        objects.manifest(
            objects.RBAC, "RoleBinding", "default/acme", subjects=subjects, roleRef=role
        ),
    ]
    for each in left:
        api.create(each)
    assert len(listed(kdoctor.json("check", "-n", "default"))) == 3
    assert listed(kdoctor.json("check", "-n", "kube-public")) == set()
    force_all(kdoctor)
    assert not any(map(api.get, left))


OF_A_GONE_RELEASE = {
    "annotations": {
        "meta.helm.sh/release-name": "gone",
        "meta.helm.sh/release-namespace": "default",
    }
}


def test_rbac_that_is_in_use_stays(api, kdoctor):
    """One binding of each product is dangling, and only the Deployment itself has a label."""
    scenes.ensure_namespace(api, "ops")
    aggregated = objects.cluster_role("extra")
    aggregated["metadata"]["labels"] = {"acme.io/aggregate-to-all": "true"}
    staying = [api.create(aggregated)]
    for product, parts in {
        "acme": charts.operator(),
        "ended": [objects.binding("view", "ada")],
    }.items():
        for each in (*parts, objects.binding("extra", f"old/{product}")):
            each["metadata"]["labels"] = {"app.kubernetes.io/name": product}
            api.create(each)
        staying += parts
    staying.append(api.create(objects.binding("view", "system/controller-manager")))
    assert {name for _, name in listed(kdoctor.json("check"))} == {"extra-acme", "extra-ended"}
    force_all(kdoctor)
    assert all(map(api.get, staying))


def test_what_another_workload_uses_is_no_leftover(api, kdoctor):
    for kind in ("ServiceAccount", "ConfigMap"):
        api.create(objects.manifest("v1", kind, "default/shared", metadata=OF_A_GONE_RELEASE))
    volumes = [{"name": "shared", "configMap": {"name": "shared"}}]
    web = api.create(
        objects.deployment("default/web", serviceAccountName="shared", volumes=volumes)
    )
    assert listed(kdoctor.json("check")) == set()
    api.delete(web)
    assert len(listed(kdoctor.json("check"))) == 2


def test_a_leftover_may_own_a_claim_that_cannot_be_read(api, kdoctor):
    owner = api.create(objects.config_map("default/owner", metadata=OF_A_GONE_RELEASE))
    api.create(objects.claim("default/data", owners=[owner]))
    forced = "fix", "leftovers", "--yes", "--force", "--only", "cm/owner", *AT_ONCE
    assert kdoctor.json(*forced, "--exclude", "persistentvolumeclaims").steps("manual")
    assert api.get(owner)


def test_a_controller_with_a_wildcard_role_is_known_by_any_word_of_its_group(api, kdoctor):
    scenes.install_crd(api, group="capsule.vendor.io")
    api.create(objects.deployment("default/capsule-controller-manager"))
    assert listed(kdoctor.json("check")) == set()
