"""Sets of objects, and the tools that manage them. Each tool has a file, and is listed here."""

import re
from collections.abc import Callable
from dataclasses import replace

from kdoctor.facts.installations import argocd, flux, helm, manifests
from kdoctor.facts.installations.applier import Applier
from kdoctor.facts.installations.gitops import find_parent, parent_of
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.lookup import Wanted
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


def find(snapshot: Snapshot, written: str, anywhere: bool = False) -> Installation | None:
    """By `KIND/[NAMESPACE/]NAME`, a Helm release's name, or a path. None if it may be unread.

    With `anywhere`, -n only decides between namesakes.
    """
    if manifests.is_a_path(written):
        return manifests.applied(snapshot, written)
    found = re.fullmatch(r"(?:([^/]+)/(?:([^/]+)/)?)?([^/]+)", written)
    kind = (found[1] or "helm").lower() if found else ""
    if not found or kind not in ("helm", *_FORMS):
        forms = ", ".join(f"{each}/NAME" for each in ("helm", *_FORMS))
        hint = "start a path with ./, and give a namespace with -n"
        raise KdoctorError(f"{written!r} is not NAME, {forms} or a path; {hint}.")
    home = found[2] or snapshot.options.change.home
    wanted = Wanted(kind, found[3], home, may_be_elsewhere=anywhere and not found[2])
    if kind == "helm":
        release = helm.find(snapshot, wanted)
        return of_release(snapshot, release) if release else None
    parent = find_parent(snapshot, _FORMS[kind], wanted)
    return of_parent(snapshot, _FORMS[kind], parent) if parent else None


def is_a_parent(written: str) -> bool:
    return written.partition("/")[0].lower() in _FORMS


def applier_by(kind: str, parent: GitOpsParent, now: Applier) -> Applier:
    """How a parent with this spec applies. `now` is how its installation has been applied."""
    resource = _FORMS.get(kind.lower())
    if resource == flux.HELM_RELEASES:
        return flux.release_applier(parent, now)
    if resource == flux.KUSTOMIZATIONS:
        return flux.kustomization_applier(parent)
    return argocd.applier(parent) if resource else now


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
