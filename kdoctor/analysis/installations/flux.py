"""Flux Kustomizations and HelmReleases."""

from kdoctor.model.refs import Key
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.gitops import GitOpsParent

KUSTOMIZATIONS = "kustomizations.kustomize.toolkit.fluxcd.io"
HELM_RELEASES = "helmreleases.helm.toolkit.fluxcd.io"


def is_local(parent: GitOpsParent) -> bool:
    return parent.spec.kube_config is None


def members(snapshot: Snapshot, parent: GitOpsParent, group: str) -> set[Key]:
    """By its inventory or, since older HelmReleases have none, by its labels."""
    if entries := parent.status.inventory.entries:
        return {_key(each.id) for each in entries if each.id.count("_") >= 3}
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
