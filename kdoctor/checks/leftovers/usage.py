"""Whether something that runs depends on an object. In doubt, it does."""

from kdoctor.checks.leftovers.crds import has_controller
from kdoctor.checks.leftovers.rbac import is_rbac_in_use
from kdoctor.checks.leftovers.running import (
    PURPOSE,
    any_is_running,
    has_ended,
    needs_of,
    release_of,
    unfinished_in,
)
from kdoctor.facts.objects.cascade import collected_with
from kdoctor.facts.workloads.users import INGRESSES, users_of
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS, crds_by_name
from kdoctor.resources.sweep import by_key, by_namespace

_SELECT_PODS = ("services", "networkpolicies.networking.k8s.io", "poddisruptionbudgets.policy")
_SERVE_WHAT_THEY_NAME = (INGRESSES, "horizontalpodautoscalers.autoscaling")


def is_used(snapshot: Snapshot, entry: Entry) -> bool:
    resource, ref = entry.resource.name, entry.ref
    if ref.is_crd:
        return has_controller(snapshot, entry)
    inside = by_namespace(snapshot).get(ref.name, []) if ref.is_namespace else []
    if any_is_running(snapshot, (entry, *inside, *collected_with(snapshot, [entry]))):
        return True
    if not entry.resource.built_in:
        return _has_an_operator(snapshot, entry)
    users, are_all = users_of(snapshot, ref, PURPOSE)
    if resource == "services":
        users = [each for each in users if not _is_a_leftover_ingress(snapshot, each)]
    if users or not are_all:
        return True
    if resource in _SELECT_PODS:
        return _selects_pods(snapshot, entry)
    if resource in _SERVE_WHAT_THEY_NAME:
        return _serves_something(snapshot, entry)
    return is_rbac_in_use(snapshot, entry)


def _has_an_operator(snapshot: Snapshot, entry: Entry) -> bool:
    crd = crds_by_name(snapshot).get(entry.resource.name)
    crds = snapshot.discovery.named(CRDS.resource)
    return not (crd and crds) or has_controller(snapshot, Entry(crds, crd.metadata))


def _is_a_leftover_ingress(snapshot: Snapshot, user: ObjectRef) -> bool:
    """One that is itself left of a release proves nothing."""
    entry = by_key(snapshot).get(user.key)
    release = release_of(entry.metadata) if entry and entry.resource.name == INGRESSES else None
    return bool(release and has_ended(snapshot, release))


def _selects_pods(snapshot: Snapshot, entry: Entry) -> bool:
    own, workloads = needs_of(snapshot, entry), unfinished_in(snapshot, entry.ref.namespace)
    if own is None or workloads is None:
        return True
    selector = own.selector
    return any(selector and selector.matches(each.pod_labels) for each in workloads)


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
