"""Turns `Kind namespace/name: fields` into manifests.

Each kind starts out healthy. `fields` are merged into it, with these shorthands:

    labels, annotations, finalizers   go under `metadata`
    deleted                           how many seconds ago
    writer                            a field manager that set the finalizers, a minute ago
    service                           of an APIService, as `namespace/name`
    webhook                           of a configuration: `service`, and fields of its one webhook
    versions, converter               of a CRD: the last is stored; `converter` is a Service
    fields                            of a CRD: the schemas of the fields in its spec

Three kinds stand for several objects: an `Operator` is a Deployment that may update acme.io, a
`Backend` is a Service with a ready endpoint, and a `Release` is Helm's record of its `objects`
and `crds`, with a `status` that was `changed` so many seconds ago.
"""

from copy import deepcopy
from datetime import datetime, timedelta, timezone

from tests.lab import objects as lab

NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)


def manifests(entries):
    return [each for key, fields in entries.items() for each in _expand(key, fields or {})]


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).isoformat()


def _expand(key, fields):
    kind, path = key.split()
    name = path.rpartition("/")[2]
    if kind == "Operator":
        template = {"spec": {"template": {"spec": {"serviceAccountName": name}}}}
        role = lab.cluster_role(name, lab.rule(["acme.io"]))
        deployment = _object("Deployment", path, _merged(template, fields))
        return [deployment, role, lab.binding(name, path)]
    if kind == "Backend":
        endpoints = lab.manifest(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            path,
            metadata={"labels": {"kubernetes.io/service-name": name}},
            endpoints=[{"conditions": {"ready": True}}],
        )
        return [_object("Service", path, fields), endpoints]
    if kind == "Release":
        status = fields.get("status", "deployed")
        labels = {"owner": "helm", "name": name, "version": "1", "status": status}
        record = f"{path.partition('/')[0]}/sh.helm.release.v1.{name}.v1"
        return [lab.manifest("v1", "Secret", record, metadata={"labels": labels})]
    return [_object(kind, path, fields)]


def _object(kind, path, fields):
    fields = deepcopy(fields)
    metadata = {"creationTimestamp": ago(86400)}
    metadata |= {k: fields.pop(k) for k in ("labels", "annotations", "finalizers") if k in fields}
    if "deleted" in fields:
        metadata["deletionTimestamp"] = ago(fields.pop("deleted"))
    writer = fields.pop("writer", None)
    obj = _merged(_merged(_healthy(kind, path, fields), {"metadata": metadata}), fields)
    if writer:
        owned = {f'v:"{each}"': {} for each in metadata.get("finalizers", ())}
        entry = {"manager": writer, "apiVersion": obj["apiVersion"], "time": ago(60)}
        obj["metadata"]["managedFields"] = [
            entry | {"fieldsV1": {"f:metadata": {"f:finalizers": owned}}}
        ]
    return obj


def _healthy(kind, path, fields):
    """Takes the kind's own shorthands out of `fields`."""
    match kind:
        case "APIService":
            version, _, group = path.partition(".")
            config = lab.client_config(fields.pop("service"))
            return lab.api_service(group, config, version) | _conditions("Available")
        case "CRD":
            return _crd(
                path,
                fields.pop("versions", ["v1"]),
                fields.pop("converter", None),
                fields.pop("fields", {"size": {"type": "integer"}}),
            )
        case "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration":
            more = fields.pop("webhook")
            config = lab.client_config(more.pop("service"))
            webhook = lab.webhook(more.pop("name", "check.acme.io"), config, **more)
            return lab.manifest(lab.ADMISSION, kind, path, webhooks=[webhook])
        case "Deployment" | "DaemonSet":
            return lab.deployment(path, kind=kind) | {"status": {"readyReplicas": 1}}
        case "Namespace":
            return lab.namespace(path, spec={"finalizers": ["kubernetes"]})
        case "Node":
            kubelet = {"status": {"nodeInfo": {"kubeletVersion": "v1.34.0"}}}
            return lab.manifest("v1", kind, path, **_merged(_conditions("Ready"), kubelet))
        case "PodDisruptionBudget":
            return lab.manifest("policy/v1", kind, path)
    plain = {
        "ConfigMap": lab.config_map,
        "PersistentVolumeClaim": lab.claim,
        "Pod": lab.pod,
        "Service": lab.service,
        "Widget": lab.widget,
    }
    if kind in plain:
        return plain[kind](path)
    return lab.manifest(fields.pop("apiVersion"), kind, path)


def _crd(name, versions, converter, fields):
    plural, _, group = name.partition(".")
    schema = lab.schema(**fields)
    more = {"conversion": lab.conversion(lab.client_config(converter))} if converter else {}
    crd = lab.crd(plural.removesuffix("s").title(), group, versions, schema=schema, **more)
    stored = {"status": {"storedVersions": versions[-1:]}}
    return crd | _merged(_conditions("NamesAccepted", "Established"), stored)


def _conditions(*types):
    return {"status": {"conditions": [{"type": each, "status": "True"} for each in types]}}


def _merged(base, change):
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
