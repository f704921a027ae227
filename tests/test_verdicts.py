"""Is the finalizer's controller there?"""

import pytest

from tests.lab import objects
from tests.lab.objects import rule
from tests.lab.paper import PaperCluster, ago, deleted, operator, report
from tests.lab.scenes import CLEANUP

ADMIN = rule(["*"], verbs=["*"])
ACME = rule(["acme.io"])
ARGO = "resources-finalizer.argocd.argoproj.io"


def verdict(*surroundings, finalizer=CLEANUP, holder=objects.widget, manager=None, forbidden=()):
    held = deleted(holder("shop/a", finalizers=[finalizer]))
    if manager:
        fields = {"f:metadata": {"f:finalizers": {f'v:"{finalizer}"': {}}}}
        held["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": fields}]
    (finding,) = report(
        PaperCluster(held, *surroundings, forbidden=forbidden), "finalizers"
    ).findings
    assert finding.evidence
    return finding.details["controller"]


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
    "no grant left, but a name": (operator("acme-operator"), "running"),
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
    assert report(PaperCluster(live, forbidden=["pods"]), "finalizers").findings == ()


@pytest.mark.parametrize(("writer", "expected"), [("kubectl", "unknown"), ("manager", "running")])
def test_workload_named_for_one_of_two_finalizers_does_not_vouch_for_the_other(writer, expected):
    """Unless one controller wrote both."""
    both = ["audit.acme.io/log", "billing.acme.io/invoice"]
    fields = {"f:metadata": {"f:finalizers": {f'v:"{name}"': {} for name in both}}}
    written = {"managedFields": [{"manager": writer, "fieldsV1": fields}]}
    held = deleted(objects.widget("shop/a", finalizers=both, metadata=written))
    found = report(PaperCluster(held, *operator("acme-billing", ACME)))
    assert [each.details["controller"] for each in found.findings] == [expected, "running"]


def test_two_operators_on_one_custom_object_are_told_apart_by_their_groups():
    held = deleted(objects.widget("shop/a", finalizers=[CLEANUP, "vault.dev/backup"]))
    found = report(PaperCluster(held, *operator("vault", rule(["acme.io", "vault.dev"]))))
    assert [each.details["controller"] for each in found.findings] == ["gone", "running"]


@pytest.mark.parametrize(("home", "expected"), [("shop", "running"), ("depot", "unknown")])
def test_rights_count_where_they_are_bound(home, expected):
    deployment, role, _ = operator("brain", ACME)
    assert verdict(deployment, role, objects.binding("brain", "ops/brain", f"{home}/b")) == expected


def test_holder_of_the_edit_role_is_no_running_controller():
    jenkins = [operator("jenkins")[0], objects.binding("edit", "ops/jenkins")]
    assert verdict(*jenkins, objects.cluster_role("edit", ACME)) == "unknown"
