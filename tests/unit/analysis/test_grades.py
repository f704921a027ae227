"""Which finalizers `--yes` may strip once their controller is gone."""

import pytest

from kdoctor.model.rules import KnownFinalizer
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, deleted, report, with_uid
from tests.lab.scenes import CLEANUP


def grade(held, *surroundings, manager="manager", forbidden=(), **options):
    (finalizer,) = held["metadata"]["finalizers"]
    fields = {"f:metadata": {"f:finalizers": {f'v:"{finalizer}"': {}}}}
    held["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": fields}]
    cluster = FakeCluster(deleted(held), *surroundings, forbidden=forbidden)
    (finding,) = report(cluster, "finalizers", **options).findings
    assert finding.details["controller"] == "gone"
    return finding.fix.safety, " ".join(finding.fix.notes)


def crd(*fields, kind="Widget", group="acme.io"):
    inner = {"type": "array", "items": {"properties": {name: {} for name in fields}}}
    return objects.crd(
        kind, group, schema={"properties": {"spec": {"properties": {"parts": inner}}}}
    )


def widget(finalizer=CLEANUP, **more):
    return objects.widget("shop/a", finalizers=[finalizer], **more)


@pytest.mark.parametrize(
    "field",
    """authSecretRef credentials apiKey api_token password endpoint baseURL callbackURLs hostname
    dnsNames accountName projectRef id instanceID roleArn externalName remote deletionPolicy
    cleanupPolicy reclaimPolicy destroyOnFinalize keepData region bucketName""".split(),  # noqa: SIM905
)
def test_field_is_a_sign_and_is_named(field):
    safety, notes = grade(widget(), crd("size", field))
    assert (safety, f"spec.parts.{field} (" in notes) == ("risky", True)


def test_plain_type_is_routine():
    plain = """size replicas color image imagePullPolicy message reason observedGeneration valid
    lastTransitionTime serviceAccountName selector description uid width grid author"""
    neighbour = crd("secretRef", kind="Gadget", group="other.io")
    assert grade(widget(), crd(*plain.split()), neighbour)[0] == "routine"


@pytest.mark.parametrize("group", ["acme.io", "db.acme.io"])
def test_sign_may_lie_in_the_group_or_in_the_finalizers_domain(group):
    sibling = crd("secretRef", kind="Gadget", group=group)
    assert grade(widget(), crd("size"), sibling)[0] == "risky"
    assert grade(objects.config_map("shop/a", finalizers=[CLEANUP]), sibling)[0] == "risky"


@pytest.mark.parametrize(
    "finalizer", ["acme.io/delete-remote", "dns.acme.io", "acme.io/dropDatabase"]
)
def test_finalizers_own_words(finalizer):
    safety, notes = grade(widget(finalizer), crd("size"))
    assert (safety, "the finalizer has the word" in notes) == ("risky", True)


def test_what_cannot_be_read_is_no_absence_of_signs():
    unread = ["customresourcedefinitions.apiextensions.k8s.io"]
    assert grade(widget(), crd("size"), forbidden=unread)[0] == "risky"


@pytest.mark.parametrize(
    ("api_version", "kind", "path"),
    [
        ("v1", "PersistentVolume", "a"),
        ("v1", "PersistentVolumeClaim", "shop/a"),
        ("v1", "Node", "a"),
        ("v1", "Service", "shop/a"),
        ("networking.k8s.io/v1", "Ingress", "shop/a"),
    ],
)
def test_kinds_that_stand_for_something_outside(api_version, kind, path):
    held = objects.manifest(api_version, kind, path, finalizers=[CLEANUP])
    assert grade(held)[0] == "risky"
    assert grade(held, finalizers=(KnownFinalizer(CLEANUP, "bookkeeping"),))[0] == "routine"


@pytest.mark.parametrize(
    ("make", "finalizer", "manager", "surroundings", "safety"),
    [
        (objects.secret, CLEANUP, "kubectl-patch", [], "risky"),
        (objects.secret, CLEANUP, "helm", [], "risky"),
        (objects.secret, CLEANUP, "manager", [], "routine"),
        (objects.secret, CLEANUP, "kubectl-patch", [crd("size"), objects.widget("a/a")], "routine"),
        (objects.config_map, CLEANUP, "kubectl-edit", [], "risky"),
        (objects.config_map, CLEANUP, "helm", [], "routine"),
        (objects.config_map, "acme.io/do-not-delete", "helm", [], "risky"),
    ],
)
def test_guards(make, finalizer, manager, surroundings, safety):
    found, notes = grade(make("shop/a", finalizers=[finalizer]), *surroundings, manager=manager)
    assert (found, "looks like a guard" in notes) == (safety, safety == "risky")


@pytest.mark.parametrize("manager", ["kubectl-patch", "argocd-server", "rancher", "manager"])
def test_a_guard_that_says_so_holds_whoever_added_it_and_whatever_crds_there_are(manager):
    secret = objects.secret("shop/a", finalizers=["acme.io/do-not-delete"])
    assert grade(secret, crd("size"), manager=manager)[0] == "risky"


@pytest.mark.parametrize("manager", ["argocd-application-controller", "velero-server"])
def test_a_guard_on_data_may_come_from_git_or_from_a_backup(manager):
    assert (
        grade(objects.secret("shop/a", finalizers=["acme.com/hold"]), manager=manager)[0] == "risky"
    )


def test_an_owner_is_as_risky_as_its_dependents():
    owner = with_uid(deleted(widget()))
    below = objects.widget(
        "shop/b", "Gadget", "other.io/v1", finalizers=["other.io/x"], owners=[owner]
    )
    for field, safety in (("size", "routine"), ("secretRef", "risky")):
        cluster = FakeCluster(
            owner, below, crd("size"), crd(field, kind="Gadget", group="other.io")
        )
        assert report(cluster, "finalizers").findings[0].fix.safety == safety
