"""How Argo CD applies manifests: its sync options and its hooks."""

from collections.abc import Iterable
from dataclasses import replace

from kdoctor.facts.installations.applier import Applier, Marks

DOMAIN = "argocd.argoproj.io"
OPTIONS = f"{DOMAIN}/sync-options"
_HOOK = f"{DOMAIN}/hook"


class _Sync(Applier):
    def for_object(self, marks: Marks) -> Applier:
        return with_options(self, marks.get(OPTIONS, "").split(","))

    def keeps(self, labels: Marks, annotations: Marks) -> bool:
        return self.for_object(annotations).prunes is False or self.creates_anew(annotations)

    def creates_anew(self, marks: Marks) -> bool:
        return _HOOK in marks or super().creates_anew(marks)

    def hook_delete_policy(self, marks: Marks) -> str | None:
        return super().hook_delete_policy(marks) or marks.get(f"{_HOOK}-delete-policy")

    def ignores(self, marks: Marks, exists: bool, is_upgrade: bool) -> bool:
        if _HOOK in marks:
            return "Sync" not in marks[_HOOK]
        return super().ignores(marks, exists, is_upgrade)


def with_options(applier: Applier, options: Iterable[str]) -> Applier:
    """The sync options of an Application, or of one resource."""
    settings = (each.strip().partition("=") for each in options)
    # Prune=confirm only has the sync wait for a yes.
    given = {key: value in ("true", "confirm") for key, _, value in settings}
    server_side = given.get("ServerSideApply", applier.server_side)
    replaces = given.get("Replace", not (applier.annotates or applier.server_side))
    return replace(
        applier,
        server_side=server_side and not replaces,
        annotates=not (server_side or replaces),
        recreates=given.get("Force", applier.recreates),
        prunes=applier.prunes if given.get("Prune", True) else False,
    )


APPLIER: Applier = _Sync(
    "argocd",
    "Argo CD",
    "argocd-controller",
    has_both_ways=True,
    annotates=True,
    runs_hooks=True,
    spares_crd_hooks=False,
    prunes=None,
    to_keep=f"annotate it with {OPTIONS}=Prune=false, and sync that first",
    to_recreate=f"annotate it with {OPTIONS}=Force=true,Replace=true",
    to_apply_server_side=f"Annotate it with {OPTIONS}=ServerSideApply=true, for server-side apply",
)
