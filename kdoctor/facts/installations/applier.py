"""How a tool applies manifests, and what it does with objects that drop out of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from kdoctor.model.options import Tool

Marks = dict[str, str]  # an object's labels and annotations together

HELM_HOOK = "helm.sh/hook"
ARGO_HOOK = "argocd.argoproj.io/hook"
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
FLUX = "kustomize.toolkit.fluxcd.io"
_FLUX_IGNORES = {(f"{FLUX}/reconcile", "disabled"), (f"{FLUX}/ssa", "ignore")}


@dataclass(frozen=True)
class Applier:
    tool: Tool | None  # None: nothing tells
    title: str
    manager: str = ""  # its field manager
    server_side: bool = False
    forces: bool = True  # it takes fields from other managers
    strict: bool = True  # it has unknown fields refused
    annotates: bool = False  # it copies each object into last-applied-configuration
    recreates: bool = False  # what cannot be changed in place
    adopts: bool = True  # objects that it did not create
    upgrades_crds: bool = True  # those from a chart's crds/ folder
    adds_crds: bool = False  # even so, an upgrade creates those that are missing
    prunes: bool | None = True  # None: it depends on how it is run
    to_keep: str = ""  # completes "To keep it, ..."

    def for_object(self, marks: Marks) -> "Applier":
        if self.tool == "argocd":
            return self.with_sync_options(marks.get(ARGO_OPTIONS, "").split(","))
        is_forced = self.tool == "flux" and (f"{FLUX}/force", "enabled") in _lowered(marks)
        return replace(self, recreates=True) if is_forced else self

    def with_sync_options(self, options: Iterable[str]) -> "Applier":
        """Argo CD's, of an Application or of one resource."""
        settings = (each.strip().partition("=") for each in options)
        # Prune=confirm only has the sync wait for a yes.
        given = {key: value in ("true", "confirm") for key, _, value in settings}
        server_side = given.get("ServerSideApply", self.server_side)
        replaces = given.get("Replace", not (self.annotates or self.server_side))
        return replace(
            self,
            server_side=server_side and not replaces,
            annotates=not (server_side or replaces),
            recreates=given.get("Force", self.recreates),
            prunes=self.prunes if given.get("Prune", True) else False,
        )

    def keeps(self, marks: Marks) -> bool:
        """Whether an object with these marks stays once it is dropped from the manifests."""
        if self.for_object(marks).prunes is False:
            return True
        if self.tool == "flux":
            return is_kept_by_flux(marks)
        if self.tool == "argocd":
            return ARGO_HOOK in marks or HELM_HOOK in marks
        return marks.get("helm.sh/resource-policy") == "keep"

    def creates_anew(self, marks: Marks) -> bool:
        """Whether it is a hook, which is deleted before it is created."""
        by_argo = ARGO_HOOK in marks and self.tool in (None, "argocd")
        return by_argo or (HELM_HOOK in marks and self.tool in (None, "helm", "argocd"))

    def ignores(self, marks: Marks, exists: bool, is_upgrade: bool) -> bool:
        """Whether this install or upgrade passes over the object."""
        if self.tool == "flux":
            is_there = exists and (f"{FLUX}/ssa", "ifnotpresent") in _lowered(marks)
            return is_there or bool(_lowered(marks) & _FLUX_IGNORES)
        if not self.creates_anew(marks):
            return False
        if ARGO_HOOK in marks and self.tool != "helm":
            return "Sync" not in marks[ARGO_HOOK]
        stages = ["upgrade"] if is_upgrade and self.tool == "helm" else ["upgrade", "install"]
        return not any(f"-{stage}" in marks[HELM_HOOK] for stage in stages)


def keeping_marks(labels: Marks, annotations: Marks) -> Marks:
    """Only Flux heeds a label that asks it to keep an object."""
    return {key: value for key, value in labels.items() if key.startswith(FLUX)} | annotations


def is_kept_by_flux(marks: Marks) -> bool:
    return bool(_lowered(marks) & {(f"{FLUX}/prune", "disabled"), *_FLUX_IGNORES})


def _lowered(marks: Marks) -> set[tuple[str, str]]:
    return {(key, value.lower()) for key, value in marks.items()}


APPLIERS: dict[Tool | None, Applier] = {
    None: Applier(None, "the tool that applies them", prunes=None),
    "helm": Applier(
        "helm",
        "Helm",
        "helm",
        forces=False,
        adopts=False,
        upgrades_crds=False,
        to_keep="annotate the live object with helm.sh/resource-policy=keep first",
    ),
    "kubectl": Applier("kubectl", "kubectl apply", annotates=True, prunes=False),
    "server-side": Applier(
        "server-side", "server-side apply", "kubectl", server_side=True, forces=False, prunes=False
    ),
    "argocd": Applier(
        "argocd",
        "Argo CD",
        "argocd-controller",
        annotates=True,
        prunes=None,
        to_keep=f"annotate it with {ARGO_OPTIONS}=Prune=false, and sync that first",
    ),
    "flux": Applier(
        "flux",
        "Flux",
        "kustomize-controller",
        server_side=True,
        to_keep=f"annotate it with {FLUX}/prune=disabled, and reconcile that first",
    ),
}
