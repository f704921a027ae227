"""The installation that the marks on a live object name."""

from typing import NamedTuple

from kdoctor.facts.installations import argocd, flux, helm
from kdoctor.facts.installations.applier import APPLIERS, FLUX
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived

# Whether Argo CD prunes is for the Application to say, so nothing is assumed of it.
_KINDS = {
    "": ("Helm release", "helm.sh", "Release", APPLIERS["helm"]),
    flux.KUSTOMIZATIONS: ("Flux Kustomization", FLUX, "Kustomization", APPLIERS["flux"]),
    argocd.APPLICATIONS: ("Argo CD Application", "argoproj.io", "Application", APPLIERS[None]),
}


class ManagingTool(NamedTuple):
    resource: str  # of the GitOps parent; empty for a Helm release
    namespace: str | None
    name: str

    def __str__(self) -> str:
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f"the {_KINDS[self.resource][0]} {name}"


def owner_of(entry: Entry) -> ManagingTool | None:
    live = entry.metadata
    if name := live.labels.get(f"{FLUX}/name"):
        return ManagingTool(flux.KUSTOMIZATIONS, live.labels.get(f"{FLUX}/namespace"), name)
    is_argos = (
        argocd.TRACKING_ID in live.annotations or "argocd.argoproj.io/instance" in live.labels
    )
    is_argos |= any(each.manager.startswith("argocd") for each in live.managed_fields)
    if is_argos and (app := argocd.tracked_by(entry)):
        home, _, name = app.rpartition("_")
        return ManagingTool(argocd.APPLICATIONS, home or None, name)
    if name := live.annotations.get(helm.RELEASE_NAME):
        return ManagingTool("", live.annotations.get(helm.RELEASE_NAMESPACE), name)
    return None


def by_its_marks(snapshot: Snapshot, owner: ManagingTool) -> Installation:
    """For one that cannot be read, as when its tool works from another cluster."""
    _, group, kind, applier = _KINDS[owner.resource]
    return Installation(
        ref=ObjectRef(group, kind, owner.namespace, owner.name),
        title=str(owner),
        noun="installation",
        members=frozenset(each.ref.key for each in _by_owner(snapshot).get(owner, ())),
        applier=applier,
    )


@derived
def _by_owner(snapshot: Snapshot) -> dict[ManagingTool | None, list[Entry]]:
    """Controllers copy marks to what they create."""
    return grouped((e for e in snapshot.entries if not e.metadata.owner_references), owner_of)
