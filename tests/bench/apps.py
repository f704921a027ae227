"""The objects of one application, with the bulk that they have in production."""

from tests.bench.prose import digest, sentence
from tests.lab import objects

THEN = "2025-01-01T00:00:00Z"


def labels_of(path):
    release, _, name = path.partition("/")
    return {
        "app": name,
        "app.kubernetes.io/name": name,
        "app.kubernetes.io/instance": release,
        "app.kubernetes.io/version": "1.14.2",
        "app.kubernetes.io/managed-by": "Helm",
        "helm.sh/chart": f"{release}-1.0.5",
    }


def _container(name, image, port, variables):
    probe = {"httpGet": {"path": "/healthz", "port": port}, "periodSeconds": 10}
    return {
        "name": name,
        "image": f"registry.example.com/{image}:1.14.2",
        "args": [f"--listen=:{port}", "--log-format=json", "--config=/etc/config/config.yaml"],
        "env": [
            {"name": f"SETTING_{number}", "value": digest((image, number), 24)}
            for number in range(variables)
        ],
        "ports": [{"name": f"http-{port}", "containerPort": port}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/config", "readOnly": True},
            {"name": "scratch", "mountPath": "/tmp"},
        ],
    }


def _template(path, revision):
    name = path.partition("/")[2]
    annotations = {"checksum/config": digest((path, revision)), "prometheus.io/scrape": "true"}
    spec = {
        "serviceAccountName": name,
        "containers": [_container("main", path, 8080, 15), _container("proxy", "proxy", 9090, 5)],
        "securityContext": {"runAsNonRoot": True, "fsGroup": 1000},
        "tolerations": [
            {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute"}
            for taint in ("not-ready", "unreachable")
        ],
        "volumes": [
            {"name": "config", "configMap": {"name": name, "optional": True}},
            {"name": "scratch", "emptyDir": {}},
        ],
    }
    return {"metadata": {"labels": labels_of(path), "annotations": annotations}, "spec": spec}


def deployment(path, replicas, revision=3):
    found = objects.deployment(path, replicas)
    found["spec"]["template"] = _template(path, revision)
    return found


def _controlled_by(owner):
    return {"ownerReferences": [objects.owner_reference(owner) | {"controller": True}]}


def replica_set(owner, revision, replicas):
    path = "{namespace}/{name}".format(**owner["metadata"])
    suffix = digest((path, revision), 10)
    found = deployment(path, replicas, revision)
    found["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = suffix
    marks = {"revision": revision, "desired-replicas": replicas, "max-replicas": replicas + 1}
    metadata = {
        "labels": found["spec"]["template"]["metadata"]["labels"],
        "annotations": owner["metadata"]["annotations"]
        | {f"deployment.kubernetes.io/{key}": str(value) for key, value in marks.items()},
    }
    more = {"metadata": metadata | _controlled_by(owner), "spec": found["spec"]}
    return objects.manifest("apps/v1", "ReplicaSet", f"{path}-{suffix}", **more)


def pod(owner, number, node, claim=None):
    path = "{namespace}/{name}".format(**owner["metadata"])
    template = owner["spec"]["template"]
    data = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    spec = template["spec"] | {"nodeName": node, "volumes": template["spec"]["volumes"] + data}
    name = f"{path}-{digest((path, number), 5)}"
    return objects.pod(name, spec, metadata=template["metadata"] | _controlled_by(owner))


def _conditions(*names):
    return [{"type": name, "status": "True", "lastTransitionTime": THEN} for name in names]


def pod_status(pod):
    stages = "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
    containers = [
        {
            "name": each["name"],
            "image": each["image"],
            "imageID": f"{each['image']}@sha256:{digest(each['image'])}",
            "containerID": f"containerd://{digest((pod['metadata']['uid'], each['name']))}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": THEN}},
        }
        for each in pod["spec"]["containers"]
    ]
    return {
        "phase": "Running",
        "conditions": _conditions(*stages),
        "containerStatuses": containers,
        "hostIP": "192.0.2.1",
        "podIP": "192.0.2.2",
        "startTime": THEN,
    }


def set_status(replicas):
    counts = dict.fromkeys(["replicas", "readyReplicas", "availableReplicas"], replicas)
    return counts | {"observedGeneration": 1, "conditions": _conditions("Available")}


def event(about, number):
    meta = about["metadata"]
    identity = {key: meta[key] for key in ("namespace", "name", "uid")}
    return objects.manifest(
        "v1",
        "Event",
        f"{meta['namespace']}/{meta['name']}.{digest(number, 16)}",
        involvedObject={"apiVersion": about["apiVersion"], "kind": about["kind"], **identity},
        type="Normal",
        reason="Pulled",
        message=sentence(number, 15),
        source={"component": "kubelet"},
        count=1,
        firstTimestamp=THEN,
        lastTimestamp=THEN,
    )


def volume(claim):
    meta = claim["metadata"]
    spec = objects.volume()["spec"] | {
        "claimRef": {key: meta[key] for key in ("namespace", "name", "uid")},
        "persistentVolumeReclaimPolicy": "Delete",
    }
    return objects.manifest("v1", "PersistentVolume", claim["spec"]["volumeName"], spec=spec)


def budget(path):
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": path.partition("/")[2]}}}
    return objects.manifest("policy/v1", "PodDisruptionBudget", path, spec=spec)


def autoscaler(path, replicas):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": path.partition("/")[2]}
    spec = {"scaleTargetRef": target, "minReplicas": replicas, "maxReplicas": 10}
    return objects.manifest("autoscaling/v2", "HorizontalPodAutoscaler", path, spec=spec)


def node(name, version):
    labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": "zone-a"}
    labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    room = {"cpu": "32", "memory": "128Gi", "pods": "110"}
    software = {
        "kubeletVersion": version,
        "containerRuntimeVersion": "containerd://2.1.5",
        "osImage": "Ubuntu 24.04.3 LTS",
        "kernelVersion": "6.8.0-79-generic",
        "operatingSystem": "linux",
        "architecture": "amd64",
    }
    images = [{"names": [f"image@sha256:{digest(n)}"], "sizeBytes": 10**8} for n in range(50)]
    status = {"conditions": _conditions("Ready"), "images": images, "nodeInfo": software}
    status |= {"capacity": room, "allocatable": room}
    return objects.manifest("v1", "Node", name, metadata={"labels": labels}, status=status)
