"""Argo CD Applications."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from kdoctor.facts.installations.applier import APPLIERS, ARGO_OPTIONS, Applier
from kdoctor.facts.installations.gitops import recreators
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.gitops import GitOpsParent
from kdoctor.resources.sweep import by_key

APPLICATIONS = "applications.argoproj.io"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
_TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
_BEAR_COPIED_LABELS = ("endpoints", "persistentvolumeclaims")  # of a Service, or of a StatefulSet
_CASCADE = "resources-finalizer.argocd.argoproj.io"
_THIS_CLUSTER = ("in-cluster", "https://kubernetes.default.svc")


def is_local(snapshot: Snapshot, app: GitOpsParent) -> bool:
    destination = app.spec.destination
    target = destination.server.rstrip("/").removesuffix(":443") or destination.name
    return target in (*_THIS_CLUSTER, snapshot.cluster.server.removesuffix(":443"))


def application(snapshot: Snapshot, app: GitOpsParent) -> Installation:
    ref = app.ref("argoproj.io", "Application")
    known = Installation(ref=ref, title=f"the Argo CD {ref}", noun="Application")
    if not is_local(snapshot, app):
        return replace(known, unread="it deploys to another cluster")
    everything = members(snapshot, app) - {ref.key}
    kept = {key for key in everything if _is_kept(app, key, by_key(snapshot).get(key))}
    cascades = any(each.startswith(_CASCADE) for each in app.metadata.finalizers)
    either = (
        f"it has no {_CASCADE}: `argocd app delete` deletes its resources, and kubectl does not"
    )
    return replace(
        known,
        objects=frozenset(everything - kept),
        kept=frozenset(kept),
        members=frozenset(everything),
        applier=applier(app),
        removal=snapshot.options.kubectl("delete", ref)
        if cascades
        else shlex.join(["argocd", "app", "delete", f"{ref.namespace}/{ref.name}", "--yes"]),
        to_keep=f"annotate it with {ARGO_OPTIONS}=Delete=false in Git",
        caveats=(*[either] * (not cascades), *recreators(app.metadata)),
        is_certain=cascades,
        waits=cascades,
    )


def applier(app: GitOpsParent) -> Applier:
    policy = app.spec.sync_policy
    usual = replace(APPLIERS["argocd"], prunes=policy.automated.prune or None)
    return usual.with_sync_options(policy.sync_options)


def _is_kept(app: GitOpsParent, key: Key, entry: Entry | None) -> bool:
    """Argo CD never deletes a CRD with its Application. A resource's own option wins."""
    marks = entry.metadata.annotations if entry else {}
    options = (*marks.get(ARGO_OPTIONS, "").split(","), *app.spec.sync_policy.sync_options)
    deletion = next((each.strip() for each in options if each.strip().startswith("Delete=")), "")
    is_kept_for_helm = marks.get("helm.sh/resource-policy") == "keep"
    return ObjectRef(*key).is_crd or deletion == "Delete=false" or is_kept_for_helm


def listed_versions(app: GitOpsParent) -> Iterator[tuple[Key, str]]:
    """Its resources, with the version at which each is applied."""
    return (
        ((r.group, r.kind, r.namespace or None, r.name), r.version) for r in app.status.resources
    )


def members(snapshot: Snapshot, app: GitOpsParent) -> set[Key]:
    """Its status lists no hooks, and CRDs bear no mark, so both count."""
    is_beside_argo = app.status.controller_namespace in ("", app.metadata.namespace)
    names = [f"{app.metadata.namespace}_{app.name}", *[app.name] * is_beside_argo]
    tracked = [each for name in names for each in _by_application(snapshot).get(name, ())]
    # Where it tracks by annotation, the label is Helm's.
    annotated = [each for each in tracked if TRACKING_ID in each.metadata.annotations]
    listed = {key for key, _ in listed_versions(app)}
    taken_over = {
        key
        for key in listed & by_key(snapshot).keys()
        if TRACKING_ID in by_key(snapshot)[key].metadata.annotations
        if tracked_by(by_key(snapshot)[key]) not in (None, *names)
    }
    return listed - taken_over | {each.ref.key for each in annotated or tracked}


@derived
def _by_application(snapshot: Snapshot) -> dict[str | None, list[Entry]]:
    return grouped(snapshot.entries, tracked_by)


def tracked_by(entry: Entry) -> str | None:
    """Controllers copy both marks to what they create, which Argo CD does not count as its own."""
    meta = entry.metadata
    if tracking := meta.annotations.get(TRACKING_ID):
        name, _, about = tracking.partition(":")
        is_own = about.startswith(f"{entry.resource.group}/{entry.resource.kind}:")
        return name if is_own and about.endswith(f"/{meta.name}") else None
    labels = (meta.labels[key] for key in _TRACKING_LABELS if key in meta.labels)
    is_made = meta.owner_references or entry.resource.name in _BEAR_COPIED_LABELS
    return None if is_made else next(labels, None)
