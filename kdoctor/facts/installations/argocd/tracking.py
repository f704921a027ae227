"""The marks by which Argo CD knows which Application an object belongs to."""

from dataclasses import dataclass

from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, Resource
from kdoctor.model.shapes import TOKEN_OF, Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import owners_of
from kdoctor.resources.volumes import CLAIM_SETS, stem_of

DOMAIN = "argocd.argoproj.io"
TRACKING_ID = f"{DOMAIN}/tracking-id"
OWN_LABEL = f"{DOMAIN}/instance"
LABELS = (OWN_LABEL, "app.kubernetes.io/instance")  # what its chart sets, and its default
_BEAR_COPIED_LABELS = ("endpoints", "persistentvolumeclaims")  # of a Service, or of a StatefulSet


@dataclass(frozen=True)
class Tracking:
    """An object names an Application in the first of `labels` that it has, or else by its id."""

    labels: tuple[str, ...] = ()

    def name_in(self, meta: Metadata) -> str:
        """`[NAMESPACE_]NAME`."""
        if not self.labels:
            return meta.annotations.get(TRACKING_ID, "").partition(":")[0]
        return next((meta.labels[each] for each in self.labels if each in meta.labels), "")

    def is_copied(self, meta: Metadata, resource: Resource | None) -> bool:
        """Controllers copy marks to what they create. Only an id says whose it is."""
        if self.labels:
            is_made = resource is not None and resource.name in _BEAR_COPIED_LABELS
            return bool(meta.owner_references) or is_made
        about = meta.annotations.get(TRACKING_ID, "").partition(":")[2]
        is_of_kind = not resource or about.startswith(f"{resource.group}/{resource.kind}:")
        # The id of a cluster-scoped object may have any namespace.
        place = f":{meta.namespace}/{meta.name}" if meta.namespace else f"/{meta.name}"
        return not (is_of_kind and about.endswith(place))


BY_ID = Tracking()


@derived
def marked(snapshot: Snapshot, tracking: Tracking) -> dict[str, list[Entry]]:
    """By the name in their mark."""
    return grouped(snapshot.entries, lambda each: tracking.name_in(each.metadata))


def maker_of(snapshot: Snapshot, entry: Entry) -> Key | None:
    """What Argo CD takes for its owner. It leaves the object alone for as long as that exists."""
    (resource, meta), home = entry, entry.metadata.namespace
    if meta.owner_references:
        return next((each.ref.key for each in owners_of(snapshot, entry)), entry.ref.key)
    if resource.name == "endpoints":
        return "", "Service", home, meta.name
    if resource.name == "secrets" and TOKEN_OF in meta.annotations:
        return "", "ServiceAccount", home, meta.annotations[TOKEN_OF]
    if resource.name == "persistentvolumeclaims":
        return _sets_by_stem(snapshot).get((home, stem_of(meta.name)))
    return None


@derived
def _sets_by_stem(snapshot: Snapshot) -> dict[tuple[str | None, str], Key]:
    return {
        (each.metadata.namespace, stem): each.ref("apps", "StatefulSet").key
        for each in snapshot.objects(CLAIM_SETS)
        for stem in each.stems
    }
