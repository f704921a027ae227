"""Ways to set a cluster up, and to break it."""

import uuid
from dataclasses import dataclass

from tests.lab import objects
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.waiting import until

CLEANUP = "acme.io/cleanup"


def ensure_namespace(api, name):
    return api.get(objects.namespace(name)) or api.create(objects.namespace(name))


def install_crd(api, *args, **more):
    crd = api.create(objects.crd(*args, **more))
    until(lambda: api.condition(crd, "Established").get("status") == "True", "the CRD")
    spec = crd["spec"]
    version = f"{spec['group']}/{spec['versions'][-1]['name']}"
    served = api.collection(objects.manifest(version, spec["names"]["kind"], "any"))
    # The first request starts the type's watch cache. If it is a write, the cache gets it late.
    api.request("GET", f"{served}?limit=1")
    return crd


def make_ready(api, workload):
    return api.set_status(workload, replicas=1, readyReplicas=1)


def install_operator(api, name="acme-operator", groups=("acme.io",), ready=True):
    """A Deployment in `ops` that may update the groups. Returns the Deployment."""
    ensure_namespace(api, "ops")
    if not api.get(objects.cluster_role(name)):
        api.create(objects.cluster_role(name, objects.rule(groups)))
        api.create(objects.binding(name, f"ops/{name}"))
    deployment = api.create(objects.deployment(f"ops/{name}", int(ready), serviceAccountName=name))
    return make_ready(api, deployment) if ready else deployment


def live_widget(api, path="shop/a", finalizers=(CLEANUP,), **more):
    ensure_namespace(api, path.partition("/")[0])
    if not api.get(objects.crd()):
        install_crd(api)
    return api.create(objects.widget(path, finalizers=finalizers, **more))


def stuck_widget(api, *args, **more):
    """Deleted, and held by its finalizer."""
    widget = live_widget(api, *args, **more)
    api.delete(widget)
    return widget


def await_collector(cluster, owner):
    """If a CRD goes before the garbage collector watches its type, the dependents stay forever."""
    cluster.discover_types()
    absent = owner | {"metadata": {"name": "absent", "uid": str(uuid.uuid4())}}
    canary = objects.config_map(f"{owner['metadata']['namespace']}/canary", owners=[absent])
    cluster.api.wait_gone(cluster.api.create(canary))


def register_api(api, group, config, reason):
    """Create an APIService, and wait for its Available condition to give `reason`."""
    registration = api.create(objects.api_service(group, config))
    await_availability(api, registration, reason)
    if reason == "Passed":  # discovery can still be stale for a second
        until(lambda: api.groups().get(group), f"discovery to have {group}")
    return registration


def await_availability(api, registration, reason):
    until(lambda: api.condition(registration, "Available").get("reason") in reason.split(), reason)


def refusal(api, obj):
    """What the server says to an empty update of the object, if it says no."""
    try:
        api.request("PATCH", f"{api.path(obj)}?dryRun=All", {}, "application/merge-patch+json")
    except ApiError as error:
        return str(error)
    return None


def install_webhooks(api, name, *webhooks, refusing=None, **more):
    """With `refusing`, wait until updates of that object are refused."""
    configuration = api.create(objects.webhook_configuration(name, *webhooks, **more))
    if refusing:
        until(lambda: refusal(api, refusing), "the webhook to take effect")
    return configuration


@dataclass
class DroppedApi:
    dropped: dict
    sibling: dict
    namespace: dict
    backend: Backend


def drop_an_api(cluster, cleanup):
    """An upgrade stops serving one of two APIs, as Antrea's did; then a namespace is deleted."""
    api = cluster.api
    backend = cleanup.enter_context(
        Backend(cluster, "kube-system/antrea", ["controlplane.antrea.io"])
    )
    sibling = register_api(api, "controlplane.antrea.io", backend.config, "Passed")
    dropped = api.create(objects.api_service("networking.antrea.io", backend.config))
    until(lambda: api.condition(dropped, "Available").get("message", "").endswith(": 404"), "a 404")
    return DroppedApi(dropped, sibling, delete_into_failed_discovery(api, "staging"), backend)


def delete_into_failed_discovery(api, name):
    namespace = api.create(objects.namespace(name))
    api.delete(namespace)
    failure = "NamespaceDeletionDiscoveryFailure"
    until(lambda: api.condition(namespace, failure).get("status") == "True", failure)
    return namespace


@dataclass
class HalfRemoved:
    crd: dict
    machines: list


def half_remove_an_operator(api):
    """The operator is uninstalled and then its CRD, as happened with Elemental."""
    group = "elemental.cattle.io"
    names = {"kind": "MachineInventory", "plural": "machineinventories"}
    crd = objects.crd("MachineInventory", group, names=names)
    crd["metadata"]["name"] = f"machineinventories.{group}"
    api.create(crd)
    operator = install_operator(api, "elemental-operator", [group])
    ensure_namespace(api, "fleet-default")
    machines = [
        api.create(
            objects.manifest(
                f"{group}/v1",
                "MachineInventory",
                f"fleet-default/edge-{number}",
                finalizers=[f"machineinventory.{group}"],
            ),
            manager="elemental-operator",
        )
        for number in (1, 2, 3)
    ]
    api.delete(operator, objects.binding("elemental-operator", "ops/elemental-operator"))
    api.delete(objects.cluster_role("elemental-operator"), crd)
    api.wait_terminating(*machines)
    return HalfRemoved(crd, machines)


def may(api, verb, resource, group="", subresource="", namespace=""):
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    spec = {"user": "limited", "resourceAttributes": attributes | {"namespace": namespace}}
    review = objects.manifest("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=spec)
    return api.create(review)["status"]["allowed"]


def await_condition(api, obj, name, status):
    until(lambda: api.condition(obj, name).get("status") == status, f"{name}={status}")


def warn(api, obj, message, **more):
    meta = obj["metadata"]
    about = {key: meta[key] for key in ("namespace", "name", "uid") if key in meta}
    event = objects.manifest(
        "v1",
        "Event",
        f"{meta.get('namespace', 'default')}/{meta['name']}.{meta['uid'][:8]}",
        involvedObject={"apiVersion": obj["apiVersion"], "kind": obj["kind"], **about},
        type="Warning",
        reason="Failed",
        message=message,
    )
    return api.create(event | more)
