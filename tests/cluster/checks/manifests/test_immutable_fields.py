"""Each row of the table of immutable fields, against what kubectl and the server really do."""

import json

import pytest

from kdoctor.checks.manifests.validation.immutable_fields import IMMUTABLE_FIELDS
from tests.lab import scenes
from tests.lab.valid_manifests import GONE, changed, is_served, valid

POD = "spec.template.spec"
MAIN = f"{POD}.containers.0"
CLAIM = "spec.volumeClaimTemplates.0"
SIZE = "spec.resources.requests.storage"
INDEXED = {"spec.completionMode": "Indexed", "spec.podFailurePolicy": GONE}
SUSPENDED = {"spec.suspend": True}
BALANCED = {"spec.type": "LoadBalancer", "spec.externalTrafficPolicy": "Local"}
BOUND = {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}
MANUAL = {
    "spec.manualSelector": True,
    "spec.selector.matchLabels": {"chart": "acme-1"},
    "spec.template.metadata.labels.more": "a",
}
SNAPSHOT = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "a"}
MONITORS = {"monitors": ["192.0.2.1:6789"]}
# Each with the field to change first.
VOLUME_SOURCES = {
    "awsElasticBlockStore": {"volumeID": "a"},
    "azureDisk": {"diskName": "a", "diskURI": "https://disk.invalid/a.vhd"},
    "azureFile": {"shareName": "a", "secretName": "a"},
    "cephfs": {"user": "a", **MONITORS},
    "cinder": {"volumeID": "a"},
    "fc": {"fsType": "a", "wwids": ["a"]},
    "flexVolume": {"driver": "a"},
    "gcePersistentDisk": {"pdName": "a"},
    "hostPath": {"path": "/a"},
    "iscsi": {"targetPortal": "a", "iqn": "iqn.2001-04.com.example:a", "lun": 0},
    "local": {"path": "/a"},
    "nfs": {"server": "a", "path": "/a"},
    "rbd": {"image": "a", **MONITORS},
    "vsphereVolume": {"volumePath": "a"},
}
# A kind, the change, and how the live object differs from the valid manifest.
REFUSED = [
    *(
        (kind, change)
        for kind in ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet")
        for change in (
            {"spec.selector.matchLabels.tier": GONE},
            {"spec.selector.matchLabels.app": "b", "spec.template.metadata.labels.app": "b"},
        )
    ),
    ("StatefulSet", {"spec.serviceName": "other"}),
    ("StatefulSet", {"spec.serviceName": GONE}),
    ("StatefulSet", {"spec.podManagementPolicy": "Parallel"}),
    ("StatefulSet", {f"{CLAIM}.{SIZE}": "3Gi"}),
    ("StatefulSet", {f"{CLAIM}.metadata.labels.chart": "acme-2"}),
    ("StatefulSet", {f"{CLAIM}.spec.storageClassName": GONE}),
    ("StatefulSet", {"spec.volumeClaimTemplates": GONE}),
    ("Job", {f"{MAIN}.image": "main:2"}),
    ("Job", {f"{MAIN}.env.0.value": "swordfish"}),
    ("Job", {f"{MAIN}.env.1": GONE}),
    ("Job", {f"{MAIN}.args": ["serve"]}),
    ("Job", {f"{MAIN}.readinessProbe.periodSeconds": GONE}),
    ("Job", {f"{POD}.dnsPolicy": GONE}),
    ("Job", {"spec.template.metadata.labels.chart": "acme-2"}),
    ("Job", {f"{MAIN}.image": "main:2"}, SUSPENDED),
    ("Job", {"spec.completions": 3}),
    ("Job", {"spec.selector.matchLabels.more": "a"}, MANUAL),
    ("Job", {"spec.completionMode": "Indexed"}),
    ("Job", {"spec.podFailurePolicy.rules.0.onExitCodes.values": [1]}),
    ("Job", {"spec.backoffLimitPerIndex": 2}, INDEXED | {"spec.backoffLimitPerIndex": 1}),
    ("Job", {"spec.managedBy": "acme.io/queue"}),
    ("Job", {"spec.successPolicy": {"rules": [{"succeededCount": 1}]}}, INDEXED),
    ("Pod", {"spec.containers.0.args": ["other"]}),
    ("Service", {"spec.clusterIP": "None"}),
    (
        "Service",
        {"spec.healthCheckNodePort": 30002},
        BALANCED | {"spec.healthCheckNodePort": 30001},
    ),
    ("Service", {"spec.loadBalancerClass": "acme.io/lb"}, BALANCED),
    ("EndpointSlice", {"addressType": "IPv6", "endpoints": []}),
    ("IngressClass", {"spec.controller": "acme.io/other"}),
    ("ConfigMap", {"immutable": False}),
    ("ConfigMap", {"data.a": "other"}),
    ("ConfigMap", {"data.a": GONE}),
    ("ConfigMap", {"binaryData.e": "Zw=="}),
    ("Secret", {"type": "acme.io/other"}, {"immutable": GONE}),
    ("Secret", {"type": GONE}, {"type": "acme.io/other"}),
    ("Secret", {"immutable": GONE}),
    ("Secret", {"stringData.b": "tunafish"}),
    ("RoleBinding", {"roleRef.name": "edit"}),
    ("ClusterRoleBinding", {"roleRef.name": "edit"}),
    ("PersistentVolumeClaim", {"spec.accessModes": ["ReadWriteMany"]}),
    ("PersistentVolumeClaim", {"spec.selector.matchLabels": {"a": "b"}}),
    ("PersistentVolumeClaim", {"spec.volumeMode": "Block"}),
    ("PersistentVolumeClaim", {"spec.dataSource": SNAPSHOT}),
    ("PersistentVolumeClaim", {"spec.dataSourceRef": SNAPSHOT}),
    ("PersistentVolumeClaim", {"spec.storageClassName": "slow"}),
    ("PersistentVolumeClaim", {"spec.storageClassName": GONE}),
    ("PersistentVolumeClaim", {"spec.volumeName": "b"}, {"spec.volumeName": "a"}),
    ("PersistentVolumeClaim", {SIZE: "3Gi"}),
    ("PersistentVolumeClaim", {SIZE: "1Gi"}, BOUND),
    ("PersistentVolume", {"spec.volumeMode": "Block"}),
    ("PersistentVolume", {"spec.csi.volumeHandle": "vol-2"}),
    (
        "PersistentVolume",
        {"spec.nodeAffinity.required.nodeSelectorTerms.0.matchExpressions.0.key": "a"},
    ),
    *(
        (
            "PersistentVolume",
            {f"spec.{name}.{next(iter(source))}": "/b"},
            {"spec.csi": GONE, f"spec.{name}": source},
        )
        for name, source in VOLUME_SOURCES.items()
    ),
    ("StorageClass", {"provisioner": "acme.io/other"}),
    ("StorageClass", {"parameters.type": "hdd"}),
    ("StorageClass", {"parameters.zone": GONE}),
    ("StorageClass", {"reclaimPolicy": GONE}),
    ("StorageClass", {"volumeBindingMode": "WaitForFirstConsumer"}),
    ("VolumeAttributesClass", {"driverName": "other.acme.io"}),
    ("VolumeAttributesClass", {"parameters.iops": "2"}),
    ("CSIDriver", {"spec.attachRequired": False}),
    ("CSIDriver", {"spec.volumeLifecycleModes": ["Ephemeral"]}),
    ("PriorityClass", {"value": 0}),
    ("PriorityClass", {"preemptionPolicy": "Never"}),
    ("RuntimeClass", {"handler": "other"}),
    ("ResourceQuota", {"spec.scopes": ["Terminating"]}),
    ("CustomResourceDefinition", {"spec.scope": "Cluster"}),
    ("CustomResourceDefinition", {"spec.names.kind": "Gadget"}),
]
ACCEPTED = [
    *((kind, {}) for kind in dict.fromkeys(case[0] for case in REFUSED)),
    ("Deployment", {"spec.replicas": 3, f"{MAIN}.image": "main:2"}),
    ("StatefulSet", {"spec.podManagementPolicy": GONE}),
    ("StatefulSet", {f"{CLAIM}.{SIZE}": "2Gi", f"{CLAIM}.spec.volumeMode": "Filesystem"}),
    ("Job", {f"{MAIN}.imagePullPolicy": GONE, f"{MAIN}.ports.0.protocol": ""}),
    ("Job", {f"{MAIN}.resources.requests.cpu": "500m", f"{POD}.hostNetwork": False}),
    ("Job", {f"{POD}.nodeSelector": {}, f"{POD}.initContainers": None, "spec.parallelism": 2}),
    ("Job", {f"{POD}.nodeSelector": {"zone": "a"}}, SUSPENDED),
    ("Pod", {"spec.containers.0.image": "main:2"}),
    ("Service", {"spec.clusterIP": ""}),
    ("Service", {"spec.clusterIP": GONE}, {"spec.clusterIP": "None"}),
    ("Service", {"spec.type": "LoadBalancer", "spec.loadBalancerClass": "acme.io/lb"}),
    ("ConfigMap", {"data.a": "other", "immutable": True}, {"immutable": GONE}),
    ("Secret", {"type": GONE}),
    ("Secret", {"data.a": "aHVudGVyMi1o\ndW50ZXIy"}),
    ("Secret", {"stringData.b": "tunafish"}, {"immutable": False}),
    ("RoleBinding", {"roleRef.apiGroup": "", "subjects.0.name": "bob"}),
    ("PersistentVolumeClaim", {"spec.volumeName": "a"}),
    ("PersistentVolumeClaim", {"spec.storageClassName": "a"}, {"spec.storageClassName": GONE}),
    ("PersistentVolumeClaim", {SIZE: "2Gi"}, BOUND),
    ("PersistentVolume", {"spec.capacity.storage": "2Gi"}),
    ("CSIDriver", {"spec.attachRequired": GONE}),
    ("PriorityClass", {"preemptionPolicy": GONE}),
    ("ResourceQuota", {"spec.scopes": ["BestEffort", "Terminating"]}),
]


def as_list(manifests):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(manifests)})


def number_in(name):
    return int(name.partition("case-")[2].removesuffix(".io"))


@pytest.mark.parametrize("applier", ["kubectl", "server-side"])
def test_what_is_refused_is_what_the_server_refuses(cluster, api, with_role, applier):
    if cluster.minor < 34:
        pytest.skip("some of these fields are new")
    scenes.ensure_namespace(api, "shop")
    apply = ("kubectl", "apply", "-f", "-", "-o", "name", f"--server-side={applier != 'kubectl'}")
    apply += ("--validate=false", "--openapi-patch=false")  # which halves the time
    cases = [(*case, {})[:3] for case in REFUSED + ACCEPTED]
    old = [changed(valid(kind, f"case-{n}"), setup) for n, (kind, _, setup) in enumerate(cases)]
    statuses = [each.pop("status", None) for each in old]
    new = [changed(each, change) for each, (_, change, _) in zip(old, cases, strict=True)]
    assert all(is_served(api, each) for each in old)
    cluster.run(*apply, stdin=as_list(old))
    for each, status in zip(old, statuses, strict=True):
        if status:
            api.set_status(each, **status)
        if each["kind"] == "CustomResourceDefinition":
            scenes.await_condition(api, each, "Established", "True")

    gate = ("check", "manifests", "-f", "-", "--applier", applier, "--replaces", "none")
    found = with_role().json(*gate, stdin=as_list(new))
    really = cluster.run(*apply, "--dry-run=server", stdin=as_list(new), check=False)

    accepted = set(map(number_in, really.stdout.split()))
    said = {number_in(f["object"]["name"]): f for f in found.findings(code="manifest-rejected")}
    assert [cases[n] for n in range(len(cases)) if (n in said) == (n in accepted)] == []
    assert sorted(said) == list(range(len(REFUSED)))
    assert not any(secret in found.out for secret in ("hunter2", "swordfish", "tunafish"))
    shown = {
        (api.collection(new[n]).rpartition("/")[2], line.split()[0])
        for n, finding in said.items()
        for line in finding["evidence"]
    }
    assert [
        (resource, row.path)
        for resource, rows in IMMUTABLE_FIELDS.items()
        for row in rows
        if not any(r == resource.partition(".")[0] and p.startswith(row.path) for r, p in shown)
    ] == []
