"""Sets of objects, and the tools that manage them. Each tool has a file, and is listed here."""

from collections.abc import Callable
from dataclasses import replace

from kdoctor.analysis.installations import argocd, flux, helm, manifests
from kdoctor.analysis.installations.gitops import find_parent, parent_of
from kdoctor.analysis.installations.installation import Installation
from kdoctor.model.errors import KdoctorError
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.gitops import GitOpsParent

# By the type that stands for one, whose singular is how the user writes it.
_PARENTS: dict[str, Callable[[Snapshot, GitOpsParent], Installation]] = {
    flux.HELM_RELEASES: flux.release,
    flux.KUSTOMIZATIONS: flux.kustomization,
    argocd.APPLICATIONS: argocd.application,
}
_FORMS = {resource.partition(".")[0].removesuffix("s"): resource for resource in _PARENTS}


def find(snapshot: Snapshot, written: str) -> Installation | None:
    """By `KIND/NAME`, by a Helm release's name, or by a path. None if it may be unread."""
    if manifests.is_a_path(written):
        return manifests.applied(snapshot, written)
    kind, _, name = written.rpartition("/")
    if name and kind in ("", "helm"):
        release = helm.find(snapshot, name)
        return of_release(snapshot, release) if release else None
    if not (name and (resource := _FORMS.get(kind.lower()))):
        forms = ", ".join(f"{each}/NAME" for each in ("helm", *_FORMS))
        hint = "start a path with ./, and give a namespace with -n"
        raise KdoctorError(f"{written!r} is not NAME, {forms} or a path; {hint}.")
    parent = find_parent(snapshot, resource, kind, name)
    return _PARENTS[resource](snapshot, parent) if parent else None


def of_release(snapshot: Snapshot, release: Release) -> Installation:
    manager = helm.flux_manager(snapshot, release)
    if manager and not manager.spec.suspend:
        return flux.release(snapshot, manager)
    by_helm = helm.installation(snapshot, release)
    comeback = ("its Flux HelmRelease is suspended, and will install it again once it is resumed",)
    return replace(by_helm, caveats=by_helm.caveats + comeback * bool(manager))


def of_parent(snapshot: Snapshot, resource: str, parent: GitOpsParent) -> Installation:
    return _PARENTS[resource](snapshot, parent)


def managed_by(snapshot: Snapshot, entry: Entry) -> Installation | None:
    """What this object stands for, if it is a GitOps parent."""
    parent = parent_of(snapshot, entry) if entry.resource.name in _PARENTS else None
    return _PARENTS[entry.resource.name](snapshot, parent) if parent else None
