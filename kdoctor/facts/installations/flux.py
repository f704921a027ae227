"""Flux Kustomizations and HelmReleases."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.facts.installations import helm
from kdoctor.facts.installations.applier import APPLIERS, FLUX, Applier, is_kept_by_flux
from kdoctor.facts.installations.gitops import recreators
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.gitops import GitOpsParent
from kdoctor.resources.sweep import by_key

KUSTOMIZATIONS = "kustomizations.kustomize.toolkit.fluxcd.io"
HELM_RELEASES = helm.FLUX_RELEASES
NOT_INSTALLED = "no Helm release of it was found"
_SUSPENDED = "it is suspended, so Flux deletes nothing with it"


def is_local(parent: GitOpsParent) -> bool:
    return parent.spec.kube_config is None


def kustomization(snapshot: Snapshot, parent: GitOpsParent) -> Installation:
    known, spec = _known(snapshot, parent, FLUX, "Kustomization"), parent.spec
    if known.unread:
        return known
    everything = frozenset(members(snapshot, parent, FLUX))
    applier = kustomization_applier(parent)
    own = frozenset(
        key for key in everything if not _is_anothers(parent, by_key(snapshot).get(key))
    )
    known = replace(known, members=own, applier=applier)
    prunes = (
        spec.prune if spec.deletion_policy == "MirrorPrune" else spec.deletion_policy != "Orphan"
    )
    if spec.suspend or not prunes:
        why = _SUSPENDED if spec.suspend else "it does not prune, so Flux deletes nothing with it"
        return replace(known, kept=everything, caveats=(why, *known.caveats))
    live = (by_key(snapshot)[key] for key in own & by_key(snapshot).keys())
    marked = {
        e.ref.key for e in live if is_kept_by_flux(e.metadata.labels | e.metadata.annotations)
    }
    kept = (everything - own) | marked
    to_keep = f"annotate it with {FLUX}/prune=disabled in Git"
    return replace(known, objects=everything - kept, kept=kept, to_keep=to_keep)


def release(snapshot: Snapshot, parent: GitOpsParent) -> Installation:
    known = _known(snapshot, parent, "helm.toolkit.fluxcd.io", "HelmRelease")
    if known.unread:
        return known
    installed = next(
        (each for each, _ in helm.releases(snapshot) if helm.is_of(snapshot, each, parent)), None
    )
    if installed is None:
        return replace(known, unread=NOT_INSTALLED)
    by_helm = helm.installation(snapshot, installed)
    applier = release_applier(parent, by_helm.applier)
    by_helm = replace(by_helm, applier=applier)
    if parent.spec.suspend:
        known = replace(known, members=by_helm.members, applier=applier)
        kept = by_helm.objects | by_helm.kept
        return replace(known, kept=kept, caveats=(_SUSPENDED, *known.caveats))
    caveats = (*known.caveats, *by_helm.caveats)
    return replace(
        by_helm, ref=known.ref, title=known.title, removal=known.removal, caveats=caveats
    )


def kustomization_applier(parent: GitOpsParent) -> Applier:
    return replace(APPLIERS["flux"], prunes=parent.spec.prune, recreates=parent.spec.force)


def release_applier(parent: GitOpsParent, by_helm: Applier) -> Applier:
    upgrade = parent.spec.upgrade
    return replace(
        by_helm,
        title="Flux",
        manager="helm-controller",
        forces=True,
        adopts=not upgrade.disable_take_ownership,
        upgrades_crds=upgrade.crds == "CreateReplace",
        adds_crds=upgrade.crds == "Create",
    )


def _known(snapshot: Snapshot, parent: GitOpsParent, group: str, kind: str) -> Installation:
    ref = parent.ref(group, kind)
    return Installation(
        ref=ref,
        title=f"the Flux {ref}",
        noun=kind,
        removal=snapshot.options.kubectl("delete", ref),
        caveats=recreators(parent.metadata),
        unread="" if is_local(parent) else "it deploys to another cluster",
    )


def _is_anothers(parent: GitOpsParent, entry: Entry | None) -> bool:
    """Whether another Kustomization has taken it over."""
    labels = entry.metadata.labels if entry else {}
    own = {"name": parent.name, "namespace": parent.metadata.namespace}
    return any(labels.get(f"{FLUX}/{key}", value) != value for key, value in own.items())


def listed_versions(parent: GitOpsParent) -> Iterator[tuple[Key, str]]:
    """Its inventory, with the version at which each object is applied."""
    entries = parent.status.inventory.entries
    return ((_key(each.id), each.v) for each in entries if each.id.count("_") >= 3)


def members(snapshot: Snapshot, parent: GitOpsParent, group: str) -> set[Key]:
    """By its inventory or, since older HelmReleases have none, by its labels."""
    if parent.status.inventory.entries:
        return {key for key, _ in listed_versions(parent)}
    marks = {f"{group}/name": parent.name, f"{group}/namespace": parent.metadata.namespace}
    return {
        each.ref.key
        for each in snapshot.entries
        if marks.items() <= each.metadata.labels.items() and not each.metadata.owner_references
    }


def _key(entry: str) -> Key:
    """`namespace_name_group_Kind`, where a colon in the name is written as two underscores."""
    namespace, _, rest = entry.partition("_")
    name, group, kind = rest.rsplit("_", 2)
    return group, kind, namespace or None, name.replace("__", ":")
