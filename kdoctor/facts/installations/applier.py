"""How a tool applies manifests, and what it does with objects that drop out of them."""

from dataclasses import dataclass

from kdoctor.model.options import Tool

Marks = dict[str, str]  # labels, annotations, or both together

HELM_HOOK = "helm.sh/hook"


@dataclass(frozen=True)
class Applier:
    """The methods know Helm's marks. A tool with marks of its own overrides them."""

    tool: Tool | None  # None: nothing tells
    title: str
    manager: str = ""  # its field manager
    run_by: Tool | None = None  # the GitOps tool that runs it, if it is Helm
    server_side: bool = False
    has_both_ways: bool = False  # the live objects show whether it applies server-side
    forces: bool = True  # it takes fields from other managers
    strict: bool = True  # it has unknown fields refused
    annotates: bool = False  # it copies each object into last-applied-configuration
    recreates: bool = False  # what cannot be changed in place
    adopts: bool = True  # objects that it did not create
    runs_hooks: bool = False  # Helm's
    spares_crd_hooks: bool = True  # it never deletes a CRD that is a hook
    upgrades_crds: bool = True  # those from a chart's crds/ folder
    adds_crds: bool = False  # even so, an upgrade creates those that are missing
    prunes: bool | None = True  # None: it depends on how it is run
    to_keep: str = ""  # completes "To keep it, ..."
    to_recreate: str = ""  # completes "To have it recreated whenever that is needed, ..."
    to_upgrade_crds: str = ""  # a sentence, if it can be told to
    to_apply_server_side: str = (
        "Use `kubectl apply --server-side`, the first time with --force-conflicts"
    )

    def for_object(self, marks: Marks) -> "Applier":
        return self

    def keeps(self, labels: Marks, annotations: Marks) -> bool:
        """Whether an object with these marks stays once it is dropped from the manifests."""
        return self.prunes is False or is_kept_by_helm(annotations)

    def creates_anew(self, marks: Marks) -> bool:
        """Whether it is a hook, which is deleted before it is created."""
        return self.runs_hooks and HELM_HOOK in marks

    def hook_delete_policy(self, marks: Marks) -> str | None:
        return marks.get(f"{HELM_HOOK}-delete-policy")

    def ignores(self, marks: Marks, exists: bool, is_upgrade: bool) -> bool:
        """Whether this install or upgrade passes over the object."""
        if not self.creates_anew(marks):
            return False
        stages = ["upgrade"] if is_upgrade and self.tool == "helm" else ["upgrade", "install"]
        return not any(f"-{stage}" in marks[HELM_HOOK] for stage in stages)


def is_kept_by_helm(annotations: Marks) -> bool:
    return annotations.get("helm.sh/resource-policy") == "keep"


UNKNOWN = Applier(None, "the tool that applies them", runs_hooks=True, prunes=None)
KUBECTL = Applier("kubectl", "kubectl apply", annotates=True, prunes=False)
SERVER_SIDE = Applier(
    "server-side", "server-side apply", "kubectl", server_side=True, forces=False, prunes=False
)
HELM = Applier(
    "helm",
    "Helm",
    "helm",
    has_both_ways=True,
    forces=False,
    adopts=False,
    runs_hooks=True,
    upgrades_crds=False,
    to_keep="annotate the live object with helm.sh/resource-policy=keep first",
)
