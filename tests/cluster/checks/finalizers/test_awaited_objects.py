"""What a stuck object waits for, followed to the last link."""

import json
import shutil

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import charts, objects, scenes
from tests.lab.backend import Backend
from tests.lab.waiting import until

ATTACHER = "external-attacher/disk-acme-io"
SNAPSHOTS = "snapshot.storage.k8s.io"


def install_kubernetes_crd(api, kind):
    crd = objects.crd(kind, SNAPSHOTS)
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    scenes.await_condition(api, api.create(crd), "Established", "True")


def test_a_volume_waits_for_its_attachment_and_that_for_the_disk(api, kdoctor):
    spec = {"attacher": "disk.acme.io", "nodeName": "a", "source": {"persistentVolumeName": "disk"}}
    attachment = objects.manifest(
        "storage.k8s.io/v1", "VolumeAttachment", "csi-1", spec=spec, finalizers=[ATTACHER]
    )
    disk, attachment = api.create(objects.volume(ATTACHER)), api.create(attachment)
    api.set_status(attachment, attached=True, detachError={"message": "instance i-1 is stopping"})
    api.delete(disk, attachment)
    until(lambda: api.finalizers(disk) == [ATTACHER])

    found = kdoctor.json("check", *AT_ONCE)
    root = found.finding(kind="VolumeAttachment")
    assert "instance i-1 is stopping" in root["message"]
    assert found.causes(found.finding(kind="PersistentVolume")) == [root]
    assert found.report["findings"][0] == root

    kdoctor("fix", "--yes", *AT_ONCE)
    assert api.get(disk) and api.get(attachment)
    kdoctor("fix", "--yes", "--force", "--only", "pv/disk", *AT_ONCE)
    assert (api.get(disk), bool(api.get(attachment))) == (None, True)


def test_a_claim_waits_for_a_snapshot_that_fails(api, kdoctor):
    install_kubernetes_crd(api, "VolumeSnapshot")
    claim = api.create(
        objects.claim(
            "default/data", finalizers=["snapshot.storage.kubernetes.io/pvc-as-source-protection"]
        )
    )
    spec = {"source": {"persistentVolumeClaimName": "data"}}
    for name, status in (
        ("done", {"readyToUse": True}),
        ("nightly", {"error": {"message": "quota is used up"}}),
    ):
        api.create(
            objects.widget(
                f"default/{name}", "VolumeSnapshot", f"{SNAPSHOTS}/v1", spec=spec, status=status
            )
        )
    api.delete(claim)
    said = kdoctor("why", "pvc/data", *AT_ONCE).text
    assert "VolumeSnapshot default/nightly is being taken of it" in said
    assert "quota is used up" in said and "default/done" not in said
    assert "kubectl delete volumesnapshot" in said


def test_a_snapshot_waits_for_its_content_outside_the_namespace(api, kdoctor):
    install_kubernetes_crd(api, "VolumeSnapshot")
    crd = objects.crd("VolumeSnapshotContent", SNAPSHOTS, scope="Cluster")
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    api.create(crd)
    held = "snapshot.storage.kubernetes.io/volumesnapshot{}-bound-protection"
    snapshot = objects.widget(
        "default/a", "VolumeSnapshot", f"{SNAPSHOTS}/v1", finalizers=[held.format("")]
    )
    content = objects.widget(
        "c-1", "VolumeSnapshotContent", f"{SNAPSHOTS}/v1", finalizers=[held.format("content")]
    )
    snapshot["status"] = {"boundVolumeSnapshotContentName": "c-1"}
    content["spec"] = {"volumeSnapshotRef": {"name": "a", "namespace": "default"}}
    content["status"] = {"error": {"message": "the snapshot is locked"}}
    api.delete(api.create(snapshot), api.create(content))

    found = kdoctor.json("why", "volumesnapshot/a", *AT_ONCE)
    (root,) = found.causes(found.finding(kind="VolumeSnapshot"))
    assert ("is locked" in root["message"], root["causedBy"]) == (True, [])


@pytest.mark.parametrize("tool", ["argo-hook", "argo-crd", "flux", "remote"])
def test_a_gitops_parent_waits_for_one_of_its_resources(api, kdoctor, tool):
    group, kind = (
        ("kustomize.toolkit.fluxcd.io", "Kustomization")
        if tool == "flux"
        else ("argoproj.io", "Application")
    )
    name = "kustomize-controller" if tool == "flux" else "argocd-application-controller"
    scenes.install_crd(api, kind, group)
    scenes.install_operator(api, name, [group, "batch"])
    finalizer = (
        "finalizers.fluxcd.io" if tool == "flux" else "resources-finalizer.argocd.argoproj.io"
    )
    parent = objects.widget("ops/shop", kind, f"{group}/v1", finalizers=[finalizer])
    parent["spec"] = {"destination": {"name": "prod" if tool == "remote" else "in-cluster"}}
    if tool == "flux":
        parent["spec"] = {"deletionPolicy": "WaitForTermination"}
    if tool in ("argo-hook", "remote"):
        mark = {"annotations": {"argocd.argoproj.io/tracking-id": "shop:batch/Job:default/migrate"}}
        awaited = charts.job(
            "default/migrate", metadata=mark, finalizers=["argocd.argoproj.io/hook-finalizer"]
        )
    else:
        scenes.live_widget(api, spec={"bucket": "b"})
        awaited = objects.crd()
        member = {
            "group": "apiextensions.k8s.io",
            "kind": awaited["kind"],
            "name": "widgets.acme.io",
        }
        entry = {"id": "_widgets.acme.io_apiextensions.k8s.io_CustomResourceDefinition", "v": "v1"}
        parent["status"] = (
            {"inventory": {"entries": [entry]}} if tool == "flux" else {"resources": [member]}
        )
    api.delete(api.create(parent))
    api.delete(api.get(awaited) or api.create(awaited), propagationPolicy="Background")

    found = kdoctor.json("why", f"{kind}/shop", "-n", "ops", *AT_ONCE)
    causes = [each["object"]["name"] for each in found.causes(found.finding(kind=kind))]
    assert len(found.findings(kind="Widget")) == (awaited["kind"] != "Job")
    assert causes == ([] if tool == "remote" else [awaited["metadata"]["name"]])
    assert (f"Remove the finalizer {finalizer}" in kdoctor("check", *AT_ONCE).text) == (
        tool == "remote"
    )
    kdoctor("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert api.finalizers(parent) == [finalizer]


def test_a_finished_pod_holds_a_claim(cluster, api, kdoctor):
    claim = api.create(objects.claim("default/data"))
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    api.set_status(
        api.create(objects.pod("default/backup", {"nodeName": "a", "volumes": volumes})),
        phase="Succeeded",
    )
    api.create(objects.pod("default/unscheduled", {"volumes": volumes}))
    api.delete(claim)
    fix = kdoctor.json("check", *AT_ONCE).finding(kind="PersistentVolumeClaim")["fix"]
    assert fix["command"] == "kubectl delete pod/backup -n default"
    charts.type_in(cluster, fix["command"])
    api.wait_gone(claim)


@pytest.mark.parametrize(
    "finalizers", [(), ("external-provisioner.volume.kubernetes.io/finalizer",)]
)
def test_a_volume_that_was_deleted_before_its_claim_may_leak(api, kdoctor, finalizers):
    claim = api.create(objects.claim("default/data"))
    bound = {"namespace": "default", "name": "data", "uid": claim["metadata"]["uid"]}
    disk = api.create(
        objects.volume(*finalizers, claimRef=bound, persistentVolumeReclaimPolicy="Delete")
    )
    api.set_status(disk, phase="Bound")
    api.delete(disk)
    fix = kdoctor.json("check", *AT_ONCE).finding(code="finalizer-kubernetes")["fix"]
    assert ("leaks the disk" in fix["summary"] and "vol-0a1b" in fix["summary"]) == (not finalizers)


@pytest.mark.parametrize("storage", ["v1", "v2"])
def test_a_live_converter_that_fails_on_one_object(cluster, api, kdoctor, storage):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/converter"))
    owner = api.create(objects.cluster_role("acme-provider"))
    crd = scenes.install_crd(
        api, versions=("v2", "v1"), conversion=objects.conversion(backend.config)
    )
    for name, size in (("a", 1), ("b", "huge"), ("c", 1)):
        scenes.live_widget(api, f"shop/{name}", finalizers=(), spec={"size": size})
    versions = objects.crd(versions=("v1", "v2") if storage == "v2" else ("v2", "v1"))["spec"][
        "versions"
    ]
    api.patch(
        crd,
        {
            "metadata": {"ownerReferences": [objects.owner_reference(owner)]},
            "spec": {"versions": versions},
        },
    )

    def convert(review):
        request = review["request"]
        converted = [
            each | {"apiVersion": request["desiredAPIVersion"]} for each in request["objects"]
        ]
        result = (
            {"status": "Failure", "message": "size is no number"}
            if "huge" in json.dumps(converted)
            else {"status": "Success"}
        )
        return 200, review | {
            "response": {"uid": request["uid"], "result": result, "convertedObjects": converted}
        }

    backend.respond = convert
    finding = kdoctor.json("check").finding(code="conversion-webhook-dead")
    assert 'fails on Widget shop/b with "size is no number"' in finding["message"]
    assert "ClusterRole acme-provider owns the CRD" in " ".join(finding["fix"]["notes"])
    if storage == "v1":
        assert finding["fix"]["command"] == "kubectl edit widgets.v1.acme.io/b -n shop"
    else:
        charts.type_in(cluster, finding["fix"]["command"])
        until(lambda: not scenes.refusal(api, objects.widget("shop/b")))
    api.patch(objects.widget("shop/b"), {"spec": {"size": 2}})
    until(lambda: not kdoctor.json("check", "webhooks").alarms)


def fail(api, job):
    now = api.get(job)["metadata"]["creationTimestamp"]
    failure = {
        "status": "True",
        "reason": "BackoffLimitExceeded",
        "message": "Job has reached the specified backoff limit",
    }
    api.set_status(
        job,
        failed=1,
        startTime=now,
        conditions=[failure | {"type": each} for each in ("FailureTarget", "Failed")],
    )


def test_an_uninstall_whose_hook_failed(cluster, api, kdoctor):
    job = charts.job("ops/deregister", metadata=charts.hook("pre-delete"))
    settings = objects.config_map("ops/settings")
    charts.install(cluster, charts.chart(settings, job))
    assert cluster.run(
        "helm", "uninstall", "acme", "-n", "ops", "--timeout=1s", check=False
    ).returncode
    fail(api, job)

    finding = kdoctor.json("check").finding(code="release-pending", severity="error")
    assert (
        "Job ops/deregister failed" in finding["message"] and "backoff limit" in finding["message"]
    )
    assert "ConfigMap ops/settings" in " ".join(finding["evidence"])
    assert "skips the cleanup" in finding["fix"]["summary"]
    # It has no pod, so `kubectl logs` would fail.
    assert finding["advice"][0]["command"].startswith("kubectl describe job/deregister")
    assert "deregister" in cluster.run("sh", "-c", finding["advice"][0]["command"]).stdout
    charts.type_in(cluster, finding["fix"]["command"])
    assert api.get(settings) is None


def test_a_failed_revision_may_hold_a_lost_api(cluster, api, kdoctor):
    crd = scenes.install_crd(api)
    charts.install(cluster, charts.chart(objects.config_map("ops/settings")))
    broken = charts.chart(
        objects.widget("ops/a"), charts.job("ops/check", metadata=charts.hook("post-upgrade"))
    )
    assert cluster.run(
        "helm", "upgrade", "acme", broken, "-n", "ops", "--timeout=1s", check=False
    ).returncode
    found = kdoctor.json("check")
    assert (found.code, [each["code"] for each in found.alarms]) == (0, ["release-failed"])
    assert "Job ops/check" in found.alarms[0]["message"]

    api.delete(crd)
    api.wait_gone(crd)
    until(lambda: kdoctor.json("check").findings(code="release-api-not-served", severity="error"))
    shutil.rmtree(cluster.folder / ".kube/cache")  # where Helm remembers the API
    assert cluster.run("helm", "uninstall", "acme", "-n", "ops", check=False).returncode
