"""The verdict that a cleanup hook gets, while the operator's last traces are still there."""

import pytest

from kdoctor.model.rules import KnownFinalizer
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, deleted, operator, report
from tests.lab.scenes import CLEANUP

ACME = objects.rule(["acme.io"])
KOPF = "kopf.zalando.org/KopfFinalizerMarker"


def findings(*surroundings, finalizer=CLEANUP, manager="manager", said=True, **options):
    fields = {"f:metadata": {"f:finalizers": {f'v:"{finalizer}"': {}}}}
    written = {"managedFields": [{"manager": manager, "fieldsV1": fields}]}
    live = objects.widget("shop/a", finalizers=[finalizer], metadata=written)
    options |= {"clearing": (finalizer,), "controller_removed": (finalizer,) if said else ()}
    cluster = FakeCluster(live, *surroundings)
    return report(cluster, "finalizers", include_live=True, **options).findings


def verdict(*surroundings, **more):
    (finding,) = findings(*surroundings, **more)
    return finding.details["controller"], bool(finding.settles_by)


def pod(name, **more):
    return objects.pod(f"ops/{name}", {"serviceAccountName": name}, **more)


def terminating():
    return deleted(pod("acme-operator"), hours=-1)


def rights():
    return operator("acme-operator", ACME)[1:]


def test_a_terminating_pod_is_waited_for_unless_it_has_lost_its_rights():
    assert verdict(terminating(), *rights()) == ("down", True)
    assert verdict(terminating()) == ("gone", False)
    # The hook's own account sends kdoctor to look into that namespace again.
    assert verdict(terminating(), *operator("acme-cleanup", ACME)[1:]) == ("gone", False)
    assert verdict(terminating(), said=False) == ("unknown", True)


def test_a_deployment_that_is_deleted_in_the_foreground_is_waited_for():
    deployment, *roles = operator("acme-operator", ACME)
    assert verdict(deleted(deployment, seconds=5), terminating(), *roles) == ("down", True)
    assert verdict(deployment, terminating()) == ("gone", False)


def test_the_users_word_does_not_overrule_what_stays():
    assert verdict(*operator("acme-operator", ACME)) == ("running", False)
    assert verdict(*operator("acme-operator", ACME, ready=False)) == ("down", False)
    assert verdict(pod("acme-operator")) == ("unknown", False)


@pytest.mark.parametrize("finalizer", [CLEANUP, KOPF])
def test_kopf_is_gone_only_on_the_users_word(finalizer):
    assert verdict(finalizer=finalizer, manager="kopf") == ("gone", False)
    assert verdict(finalizer=finalizer, manager="kopf", said=False) == ("unknown", False)
    (unsaid,) = findings(finalizer=finalizer, manager="kopf", said=False)
    assert (unsaid.fix, "--uninstalled" in unsaid.advice[0].summary) == (None, True)


def test_an_entry_says_which_kinds_a_shared_finalizer_is_meant_on():
    anothers = objects.widget("shop/b", "Queue", "mesh.dev/v1", finalizers=[KOPF])
    anothers["metadata"]["annotations"] = {"kopf.zalando.org/last-handled-configuration": "{}"}
    entry = KnownFinalizer(KOPF, "bookkeeping", kinds=("*.acme.io",))
    (finding,) = findings(anothers, finalizer=KOPF, manager="kopf", finalizers=(entry,))
    assert (finding.object.kind, finding.fix.safety) == ("Widget", "routine")


def test_the_account_of_the_running_hook_is_not_left_over():
    hook = pod("acme-cleanup", metadata={"labels": {"app.kubernetes.io/name": "kdoctor"}})
    (finding,) = findings(hook, *operator("acme-cleanup", ACME)[1:], *rights())
    assert finding.evidence[-1] == "RBAC for it is left over: ServiceAccount ops/acme-operator"


def test_an_operator_with_kdoctor_as_a_sidecar_is_still_the_operator():
    containers = [{"name": name, "image": f"example.com/{name}:1"} for name in ("main", "kdoctor")]
    deployment, *roles = operator("acme-operator", ACME, containers=containers)
    deployment["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/name"] = "acme"
    assert verdict(deployment, *roles) == ("running", False)
