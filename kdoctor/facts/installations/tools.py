"""The GitOps tools that kdoctor knows. Each has a folder, and is listed here."""

from kdoctor.facts.installations import argocd, flux
from kdoctor.facts.installations.applier import KUBECTL, SERVER_SIDE, Applier
from kdoctor.facts.installations.helm.applying import HELM, HELM_3, HELM_4, UNKNOWN
from kdoctor.facts.installations.interface import Parent
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Tool

TOOLS = (flux.TOOL, argocd.TOOL)  # where an object has the marks of both, the first counts
PARENTS = tuple(kind for tool in TOOLS for kind in tool.parents)
REPORTERS = tuple(kind for tool in TOOLS for kind in tool.reporters)
APPLIERS: dict[Tool | None, Applier] = {
    each.tool: each
    for each in (UNKNOWN, HELM, KUBECTL, SERVER_SIDE, *(tool.applier for tool in TOOLS))
} | {"helm3": HELM_3, "helm4": HELM_4}
_BY_KIND = {(each.group(), each.kind): each for each in PARENTS}


def parent_kind(group: str, kind: str) -> type[Parent] | None:
    return _BY_KIND.get((group, kind))


def as_parent(manifest: Manifest) -> Parent | None:
    kind = parent_kind(manifest.group, manifest.kind)
    return manifest.shaped(kind) if kind else None
