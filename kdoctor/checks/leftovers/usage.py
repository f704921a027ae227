"""Whether something that runs depends on an object. In doubt, it does."""

from kdoctor.checks.leftovers.crds import has_controller
from kdoctor.checks.leftovers.rbac import is_rbac_in_use
from kdoctor.checks.leftovers.running import (
    PURPOSE,
    WORKLOADS,
    any_is_running,
    has_ended,
    named_in,
    needs_in,
    needs_of,
    release_of,
)
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.facts.workloads.mentions import custom_users, may_be_mentioned
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS, crds_by_name
from kdoctor.resources.sweep import by_key, by_namespace

_INGRESSES = "ingresses.networking.k8s.io"
# By type, the types whose objects may name one.
_NAMED_BY = {
    "serviceaccounts": WORKLOADS,
    "configmaps": WORKLOADS,
    "secrets": (*WORKLOADS, "serviceaccounts", _INGRESSES),
    "persistentvolumeclaims": WORKLOADS,
    "persistentvolumes": ("persistentvolumeclaims",),
    "storageclasses.storage.k8s.io": ("persistentvolumeclaims", "statefulsets.apps"),
    "priorityclasses.scheduling.k8s.io": WORKLOADS,
    "runtimeclasses.node.k8s.io": WORKLOADS,
    "ingressclasses.networking.k8s.io": (_INGRESSES,),
}
_SELECT_PODS = ("services", "networkpolicies.networking.k8s.io", "poddisruptionbudgets.policy")
_SERVE_WHAT_THEY_NAME = (_INGRESSES, "horizontalpodautoscalers.autoscaling")


def is_used(snapshot: Snapshot, entry: Entry) -> bool:
    resource, ref = entry.resource.name, entry.ref
    if ref.is_crd:
        return has_controller(snapshot, entry)
    inside = by_namespace(snapshot).get(ref.name, []) if ref.is_namespace else []
    if any_is_running(snapshot, (entry, *inside, *collected_with(snapshot, [entry]))):
        return True
    if not entry.resource.built_in:
        return _has_an_operator(snapshot, entry)
    if may_be_mentioned(ref):
        mentioned = custom_users(snapshot, ref.namespace, PURPOSE)
        if mentioned is None or f"{ref.kind}/{ref.name}" in mentioned:
            return True
    if resource == "services" and _is_routed_to(snapshot, entry):
        return True
    if resource in _NAMED_BY:
        named = named_in(snapshot, _NAMED_BY[resource], ref.namespace)
        return named is None or f"{ref.kind}/{ref.name}" in named
    if resource in _SELECT_PODS:
        return _selects_pods(snapshot, entry)
    if resource in _SERVE_WHAT_THEY_NAME:
        return _serves_something(snapshot, entry)
    return is_rbac_in_use(snapshot, entry)


def _has_an_operator(snapshot: Snapshot, entry: Entry) -> bool:
    crd = crds_by_name(snapshot).get(entry.resource.name)
    crds = snapshot.discovery.named(CRDS.resource)
    return not (crd and crds) or has_controller(snapshot, Entry(crds, crd.metadata))


def _is_routed_to(snapshot: Snapshot, service: Entry) -> bool:
    """An Ingress that is itself left of a release proves nothing."""
    home = service.ref.namespace
    ingresses = needs_in(snapshot, (_INGRESSES,), home)
    for each in ingresses or ():
        if f"Service/{service.ref.name}" in each.named:
            entry = by_key(snapshot).get(("networking.k8s.io", "Ingress", home, each.name))
            release = release_of(entry.metadata) if entry else None
            if not (release and has_ended(snapshot, release)):
                return True
    return ingresses is None


def _selects_pods(snapshot: Snapshot, entry: Entry) -> bool:
    own, workloads = needs_of(snapshot, entry), needs_in(snapshot, WORKLOADS, entry.ref.namespace)
    if own is None or workloads is None:
        return True
    selector = own.selector
    return any(selector and selector.matches(e.pod_labels) for e in workloads if not e.finished)


def _serves_something(snapshot: Snapshot, entry: Entry) -> bool:
    own = needs_of(snapshot, entry)
    if own is None:
        return True
    keys = (
        ("" if kind == "Service" else "apps", kind, entry.ref.namespace, name)
        for kind, _, name in (each.partition("/") for each in own.named)
    )
    targets = filter(None, map(by_key(snapshot).get, keys))
    return any(is_used(snapshot, each) for each in targets)
