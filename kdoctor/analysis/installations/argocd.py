"""Argo CD Applications."""

from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.gitops import GitOpsParent

APPLICATIONS = "applications.argoproj.io"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
_TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
_THIS_CLUSTER = ("in-cluster", "https://kubernetes.default.svc")


def is_local(app: GitOpsParent) -> bool:
    destination = app.spec.destination
    return (destination.server.rstrip("/") or destination.name) in _THIS_CLUSTER


def members(snapshot: Snapshot, app: GitOpsParent) -> set[Key]:
    """Its status lists no hooks, and CRDs bear no mark, so both count."""
    names = (app.name, f"{app.metadata.namespace}_{app.name}")
    listed = {(r.group, r.kind, r.namespace or None, r.name) for r in app.status.resources}
    return listed | {
        each.ref.key for name in names for each in _by_application(snapshot).get(name, ())
    }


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
    return None if meta.owner_references else next(labels, None)
