"""Manifests for the tests."""

RBAC = "rbac.authorization.k8s.io/v1"
ADMISSION = "admissionregistration.k8s.io/v1"
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def manifest(api_version, kind, path, *, metadata=None, finalizers=(), owners=(), **fields):
    """`path` is `name` or `namespace/name`."""
    namespace, _, name = path.rpartition("/")
    meta = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    if finalizers:
        meta["finalizers"] = list(finalizers)
    if owners:
        meta["ownerReferences"] = [owner_reference(owner) for owner in owners]
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, **fields}


def owner_reference(owner):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "blockOwnerDeletion": True,
        **identity,
    }


def namespace(name, **more):
    return manifest("v1", "Namespace", name, **more)


def config_map(path, **more):
    return manifest("v1", "ConfigMap", path, **more)


def secret(path, password="hunter2-hunter2", **more):
    return manifest("v1", "Secret", path, stringData={"password": password}, **more)


def claim(path, **more):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("v1", "PersistentVolumeClaim", path, spec=spec, **more)


def volume(*finalizers, **more):
    csi = {"driver": "disk.acme.io", "volumeHandle": "vol-0a1b"}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "csi": csi, **more}
    return manifest("v1", "PersistentVolume", "disk", spec=spec, finalizers=finalizers)


def pod_spec(**spec):
    return {"containers": [{"name": "main", "image": "main"}], **spec}


def pod(path, spec=None, **more):
    return manifest("v1", "Pod", path, spec=pod_spec(**spec or {}), **more)


def deployment(path, replicas=1, kind="Deployment", **pod_fields):
    labels = {"app": path.rpartition("/")[2]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**pod_fields)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", kind, path, spec=spec)


def service(path, port=443):
    spec = {
        "selector": {"app": path.rpartition("/")[2]},
        "ports": [{"name": "https", "port": port}],
    }
    return manifest("v1", "Service", path, spec=spec)


def schema(**fields):
    """Of a custom resource whose spec has these fields."""
    return {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}


def crd(
    kind="Widget", group="acme.io", versions=("v1",), scope="Namespaced", schema=ANYTHING, **spec
):
    """The last of `versions` is the storage version."""
    plural = f"{kind.lower()}s"
    served = [
        {
            "name": name,
            "served": True,
            "storage": name == versions[-1],
            "schema": {"openAPIV3Schema": schema},
        }
        for name in versions
    ]
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": served,
        **spec,
    }
    return manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec
    )


def widget(path, kind="Widget", api_version="acme.io/v1", **more):
    return manifest(api_version, kind, path, **more)


def rule(groups, resources=("*",), verbs=("get", "list", "update", "patch")):
    return {"apiGroups": list(groups), "resources": list(resources), "verbs": list(verbs)}


def cluster_role(name, *rules):
    return manifest(RBAC, "ClusterRole", name, rules=list(rules))


def binding(role, subject, name=None):
    """`subject` is a user's name, or a service account as `namespace/name`."""
    home, _, account = subject.rpartition("/")
    who = {"kind": "ServiceAccount", "namespace": home} if home else {"kind": "User"}
    role_ref = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    name = name or f"{role}-{account}"
    kind = "RoleBinding" if "/" in name else "ClusterRoleBinding"
    return manifest(RBAC, kind, name, roleRef=role_ref, subjects=[{"name": account, **who}])


def client_config(path, port=443, ca_bundle=None):
    home, _, name = path.partition("/")
    trust = {"caBundle": ca_bundle} if ca_bundle else {}
    return {"service": {"namespace": home, "name": name, "port": port}, **trust}


def api_service(group, config, version="v1"):
    trust = {} if "caBundle" in config else {"insecureSkipTLSVerify": True}
    spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
    return manifest(
        "apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", spec=spec | config | trust
    )


def webhook(name, config, groups=("acme.io",), resources=("*",), operations=("UPDATE",), **more):
    rules = [
        {
            "apiGroups": list(groups),
            "apiVersions": ["*"],
            "resources": list(resources),
            "operations": list(operations),
        }
    ]
    fixed = {"sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 5}
    return {"name": name, "clientConfig": config, "rules": rules, **fixed, **more}


def webhook_configuration(name, *webhooks, stage="Validating"):
    return manifest(ADMISSION, f"{stage}WebhookConfiguration", name, webhooks=list(webhooks))


def conversion(config):
    return {
        "strategy": "Webhook",
        "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]},
    }
