"""What the deletion of a GitOps parent waits for."""

from collections.abc import Set
from typing import NamedTuple

from kdoctor.facts.installations import argocd, flux
from kdoctor.model.queries import Sweep
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.gitops import parents

_APPROVAL = "argocd.argoproj.io/deletion-approved"


class Awaited(NamedTuple):
    is_local: bool  # its objects are in this cluster
    objects: Set[Key] = frozenset()
    unconfirmed: tuple[str, ...] = ()  # those whose deletion someone must confirm
    confirmation: str = ""  # the command for that


def awaited_by(snapshot: Snapshot, entry: Entry) -> Awaited | None:
    """None unless it is a GitOps parent."""
    resource, meta = entry
    is_argo = resource.name == argocd.APPLICATIONS
    if not (is_argo or resource.name in (flux.KUSTOMIZATIONS, flux.HELM_RELEASES)):
        return None
    siblings = snapshot.objects(parents(resource.name, meta.namespace))
    parent = next((each for each in siblings if each.name == meta.name), None)
    if parent is None:
        return None
    if not (argocd.is_local(snapshot, parent) if is_argo else flux.is_local(parent)):
        return Awaited(is_local=False)
    snapshot.need(Sweep(whole_cluster=True))
    keys = (
        argocd.members(snapshot, parent)
        if is_argo
        else flux.members(snapshot, parent, resource.group)
    )
    guarded = (each for each in parent.status.resources if each.requires_deletion_confirmation)
    names = () if _APPROVAL in meta.annotations else (f"{e.kind} {e.name}" for e in guarded)
    approve = snapshot.options.kubectl("annotate", entry.ref, f"{_APPROVAL}={snapshot.now:%FT%TZ}")
    return Awaited(True, keys - {entry.ref.key}, tuple(names), approve)
