"""Does anything use what the target removes?"""

import pytest

from kdoctor.checks.upgrade import removals
from kdoctor.model.manifest import Manifest
from kdoctor.model.queries import Answer, Metric
from kdoctor.model.refs import Location
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, ago, operator, with_uid
from tests.lab.objects import manifest
from tests.unit.checks.test_upgrade_nodes import Said, node

OLD, NEW, READ = "extensions", "networking.k8s.io", ["get", "list", "watch"]
GIT = [{"name": "site", "gitRepo": {"repository": "https://me:hush@git.example/site"}}]


def judged(current, target, *there, forbidden=(), **options):
    return Said(removals, FakeCluster(*there, forbidden=forbidden), current, target, **options)


def rule(groups, resources=("ingresses",), verbs=READ):
    return {"apiGroups": groups, "resources": resources, "verbs": verbs}


@pytest.mark.parametrize(
    ("rules", "severity"),
    [
        ([rule([OLD])], "error"),
        ([rule([OLD]), rule([NEW], ["networkpolicies"])], "error"),
        ([rule([OLD], ["*"])], "warning"),
        ([rule([OLD, NEW]), rule([OLD], ["ingresses/status"], ["update"])], "warning"),
        ([rule([OLD, NEW])], None),
        ([rule([OLD]), rule([NEW], ["*"], ["*"])], None),
        ([rule([OLD]), rule(["*"])], None),
        ([rule([OLD], ["deployments"])], None),
    ],
)
def test_roles_that_grant_a_type_only_in_a_group_that_goes(rules, severity):
    ingress = manifest("extensions/v1beta1", "Ingress", "shop/a")
    there = ingress, objects.pod("shop/a"), *operator("router", *rules)
    said = judged(21, 23, *there)
    assert said.grades == ([(severity, 22)] if severity else [])
    assert ("No workload has rights" in said.passed) == (not severity)
    assert judged(20, 21, *there).findings == []
    assert judged(21, 22, *(each for each in there if each["kind"] != "Deployment")).findings == []


@pytest.mark.parametrize(
    ("current", "kubelet", "target", "grades"),
    [
        (31, 31, 32, []),
        (31, 31, 34, [("error", 33)]),
        (33, 32, 34, [("error", 34)]),
        (34, 34, 35, [("warning", 35)]),
        (34, 34, 36, [("error", 36)]),
    ],
)
def test_git_repo_is_first_off_and_then_gone(current, kubelet, target, grades):
    said = judged(current, target, node(kubelet), objects.deployment("shop/web", volumes=GIT))
    assert (said.grades, "every volume" in said.passed) == (grades, not grades)
    assert "hush" not in repr(said.snapshot.answers)


def test_a_pod_is_named_only_if_no_template_stands_for_it():
    web = with_uid(objects.deployment("shop/web", volumes=GIT))
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "uid": web["metadata"]["uid"]}
    pods = [manifest("v1", "Pod", f"shop/{name}", spec={"volumes": GIT}) for name in "abc"]
    pods[0]["metadata"]["ownerReferences"] = [owner]
    pods[1]["status"] = {"phase": "Succeeded"}
    found = judged(32, 33, web, *pods).findings
    assert [str(each.object) for each in found] == ["Deployment shop/web", "Pod shop/c"]


def test_a_manifest_is_judged_in_place_of_the_live_object():
    old, new = objects.deployment("shop/web", volumes=GIT), objects.deployment("shop/web")
    for live, given, grades in (old, new, []), (new, old, [("error", 35)]):
        manifests = (Manifest(given, Location("a.yaml", 1)),)
        assert judged(34, 35, live, manifests=manifests).grades == grades


@pytest.mark.parametrize(
    ("drivers", "phase", "forbidden", "grades"),
    [
        (None, "Bound", (), [("error", 23)]),
        (None, "Released", (), [("warning", 23)]),
        ([{"name": "ebs.csi.aws.com"}], "Bound", (), []),
        (None, "Bound", ("csinodes.storage.k8s.io",), []),
    ],
)
def test_an_in_tree_volume_needs_its_csi_driver(drivers, phase, forbidden, grades):
    spec = {"awsElasticBlockStore": {"volumeID": "a"}}
    volume = manifest("v1", "PersistentVolume", "a", spec=spec, status={"phase": phase})
    csi_node = manifest("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": drivers})
    said = judged(22, 23, volume, csi_node, forbidden=forbidden)
    assert (said.grades, "every volume" in said.passed) == (grades, bool(drivers))


def test_an_old_write_is_untested_and_not_passed():
    job = manifest("batch/v1beta1", "CronJob", "shop/a")
    job["metadata"]["managedFields"] = [
        {"manager": "deployer", "apiVersion": "batch/v1beta1", "time": ago(days=90)}
    ]
    said = judged(24, 25, job)
    assert "deployer" in said.untested and "write" not in said.passed


def test_an_empty_cluster_passes_only_what_was_there_to_test():
    assert judged(34, 35).passed == "1.35 removes none of the APIs that this server serves."


@pytest.mark.parametrize(
    "given",
    [
        manifest("rbac.authorization.k8s.io/v1alpha1", "ClusterRole", "a"),
        manifest("scheduling.k8s.io/v1alpha1", "PriorityClass", "a"),
        manifest("node.k8s.io/v1alpha1", "RuntimeClass", "a"),
    ],
)
def test_alphas_that_are_still_defined_but_not_served(given):
    said = judged(29, 30, manifests=(Manifest(given, Location("a.yaml", 1)),))
    assert said.grades == [("error", 30)]


@pytest.mark.parametrize(
    ("label", "tolerated", "work"),
    [
        ("master", ["master"], ["and tolerate the taint"]),
        ("master", ["master", "control-plane"], ["Select the label"]),
        ("control-plane", ["master"], ["Tolerate the taint"]),
        ("control-plane", ["master", "control-plane"], []),
    ],
)
def test_a_pod_of_the_control_planes_nodes_needs_the_new_label_and_taint(label, tolerated, work):
    role = "node-role.kubernetes.io/{}".format
    spec = {"nodeSelector": {role(label): ""}, "tolerations": [{"key": role(e)} for e in tolerated]}
    found = judged(23, 24, objects.deployment("ops/backup", **spec)).findings
    assert all(words in each.fix.summary for words, each in zip(work, found, strict=True))


@pytest.mark.parametrize("is_logged", [True, False])
def test_the_caller_of_a_removed_api_is_named_by_its_log_or_suspected_by_its_role(is_logged):
    call = {"group": "batch", "version": "v1beta1", "resource": "cronjobs"}

    class Called(FakeCluster):
        def _answer(self, query):
            return Answer([call]) if isinstance(query, Metric) else super()._answer(query)

    warning = (
        "W0101 00:00:00.000000       1 warnings.go:70] batch/v1beta1 CronJob is deprecated in "
        "v1.21+, unavailable in v1.25+; use batch/v1 CronJob"
    )
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "timer-1"}
    pod = manifest("v1", "Pod", "ops/timer-1-a", metadata={"ownerReferences": [owner]})
    pod["spec"] = {"nodeName": "a", "containers": [{"name": "main"}]}
    pod["logs"] = {"main": warning if is_logged else "started"}
    timer = operator("timer", rule(["batch"], ["cronjobs"]))
    cluster = Called(manifest("batch/v1", "CronJob", "shop/a"), pod, *timer, *operator("other"))
    *callers, unnamed = Said(removals, cluster, 24, 25).findings
    named = [(each.severity, str(each.object)) for each in callers]
    assert named == ([("error", "Deployment ops/timer")] if is_logged else [])
    assert unnamed.evidence[-1].endswith("cronjobs: Deployment ops/timer")
    assert unnamed.fix.summary.startswith("Look first at Deployment ops/timer") != is_logged
