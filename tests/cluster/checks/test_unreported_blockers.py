"""Blockers that Kubernetes does not report: own finalizers, owners, dead nodes and orphans."""

import json
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until


@pytest.mark.parametrize("section", ["metadata", "spec"])
def test_namespaces_own_finalizer_goes_once_it_is_empty(api, kdoctor, section):
    scenes.install_operator(api, "vault-operator", ["vault.dev"])
    namespace = objects.namespace("shop")
    namespace.setdefault(section, {})["finalizers"] = ["tenants.io/quota", "vault.dev/backup"]
    api.create(namespace)
    content = api.create(objects.config_map("shop/a", finalizers=["percona.com/delete-backup"]))
    api.delete(namespace)
    api.wait_terminating(content)

    fix = ("fix", "--yes", "--harmless", "tenants.io/quota,vault.dev/backup", *AT_ONCE)
    early = kdoctor.json(*fix)
    assert [step["reason"] for step in early.steps("blocked")] == [
        "the namespace is not empty yet"
    ] * 2
    assert "tenants.io/quota" in api.get(namespace)[section]["finalizers"]

    api.patch(content, {"metadata": {"finalizers": None}})
    kdoctor(*fix, "-n", "shop")
    assert api.get(namespace)[section]["finalizers"] == ["vault.dev/backup"]
    assert {each["status"] for each in api.get(namespace)["status"]["conditions"]} == {"False"}
    found = kdoctor.json("why", "ns/shop", *AT_ONCE)
    assert (
        found.causes(found.finding(check="namespaces"))[0]["details"]["finalizer"]
        == "vault.dev/backup"
    )


def test_one_run_frees_content_and_then_the_namespace(api, kdoctor):
    namespace = api.create(objects.namespace("shop", finalizers=["tenants.io/quota"]))
    scenes.live_widget(api)
    api.delete(namespace)
    assert kdoctor("fix", "--yes", "--harmless=tenants.io/quota", *HARMLESS, *AT_ONCE).code == 0
    assert not api.get(namespace)


def test_foreground_chain(api, kdoctor):
    owner = api.create(objects.config_map("default/owner"))
    dependent = api.create(
        objects.config_map("default/dependent", owners=[owner], finalizers=[CLEANUP])
    )
    api.delete(owner, propagationPolicy="Foreground")
    api.wait_terminating(dependent)

    found = kdoctor.json("why", "cm/owner")
    assert [each["object"]["name"] for each in found.causes(found.finding(name="owner"))] == [
        "dependent"
    ]

    fixed = kdoctor.json("fix", "--yes", "--only", "cm/owner", *HARMLESS, *AT_ONCE)
    assert [step["object"]["name"] for step in fixed.report["steps"]] == ["dependent"]
    assert (fixed.code, api.get(owner)) == (0, None)


def test_owner_of_live_data_is_risky(api, kdoctor):
    owner = api.create(objects.config_map("default/owner", finalizers=[CLEANUP]))
    middle = api.create(objects.config_map("default/middle", owners=[owner]))
    claim = api.create(objects.claim("default/data", owners=[middle]))
    api.delete(owner)

    fixed = kdoctor("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert fixed.code == 1
    assert (
        "delete 2 dependents: PersistentVolumeClaim default/data, ConfigMap default/middle"
        in fixed.text
    )
    assert api.get(owner)
    assert "deletionTimestamp" not in api.get(claim)["metadata"]


def test_owner_is_risky_when_volumes_cannot_be_seen(api, kdoctor):
    widget = scenes.stuck_widget(api)
    assert kdoctor("fix", "--yes", "--exclude", "pvc", *HARMLESS, *AT_ONCE).code == 1
    assert api.get(widget)


@pytest.mark.parametrize("node", ["gone", "unreachable"])
def test_pod_on_a_dead_node(api, kdoctor, node):
    if node == "unreachable":
        lost = api.create(objects.manifest("v1", "Node", "worker-3"))
        api.set_status(lost, conditions=[{"type": "Ready", "status": "Unknown"}])
    scenes.ensure_namespace(api, "shop")
    pod = api.create(
        objects.pod("shop/web", {"nodeName": "worker-3", "terminationGracePeriodSeconds": 1})
    )
    api.delete(objects.namespace("shop"))
    api.wait_terminating(pod)

    found = kdoctor.json("why", "ns/shop", *AT_ONCE)
    (cause,) = found.causes(found.finding(kind="Namespace"))
    assert (cause["code"], cause["details"]["node"], cause["fix"]["safety"]) == (
        f"pod-node-{node}",
        "worker-3",
        "risky",
    )
    assert kdoctor("fix", "--yes", *AT_ONCE).code == 1
    assert api.get(pod)

    assert kdoctor("fix", "--yes", "--force", "--only", "pod/web", *AT_ONCE).code == 0
    assert not api.get(objects.namespace("shop"))


def test_orphans_after_finalize(api, kdoctor):
    namespace = api.create(objects.namespace("shop"))
    secret = api.create(objects.secret("shop/db"))
    binding = api.create(objects.binding("admin", "ada", "shop/admins"))
    api.request("PUT", f"{api.path(namespace)}/finalize", {**namespace, "spec": {}})
    api.delete(namespace)
    if leftover := api.get(namespace):
        api.request("PUT", f"{api.path(namespace)}/finalize", leftover)
    until(lambda: not api.get(namespace), "the namespace to be forced away")

    fixed = kdoctor.json("fix", "orphans", "--yes", *AT_ONCE)
    assert {each["object"]["kind"] for each in fixed.findings(code="orphaned-object")} == {
        "Secret",
        "RoleBinding",
    }
    assert len(fixed.steps("withheld")) == 2

    forced = kdoctor.json("fix", "--yes", "--force", "--only", "secret/db", "-n", "shop", *AT_ONCE)
    assert (
        json.loads(Path(forced.steps("applied")[0]["backup"]).read_text())["data"] == secret["data"]
    )
    assert (bool(api.get(secret)), bool(api.get(binding))) == (False, True)


def test_why_says_what_would_block_a_live_object(api, kdoctor):
    scenes.live_widget(api)
    for subject in (("widgets.acme.io/a", "-n", "shop"), ("ns/shop",), ("crd/widgets.acme.io",)):
        would = kdoctor("why", *subject)
        assert would.code == 1
        assert f"Widget shop/a would be held by {CLEANUP}, whose controller is gone" in would.text

    scenes.install_operator(api)
    assert kdoctor("why", "ns/shop").code == 0


def test_why_lists_what_it_ruled_out(api, kdoctor):
    api.create(objects.config_map("default/a"))
    free = kdoctor("why", "cm/a")
    assert free.code == 0
    assert "Ruled out: finalizers; webhooks that do not answer; a refusal" in free.text


def test_why_points_at_a_namesake_in_another_namespace(api, kdoctor):
    scenes.live_widget(api)
    missing = kdoctor("why", "widget/a")
    assert (missing.code, missing.err) == (
        2,
        "kdoctor: Widget default/a does not exist; there is Widget shop/a.\n",
    )


def test_ownership_cycle_gives_a_finite_tree(api, kdoctor):
    a = api.create(objects.config_map("default/a", finalizers=[CLEANUP, "foregroundDeletion"]))
    b = api.create(
        objects.config_map("default/b", finalizers=[CLEANUP, "foregroundDeletion"], owners=[a])
    )
    api.patch(a, {"metadata": {"ownerReferences": [objects.owner_reference(b)]}})
    api.delete(a)
    # If both were deleted first, the garbage collector would leave them, and `fix` wait for it.
    until(lambda: not api.get(b)["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], "the GC")
    api.delete(b)
    tree = kdoctor("why", "cm/a")
    assert (tree.code, len(tree.out.splitlines()) < 40) == (1, True)
    assert kdoctor("fix", "--yes", *HARMLESS, *AT_ONCE).code in (0, 1)
    left = filter(None, map(api.get, (a, b)))
    assert not any(CLEANUP in each["metadata"].get("finalizers", ()) for each in left)


def test_pod_of_a_node_that_was_just_deleted_is_no_error_yet(api, kdoctor):
    pod = api.create(objects.pod("default/web", {"nodeName": "worker-3"}))
    api.delete(pod)
    found = kdoctor.json("check", "--fail-on", "warning")
    assert (found.code, found.finding(code="pod-node-gone")["severity"]) == (0, "info")
    assert kdoctor.json("check", *AT_ONCE).finding(code="pod-node-gone")["severity"] == "error"
