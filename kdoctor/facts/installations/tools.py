"""The GitOps tools that kdoctor knows. Each has a folder, and is listed here."""

from kdoctor.facts.installations import argocd, flux
from kdoctor.facts.installations.applier import HELM, KUBECTL, SERVER_SIDE, UNKNOWN
from kdoctor.facts.installations.interface import Parent
from kdoctor.model.manifest import Manifest

TOOLS = (flux.TOOL, argocd.TOOL)  # where an object has the marks of both, the first counts
PARENTS = tuple(kind for tool in TOOLS for kind in tool.parents)
APPLIERS = {
    each.tool: each
    for each in (UNKNOWN, HELM, KUBECTL, SERVER_SIDE, *(tool.applier for tool in TOOLS))
}
_BY_KIND = {(each.group(), each.kind): each for each in PARENTS}


def parent_kind(group: str, kind: str) -> type[Parent] | None:
    return _BY_KIND.get((group, kind))


def as_parent(manifest: Manifest) -> Parent | None:
    kind = parent_kind(manifest.group, manifest.kind)
    return manifest.shaped(kind) if kind else None
