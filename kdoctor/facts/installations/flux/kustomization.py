"""A Kustomization: how it applies, what it prunes, and what goes with it."""

from dataclasses import replace

from kdoctor.facts.installations.applier import Applier, Marks
from kdoctor.facts.installations.flux.parent import SUSPENDED, FluxParent, FluxSpec
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import by_key

DOMAIN = "kustomize.toolkit.fluxcd.io"


class _Reconciliation(Applier):
    def for_object(self, marks: Marks) -> Applier:
        return replace(self, recreates=True) if _says(marks, "force", "enabled") else self

    def keeps(self, labels: Marks, annotations: Marks) -> bool:
        marks = labels | annotations
        return self.prunes is False or _says(marks, "prune", "disabled") or _is_ignored(marks)

    def ignores(self, marks: Marks, exists: bool, is_upgrade: bool) -> bool:
        return _is_ignored(marks) or (exists and _says(marks, "ssa", "ifnotpresent"))


def _is_ignored(marks: Marks) -> bool:
    return _says(marks, "reconcile", "disabled") or _says(marks, "ssa", "ignore")


def _says(marks: Marks, key: str, value: str) -> bool:
    return marks.get(f"{DOMAIN}/{key}", "").lower() == value


APPLIER: Applier = _Reconciliation(
    "flux",
    "Flux",
    "kustomize-controller",
    server_side=True,
    to_keep=f"annotate it with {DOMAIN}/prune=disabled, and reconcile that first",
    to_recreate=f"annotate it with {DOMAIN}/force=enabled",
)


class _Spec(FluxSpec, frozen=True):
    prune: bool = False
    force: bool = False
    deletion_policy: str = "MirrorPrune"


class Kustomization(FluxParent, frozen=True):
    stored_as = "GitOpsParent"
    resource = f"kustomizations.{DOMAIN}"
    kind = "Kustomization"
    usual = APPLIER
    writers = (APPLIER.manager,)

    spec: _Spec = _Spec()

    def applier(self, now: Applier) -> Applier:
        return replace(APPLIER, prunes=self.spec.prune, recreates=self.spec.force)

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        everything, spec = frozenset(self.members(snapshot)), self.spec
        live = {key: by_key(snapshot)[key].metadata for key in everything & by_key(snapshot).keys()}
        taken_over = {key for key, meta in live.items() if self._is_anothers(meta.labels)}
        known = replace(known, members=everything - taken_over, applier=self.applier(APPLIER))
        mirrors = spec.deletion_policy == "MirrorPrune"
        if spec.suspend or not (spec.prune if mirrors else spec.deletion_policy != "Orphan"):
            why = "it does not prune, so Flux deletes nothing with it"
            caveats = (SUSPENDED if spec.suspend else why, *known.caveats)
            return replace(known, kept=everything, caveats=caveats)
        marked = {key for key, meta in live.items() if APPLIER.keeps(meta.labels, meta.annotations)}
        kept = frozenset(taken_over | marked)
        to_keep = f"annotate it with {DOMAIN}/prune=disabled in Git"
        return replace(known, objects=everything - kept, kept=kept, to_keep=to_keep)

    def _is_anothers(self, labels: Marks) -> bool:
        return any(labels.get(key, own) != own for key, own in self.labels_of_members().items())
