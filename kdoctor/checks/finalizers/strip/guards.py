"""Finalizers that a person added to keep an object from being deleted. They have no controller."""

import re

from kdoctor.facts.controllers.identity import groups_in_domain
from kdoctor.facts.objects import field_managers
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS

_HOLDS_DATA = {
    *("persistentvolumeclaims", "persistentvolumes", "secrets", "statefulsets.apps", CRDS.resource),
    *(f"volumesnapshot{kind}.snapshot.storage.k8s.io" for kind in ("s", "contents")),
}
_SAYS_SO = re.compile(r"(?i)(do.?not|dont|\bno|never|prevent|block).?(delet|remov)")
_HINTS = re.compile(r"(?i)protect|guard|keep")
# They have finalizers of their own, which the catalogue knows, and apply what people wrote.
_DEPLOYERS = re.compile(r"argocd|configsync|rancher|velero|Go-http-client")


def guard_sign(snapshot: Snapshot, entry: Entry, finalizer: str) -> str:
    """A clause, if a finalizer that the catalogue does not know looks like a guard."""
    if _SAYS_SO.search(finalizer):
        return "its name says so"
    resource, meta = entry
    adders = [each.manager for each in meta.managed_fields if each.added(finalizer)]
    by_people = all(field_managers.is_client(each) or _DEPLOYERS.match(each) for each in adders)
    if not by_people or groups_in_domain(snapshot, finalizer):
        return ""
    # Most ConfigMaps come from Git, and so does a finalizer that was not patched in.
    holds_data = resource.name in _HOLDS_DATA or (
        resource.name == "configmaps" and any(map(field_managers.is_by_hand, adders))
    )
    if not (holds_data or _HINTS.search(finalizer)):
        return ""
    return (
        f"{adders[0] if adders else 'no known controller'} added it, and no CRD belongs "
        "to its domain"
    )
