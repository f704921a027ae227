"""Objects for probes to create in a dry run.

Validating webhooks see only what has passed validation, and any webhook may choke on an object that
no real client would send. So each is valid, and its pods pass Pod Security's `restricted` level.
"""

from kdoctor.facts.admission.matching import PROBE_NAME
from kdoctor.model.operations import Json
from kdoctor.model.refs import Resource
from kdoctor.resources.rbac import RBAC_GROUP

_MARK = {"kdoctor.io/dry-run": "true"}
_SMALL = {"cpu": "100m", "memory": "128Mi"}
_POD = {
    "containers": [
        {
            "name": PROBE_NAME,
            "image": "registry.k8s.io/pause:3.10",
            "resources": {"requests": _SMALL, "limits": _SMALL},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            },
        }
    ],
    "securityContext": {"runAsNonRoot": True},
}
_SECCOMP = {"securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}}
_FIRST_WITH_SECCOMP = 19
_SELECTOR = {"matchLabels": _MARK}
_SERVICE_BACKEND = {"service": {"name": PROBE_NAME, "port": {"number": 80}}}
_PATH = {"path": "/", "pathType": "Prefix", "backend": _SERVICE_BACKEND}
_STORAGE = {"storage": "1Gi"}
_BINDING = {
    "roleRef": {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": "view"},
    "subjects": [{"apiGroup": RBAC_GROUP, "kind": "User", "name": PROBE_NAME}],
}
_VALID_WHEN_EMPTY = {
    *("configmaps", "endpoints", "limitranges", "namespaces", "nodes", "resourcequotas"),
    *("secrets", "serviceaccounts", f"roles.{RBAC_GROUP}", f"clusterroles.{RBAC_GROUP}"),
}
_FIELDS: dict[str, Json] = {
    "services": {"spec": {"selector": _MARK, "ports": [{"name": "http", "port": 80}]}},
    "persistentvolumeclaims": {
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": _STORAGE}}
    },
    "persistentvolumes": {
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "capacity": _STORAGE,
            "csi": {"driver": "kdoctor.io", "volumeHandle": PROBE_NAME},
        }
    },
    "ingresses.networking.k8s.io": {
        "spec": {"rules": [{"host": f"{PROBE_NAME}.invalid", "http": {"paths": [_PATH]}}]}
    },
    "networkpolicies.networking.k8s.io": {"spec": {"podSelector": _SELECTOR}},
    "poddisruptionbudgets.policy": {"spec": {"selector": _SELECTOR, "maxUnavailable": 1}},
    "horizontalpodautoscalers.autoscaling": {
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": PROBE_NAME},
            "maxReplicas": 2,
        }
    },
    "storageclasses.storage.k8s.io": {"provisioner": "kdoctor.io/none"},
    f"rolebindings.{RBAC_GROUP}": _BINDING,
    f"clusterrolebindings.{RBAC_GROUP}": _BINDING,
}


def realistic_object(resource: Resource, labels: dict[str, str], minor: int | None) -> Json | None:
    """None for a type of which no valid object is known."""
    empty = empty_object(resource, labels)
    if resource.name in _VALID_WHEN_EMPTY:
        return empty
    pod = _POD if minor and minor < _FIRST_WITH_SECCOMP else _POD | _SECCOMP
    fields = _FIELDS.get(resource.name) or _workloads(pod).get(resource.name)
    # A patch that adds one label or annotation takes it for granted that there are some.
    metadata = {"name": PROBE_NAME, "labels": _MARK | labels, "annotations": _MARK}
    return {**empty, "metadata": metadata, **fields} if fields else None


def empty_object(resource: Resource, labels: dict[str, str]) -> Json:
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": PROBE_NAME, "labels": labels},
    }


def format_1_object(resource: Resource, labels: dict[str, str]) -> Json:
    """What the probes in older snapshots sent. An answer is stored under a digest of it."""
    spec = {"spec": {"containers": [{"name": PROBE_NAME, "image": PROBE_NAME}]}}
    return empty_object(resource, labels) | (spec if resource.name == "pods" else {})


def _workloads(pod: Json) -> dict[str, Json]:
    metadata = {"labels": _MARK, "annotations": _MARK}
    replicated = {"selector": _SELECTOR, "template": {"metadata": metadata, "spec": pod}}
    job = {"template": {"metadata": metadata, "spec": pod | {"restartPolicy": "Never"}}}
    return {
        "pods": {"spec": pod},
        "deployments.apps": {"spec": replicated},
        "replicasets.apps": {"spec": replicated},
        "daemonsets.apps": {"spec": replicated},
        "statefulsets.apps": {"spec": replicated | {"serviceName": PROBE_NAME}},
        "jobs.batch": {"spec": job},
        "cronjobs.batch": {"spec": {"schedule": "0 0 * * *", "jobTemplate": {"spec": job}}},
    }
