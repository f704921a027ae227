"""Is the finalizer's controller there?"""

import pytest

from kdoctor.model.queries import Answer
from kdoctor.resources.pods import Pod
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, deleted, examined, operator, report, with_uid
from tests.lab.objects import rule
from tests.lab.scenes import CLEANUP

ADMIN = rule(["*"], verbs=["*"])
ACME = rule(["acme.io"])
ARGO = "resources-finalizer.argocd.argoproj.io"


def verdict(*surroundings, finalizer=CLEANUP, holder=objects.widget, manager=None, forbidden=()):
    held = deleted(holder("shop/a", finalizers=[finalizer]))
    if manager:
        fields = {"f:metadata": {"f:finalizers": {f'v:"{finalizer}"': {}}}}
        held["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": fields}]
    # Among many pods that have a workload, not all are read whole.
    (alone,), (crowded,) = (
        report(FakeCluster(held, *surroundings, *more, forbidden=forbidden), "finalizers").findings
        for more in ((), crowd())
    )
    assert alone.evidence
    assert alone.details["controller"] == crowded.details["controller"]
    return alone.details["controller"]


def pod_of(deployment, account, number=0, **more):
    home, name = deployment.split("/")
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-5d9f", "uid": name}
    made = pod(account, **more)
    made["metadata"] |= {"namespace": home, "name": f"{name}-{number}", "ownerReferences": [owner]}
    return made


def crowd():
    return [objects.deployment("web/site"), *(pod_of("web/site", "default", n) for n in range(5))]


def lease(name, seconds):
    spec = {
        "holderIdentity": "laptop",
        "leaseDurationSeconds": 15,
        "renewTime": ago(seconds=seconds),
    }
    return objects.manifest("coordination.k8s.io/v1", "Lease", f"ops/{name}", spec=spec)


def pod(account, phase="Running", **more):
    status = {"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]}
    return objects.pod("ops/worker", {"serviceAccountName": account}, status=status, **more)


def for_user(*rules):
    return [objects.cluster_role("outside", *rules), objects.binding("outside", "robot")]


def image(name):
    return {"containers": [{"name": "main", "image": name}]}


def named(name, **pod_fields):
    """A ready workload with no rights."""
    return operator(name, **pod_fields)[:1]


def owned_by(owner, workload, *rbac):
    workload["metadata"]["ownerReferences"] = [objects.owner_reference(with_uid(owner))]
    return [owner, workload, *rbac]


def operand(*rules):
    """Two steps below a Widget."""
    widget = with_uid(objects.widget("ops/parent"))
    workspace = objects.widget("ops/w", "Workspace", "auto.acme.io/v1", owners=[widget])
    return [widget, *owned_by(workspace, *operator("acme-manager", *rules))]


def held_by(holder, name):
    held = lease(name, 2)
    held["spec"]["holderIdentity"] = holder
    return held


OTHER_PRODUCT = [objects.widget("ops/a", "Queue", "mesh.dev/v1"), objects.widget("ops/a", "Gear")]
LEFTOVER_RBAC = operator("brain", ACME)[1:]
CASES = {
    "nothing at all": ([], "gone"),
    "a named grant": (operator("brain", ACME), "running"),
    "a named grant, not ready": (operator("brain", ACME, ready=False), "down"),
    "leftover RBAC": (LEFTOVER_RBAC, "gone"),
    "a grant to read": (operator("brain", rule(["acme.io"], verbs=["list"])), "gone"),
    "a grant on another type of the group": (
        operator("brain", rule(["acme.io"], ["gears"])),
        "unknown",
    ),
    "a wildcard alone": (operator("flux", ADMIN), "gone"),
    "a wildcard and a name": (operator("acme", ADMIN), "running"),
    "a wildcard and the kind": (operator("widget-controller", ADMIN), "running"),
    "a wildcard and an image": (operator("brain", ADMIN, **image("r.example/acme:1")), "running"),
    "no grant left, but a name": (operator("acme-operator"), "unknown"),
    "only its webhook left": (operator("acme-admission-webhooks"), "gone"),
    "a bare pod": ([*LEFTOVER_RBAC, pod("brain")], "running"),
    "a finished pod": ([*LEFTOVER_RBAC, pod("brain", "Succeeded")], "gone"),
    "a pod shutting down": ([*LEFTOVER_RBAC, deleted(pod("brain"), seconds=-20)], "down"),
    "a pod past its grace": ([*LEFTOVER_RBAC, deleted(pod("brain"))], "gone"),
    "a renewed Lease": ([lease("4f2a.acme.io", 2)], "running"),
    "a Lease that ran out": ([lease("4f2a.acme.io", 60)], "gone"),
    "someone else's Lease": ([lease("4f2a.vault.dev", 2)], "gone"),
    "a user with a controller's rights": (
        for_user(rule(["acme.io"], ["widgets/status"])),
        "unknown",
    ),
    "a user who may edit": (for_user(rule(["acme.io"], ["widgets"])), "gone"),
    "the product's own server": (named("acme", **image("acme/server:1")), "gone"),
    "a name that shares a word": (named("widget-controller"), "gone"),
    "an operand": (operand(), "gone"),
    "an operand with a wildcard": (operand(ADMIN), "gone"),
    "an operand with the rights": (operand(ACME), "running"),
    "a wildcard, installed by another operator": (
        owned_by(objects.widget("ops/a", "Bundle", "olm.dev/v1"), *operator("acme", ADMIN)),
        "running",
    ),
    "a wildcard and the image's maker": (
        operator("brain", ADMIN, **image("r.example:5000/acme/manager:1")),
        "running",
    ),
    "a wildcard and a word, in another product": (
        [*OTHER_PRODUCT, *operator("mesh-widget-sync", ADMIN)],
        "unknown",
    ),
    "another product with rights on the group": (
        [*OTHER_PRODUCT, *operator("mesh", rule(["acme.io"], ["gears"]))],
        "gone",
    ),
    "another product that uses the type": (
        [*OTHER_PRODUCT, *operator("mesh", rule(["acme.io"], ["widgets"]))],
        "gone",
    ),
    "another product that may embed it": (
        [*OTHER_PRODUCT, *operator("mesh", rule(["acme.io"], ["widgets", "widgets/status"]))],
        "unknown",
    ),
    "the controller of the group's other types": (
        operator("acme-gear-operator", rule(["acme.io"], ["gears", "gears/status"])),
        "gone",
    ),
    "scaled to zero beside a sibling": (
        [
            *operator("acme-widget-operator", ACME, ready=False),
            *operator("acme-gear-operator", ACME),
        ],
        "down",
    ),
    "scaled to zero beside its webhook": (
        [*operator("acme", ACME, ready=False), *operator("acme-webhook", ACME)],
        "down",
    ),
    "a sibling scaled to zero": (
        [
            *operator("acme-widget-operator", ACME),
            *operator("acme-gear-operator", ACME, ready=False),
        ],
        "running",
    ),
    "a sibling's Lease": (
        [
            *operator("acme-widget-operator", ACME, ready=False),
            *operator("acme-gear-operator", ACME),
            held_by("acme-gear-operator-5d8f7c9b6-x2x4z_1f0e", "acme-gears"),
        ],
        "down",
    ),
    "the Lease of the product's server": ([*named("acme"), held_by("acme-0", "acme")], "gone"),
    "a Lease from afar, beside that server": (
        [*named("acme"), held_by("acme-operator-5d8f7c9b6-x2x4z_1f0e", "acme")],
        "running",
    ),
    "kdoctor's own hook": (operator("acme-cleanup", ACME, **image("r.example/kdoctor:1")), "gone"),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    surroundings, expected = CASES[case]
    assert verdict(*surroundings) == expected


@pytest.mark.parametrize(
    "resource",
    [
        "pods",
        "deployments.apps",
        "leases.coordination.k8s.io",
        "clusterroles.rbac.authorization.k8s.io",
    ],
)
def test_what_cannot_be_read_is_never_gone(resource):
    assert verdict(forbidden=[resource]) == "unknown"


def test_field_manager_ties_a_wildcard_workload():
    assert verdict(*operator("brain", ADMIN), manager="brain") == "running"
    assert verdict(*operator("helm-controller", ADMIN), manager="helm") == "gone"
    assert verdict(manager="cloud-controller-manager") == "unknown"


def test_wildcard_holder_is_tied_by_the_api_group_where_the_finalizer_names_another_domain():
    assert verdict(*operator("acme", ADMIN), finalizer="projectzed.dev/finalize") == "running"


def test_short_word_ties_no_lease():
    assert verdict(lease("4f2a.bank.in", 2), finalizer="acme.io/resource-in-use") == "gone"


@pytest.mark.parametrize(("manager", "expected"), [("kopf", "unknown"), ("manager", "gone")])
def test_framework_may_run_anywhere(manager, expected):
    assert verdict(manager=manager) == expected


def test_field_manager_picks_the_controller_among_siblings():
    both = [*operator("controller", ACME, ready=False), *operator("autoscaler-controller", ACME)]
    assert verdict(*both, manager="controller") == "down"


def test_types_own_operator_does_not_vouch_for_another_products_finalizer():
    surroundings = [*OTHER_PRODUCT, *operator("acme-operator", ACME)]
    assert verdict(*surroundings, finalizer="mesh.dev/quota") == "gone"


def test_name_is_enough_where_the_rights_went_with_the_namespace():
    going = deleted(objects.namespace("shop", spec={"finalizers": ["kubernetes"]}))
    assert verdict(going, *named("acme-operator")) == "running"


def test_built_in_kinds_follow_the_finalizers_domain():
    everyone = operator("other", rule(["", "vault.dev"]))
    assert verdict(*everyone, holder=objects.config_map) == "gone"
    assert verdict(*operator("brain", rule(["db.acme.io"])), holder=objects.config_map) == "running"


def test_finalizer_from_another_domain_belongs_to_the_types_operator():
    assert verdict(*operator("acme-operator", ACME), finalizer="old-name.dev/cleanup") == "running"


def test_rancher_is_not_taken_for_elemental():
    rancher = operator("cattle-cluster-agent", ADMIN)
    assert verdict(*rancher, finalizer="machineinventory.elemental.cattle.io") == "gone"


def test_sibling_with_the_same_rights_is_not_taken_for_the_controller():
    sibling = operator("argocd-applicationset-controller", ACME)
    real = operator("argocd-application-controller", ACME, ready=False)
    assert verdict(*sibling, *real, finalizer=ARGO) == "down"
    assert verdict(*sibling, finalizer=ARGO) == "gone"
    assert verdict(*operator("argocd-redis"), finalizer=ARGO) == "gone"


def test_unknown_raises_nothing_on_a_live_object():
    live = objects.widget("shop/a", finalizers=[CLEANUP])
    assert report(FakeCluster(live, forbidden=["pods"]), "finalizers").findings == ()


@pytest.mark.parametrize(("writer", "expected"), [("kubectl", "unknown"), ("manager", "running")])
def test_workload_named_for_one_of_two_finalizers_does_not_vouch_for_the_other(writer, expected):
    """Unless one controller wrote both."""
    both = ["audit.acme.io/log", "billing.acme.io/invoice"]
    fields = {"f:metadata": {"f:finalizers": {f'v:"{name}"': {} for name in both}}}
    written = {"managedFields": [{"manager": writer, "fieldsV1": fields}]}
    held = deleted(objects.widget("shop/a", finalizers=both, metadata=written))
    found = report(FakeCluster(held, *operator("acme-billing", ACME)))
    assert [each.details["controller"] for each in found.findings] == [expected, "running"]


def test_two_operators_on_one_custom_object_are_told_apart_by_their_groups():
    held = deleted(objects.widget("shop/a", finalizers=[CLEANUP, "vault.dev/backup"]))
    found = report(FakeCluster(held, *operator("vault", rule(["acme.io", "vault.dev"]))))
    assert [each.details["controller"] for each in found.findings] == ["gone", "running"]


@pytest.mark.parametrize(("home", "expected"), [("shop", "running"), ("depot", "unknown")])
def test_rights_count_where_they_are_bound(home, expected):
    deployment, role, _ = operator("brain", ACME)
    assert verdict(deployment, role, objects.binding("brain", "ops/brain", f"{home}/b")) == expected


def test_holder_of_the_edit_role_is_no_running_controller():
    jenkins = [operator("jenkins")[0], objects.binding("edit", "ops/jenkins")]
    assert verdict(*jenkins, objects.cluster_role("edit", ACME)) == "unknown"


def test_products_of_one_maker_may_share_an_api_group():
    def beside(name, *rules, manager="bus"):
        deployer = operator(name, ADMIN, *rules, **image(f"quay.io/acme/{name}"))
        return verdict(*deployer, finalizer="sensor-controller", manager=manager)

    its_own_types = rule(["acme.io"], ["applications"])
    assert beside("deployer", its_own_types) == "gone"
    assert beside("deployer") == "running", "nothing says that it has another job"
    assert beside("bus", its_own_types) == "running"
    assert beside("acme-deployer", its_own_types) == "running"
    brain = operator("brain", ADMIN, its_own_types, **image("quay.io/acme/brain"))
    assert verdict(*brain, manager="manager") == "running", "no other name is known for it"


def test_an_organisation_may_be_named_for_the_whole_domain():
    assert verdict(*operator("core", ADMIN, **image("acmeio/core"))) == "running"


@pytest.mark.parametrize(("program", "expected"), [("gateway", "down"), ("core", "running")])
def test_another_program_that_borrows_the_controllers_account_is_not_it(program, expected):
    core = operator("core", ADMIN, ready=False, **image("acme/core"))
    other = objects.deployment("ops/edge", serviceAccountName="core", **image(f"acme/{program}"))
    assert verdict(*core, other | {"status": {"readyReplicas": 1}}) == expected


def test_kubevela_is_gone_without_its_core():
    gateway = operator("kubevela-cluster-gateway", ADMIN)
    assert (
        verdict(*gateway, finalizer="app.oam.dev/resource-tracker-finalizer", manager="kubevela")
        == "gone"
    )


def test_an_operator_that_holds_rights_only_to_grant_them_is_not_the_controller():
    def with_installer(*rules, finalizer="acme.io/topic-operator", more=()):
        own = rule(["acme.io"], ["clusters", "clusters/status"])
        delegated = objects.cluster_role("entities", rule(["acme.io"], ["widgets"]))
        return verdict(
            *operator("acme-cluster-operator", own, *rules),
            delegated,
            objects.binding("entities", "ops/acme-cluster-operator"),
            held_by("acme-cluster-operator-5d8f7c6b9-x2x4k", "acme-cluster-operator"),
            *more,
            finalizer=finalizer,
        )

    may_bind = rule(["rbac.authorization.k8s.io"], ["rolebindings"])
    assert with_installer(may_bind) == "gone"
    assert with_installer() == "running"
    assert with_installer(may_bind, finalizer="acme.io/topic-controller") == "running"
    operand = operator("shop-entity-operator", rule(["acme.io"], ["widgets"]), ready=False)
    assert with_installer(may_bind, more=operand) == "down"


def test_a_pod_counts_where_its_workload_does_not_describe_it():
    _, *old_rights = operator("before", ACME)
    after_a_stalled_rollout = [*named("worker"), pod_of("ops/worker", "before"), *old_rights]
    before_its_status_moves = [
        *operator("worker", ACME, ready=False),
        pod_of("ops/worker", "worker"),
    ]
    _, *broad_rights = operator("shared", ADMIN)
    orphan = [*named("shared"), pod_of("ops/acme-manager", "shared"), *broad_rights]

    assert verdict(*after_a_stalled_rollout) == "running"
    assert verdict(*before_its_status_moves) == "running"
    assert verdict(*orphan) == "running"


@pytest.mark.parametrize(
    "subject",
    [
        {"kind": "ServiceAccount", "namespace": "ops", "name": "worker"},
        {"kind": "Group", "name": "system:serviceaccounts:ops"},
        {"kind": "Group", "name": "system:authenticated"},
    ],
)
def test_a_controller_that_a_webhook_has_injected_into_a_pod(subject):
    workload, role, binding = operator("worker", ADMIN)
    injected = pod_of("ops/worker", "worker")
    injected["spec"] |= image("acme/acme-operator")
    scene = workload, role, binding | {"subjects": [subject]}, injected

    class Failing(FakeCluster):
        def _answer(self, query):
            is_of_whole_pods = getattr(query, "shape", None) is Pod
            return Answer(reason="server-error") if is_of_whole_pods else super()._answer(query)

    stuck = deleted(objects.widget("shop/a", finalizers=[CLEANUP]))
    [unread] = report(Failing(stuck, *scene, *crowd()), "finalizers").findings

    assert verdict(*scene) == "running"
    assert unread.details["controller"] == "unknown"


@pytest.mark.parametrize(
    ("options", "homes"),
    [({}, {"ops"}), ({"try_repairs": True}, {None}), ({"uninstall": "acme"}, {None})],
)
def test_only_a_repair_or_a_change_reads_all_pods_whole(options, homes):
    cluster = FakeCluster(objects.widget("shop/a", finalizers=[CLEANUP]), pod("default"), *crowd())

    exam = examined(cluster, "finalizers", **options)

    assert [each.code for each in exam.findings.values()] == ["finalizer-abandoned"]
    assert {q.namespace for q in exam.snapshot.queries if getattr(q, "shape", None) is Pod} == homes
