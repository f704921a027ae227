"""What the name of a field manager says about who wrote an object."""

import re

from kdoctor.facts.installations.tools import PARENTS, TOOLS
from kdoctor.model.shapes import Metadata

CONTROL_PLANE = {"kube-apiserver", "kube-controller-manager", "cloud-controller-manager", "k3s"}
GITOPS = {
    **{writer: kind.usual.title for kind in PARENTS for writer in kind.writers},
    "fleetagent": "Fleet",
    "configsync.gke.io": "Config Sync",
}
_OF_GITOPS = ("configsync", *(prefix for tool in TOOLS for prefix in tool.writer_prefixes))

_BY_HAND = re.compile(r"kubectl-(patch|edit)|Mozilla|curl|k9s|dashboard|headlamp|node-fetch")
_APPLIERS = re.compile(
    r"kubectl|oc$|helm$|before-first-apply|kdoctor|Terraform|HashiCorp|kapp$"
    r"|pulumi-kubernetes(-\w{8})?$"
)
# A script may use these, and so may a controller.
_LIBRARIES = re.compile(r"OpenAPI-Generator|[Pp]ython|unknown")
# Operators built on these all write under the same name, and often run outside the cluster.
_FRAMEWORKS = re.compile(r"kopf|pykube|kr8s|lightkube|shell-operator")
_NAMELESS = re.compile(
    r"(manager|main|(helm-|ansible-)?operator|controller|Go-http-client|okhttp|fabric8-.*)$"
)


def is_by_hand(manager: str) -> bool:
    return bool(_BY_HAND.match(manager))


def is_of_gitops(manager: str) -> bool:
    """Any program of a GitOps tool, even one that applies nothing."""
    return manager.startswith(_OF_GITOPS)


def is_tool(manager: str) -> bool:
    """It writes for a person or from Git, and never removes a finalizer by itself."""
    return (
        is_by_hand(manager) or manager.startswith(tuple(GITOPS)) or bool(_APPLIERS.match(manager))
    )


def is_client(manager: str) -> bool:
    return is_tool(manager) or bool(_LIBRARIES.match(manager))


def is_framework(manager: str) -> bool:
    return bool(_FRAMEWORKS.match(manager))


def by_annotations(meta: Metadata) -> tuple[str, ...]:
    """For an object whose managedFields were cleared, or never kept."""
    by_kopf = any(
        "kopf" in key or key.endswith("/last-handled-configuration") for key in meta.annotations
    )
    return ("kopf",) if by_kopf and not meta.managed_fields else ()


def names_a_product(manager: str) -> bool:
    return not (_NAMELESS.match(manager) or is_framework(manager) or manager in CONTROL_PLANE)
