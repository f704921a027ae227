"""A Kustomization: how it applies, what it prunes, and what goes with it."""

from dataclasses import replace
from typing import Literal

from kdoctor.facts.installations.applier import (
    Applier,
    Fate,
    IgnoreRule,
    Marks,
    Subject,
    ignored_in,
)
from kdoctor.facts.installations.flux.parent import FluxParent, FluxSpec
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import existing

DOMAIN = "kustomize.toolkit.fluxcd.io"
# It passes the other built-in kinds through client-go's types, which drops unknown fields.
_SENT_AS_WRITTEN = ("Role", "ClusterRole", "CustomResourceDefinition", "APIService")


class _Reconciliation(Applier):
    def for_object(self, snapshot: Snapshot, subject: Subject) -> Applier:
        ref, live = subject.ref, subject.live
        own = subject.labels, subject.annotations
        both = (*own, live.labels, live.annotations) if live else own
        return replace(
            self,
            skips=_is_ignored(*both) or (live is not None and _says("ssa", "ifnotpresent", *own)),
            recreates="if-invalid" if _says("force", "enabled", *both) else self.recreates,
            ignored=ignored_in(self.ignore_rules, subject),
            strict=ref.group not in BUILT_IN_GROUPS or ref.kind in _SENT_AS_WRITTEN,
        )

    def fate_if_dropped(self, ref: ObjectRef, labels: Marks, annotations: Marks) -> Fate:
        return "kept" if self.prunes is False or _is_kept(labels, annotations) else "deleted"


def _is_kept(*marks: Marks) -> bool:
    return _says("prune", "disabled", *marks) or _is_ignored(*marks)


def _is_ignored(*marks: Marks) -> bool:
    return _says("reconcile", "disabled", *marks) or _says("ssa", "ignore", *marks)


def _says(key: str, value: str, *marks: Marks) -> bool:
    return any(each.get(f"{DOMAIN}/{key}", "").lower() == value for each in marks)


APPLIER: Applier = _Reconciliation(
    "flux",
    "Flux",
    "kustomize-controller",
    server_side=True,
    to_keep=f"annotate it with {DOMAIN}/prune=disabled, and reconcile that first",
    to_recreate=f"annotate it with {DOMAIN}/force=enabled",
    to_stop_recreating=f"Turn off force in the Kustomization, and any {DOMAIN}/force mark on it",
)


class _Target(Shape, frozen=True):
    group: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    label_selector: str = ""
    annotation_selector: str = ""


class _Ignore(Shape, frozen=True):
    paths: tuple[str, ...] = ()
    target: _Target = _Target()

    @property
    def rule(self) -> IgnoreRule:
        """It dry-runs the whole manifest all the same, so only the replicas make a difference."""
        target = self.target
        is_known = not (target.label_selector or target.annotation_selector)
        patterns = (
            target.group or "*",
            target.kind or "*",
            target.namespace or "*",
            target.name or "*",
        )
        pointers = tuple(each for each in self.paths if is_known and each == "/spec/replicas")
        return IgnoreRule(patterns, pointers)


class _Spec(FluxSpec, frozen=True):
    prune: bool = False
    force: bool = False
    ignore: tuple[_Ignore, ...] = ()
    deletion_policy: str = "MirrorPrune"


class Kustomization(FluxParent, frozen=True):
    stored_as = "GitOpsParent"
    resource = f"kustomizations.{DOMAIN}"
    kind = "Kustomization"
    usual = APPLIER
    writers = (APPLIER.manager,)
    overrules_namespaces = True

    spec: _Spec = _Spec()

    @property
    def waits_for_members(self) -> bool:
        return self.spec.deletion_policy == "WaitForTermination"

    def applier(self, snapshot: Snapshot, now: Applier | None) -> Applier:
        recreates: Literal["if-invalid"] | None = "if-invalid" if self.spec.force else None
        rules = tuple(each.rule for each in self.spec.ignore)
        return replace(APPLIER, prunes=self.spec.prune, recreates=recreates, ignore_rules=rules)

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        """It deletes only what is in its inventory, and still bears its labels."""
        everything, own = frozenset(self.members(snapshot)), self.labels_of_members().items()
        live = {each.ref.key: each.metadata for each in existing(snapshot, everything)}
        taken_over = {
            key
            for key, meta in live.items()
            if any(meta.labels.get(label, value) != value for label, value in own)
        }
        spared = frozenset(key for key, meta in live.items() if not own <= meta.labels.items())
        known = replace(
            known,
            members=everything - taken_over,
            spared=spared if self.status.inventory.entries else everything,
            applier=self.applier(snapshot, None),
        )
        if why := self.why_nothing_goes(snapshot):
            return replace(known, kept=everything, caveats=(why, *known.caveats))
        kept = spared | {
            key for key, meta in live.items() if _is_kept(meta.labels, meta.annotations)
        }
        to_keep = f"annotate it with {DOMAIN}/prune=disabled in Git"
        return replace(known, objects=everything - kept, kept=kept, to_keep=to_keep)

    def why_nothing_goes(self, snapshot: Snapshot) -> str:
        spec = self.spec
        mirrors = spec.deletion_policy == "MirrorPrune"
        if why := super().why_nothing_goes(snapshot):
            return why
        if not (spec.prune if mirrors else spec.deletion_policy != "Orphan"):
            return "it does not prune, so Flux deletes nothing with it"
        if not self.status.inventory.entries:
            return "it has no inventory, so Flux deletes nothing with it"
        return ""
