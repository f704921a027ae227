"""How Helm installs and upgrades: its hooks, its crds/ folder, and what it keeps."""

from dataclasses import dataclass, replace
from typing import Literal

from kdoctor.facts.installations.applier import Applier, Fate, Hook, Marks, Subject, listed_in
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot

HELM_HOOK = "helm.sh/hook"
HOOK_POLICY = f"{HELM_HOOK}-delete-policy"
# They match old and new objects by version too.
DELETING_ON_NEW_VERSION = "Helm 4.0.0 to 4.1.0"


@dataclass(frozen=True)
class Helm(Applier):
    actions: tuple[str, ...] = ("install", "upgrade")  # both, where nothing tells which
    runs_tests: bool = False
    crds: Literal["skipped", "created", "applied"] = "applied"  # those of the crds/ folder

    def for_object(self, snapshot: Snapshot, subject: Subject) -> Applier:
        if subject.from_crds_folder:
            return self.for_crds_folder(snapshot, subject)
        if not (events := _lowered(subject, HELM_HOOK)):
            return self
        runs = any(f"{when}-{each}" in events for when in ("pre", "post") for each in self.actions)
        runs = runs or (self.runs_tests and not {"test", "test-success"}.isdisjoint(events))
        policies = _lowered(subject, HOOK_POLICY) or ["before-hook-creation"]
        if subject.ref.is_crd:  # which Helm never deletes as a hook
            policies = []
        hook = Hook(
            deleted_first="before-hook-creation" in policies,
            deleted_afterwards="hook-succeeded" in policies,
            is_created=not self.server_side,
        )
        return replace(self, skips=not runs, hook=hook, replaces=False)

    def for_crds_folder(self, snapshot: Snapshot, subject: Subject) -> Applier:
        if self.crds == "applied":  # only a Helm 4 install does that
            return replace(self, server_side=True) if self.tool else self
        return replace(self, skips=self.crds == "skipped" or subject.live is not None)

    def fate_if_dropped(self, ref: ObjectRef, labels: Marks, annotations: Marks) -> Fate:
        return "kept" if is_kept_by_helm(annotations) else "deleted"

    def upgrading(self, server_side: bool) -> "Helm":
        """Helm 4 goes on as the release was applied, and Helm 3 knows only the client's way."""
        return replace(
            self, server_side=server_side, strict=server_side, actions=("upgrade",), crds="skipped"
        )


def _lowered(subject: Subject, key: str) -> list[str]:
    return [each.lower() for each in listed_in(subject.annotations, key)]


def is_kept_by_helm(annotations: Marks) -> bool:
    return annotations.get("helm.sh/resource-policy") == "keep"


# Nothing in a chart or a cluster tells which Helm will install it, so this has the faults of both.
HELM = Helm(
    "helm",
    "Helm",
    "helm",
    has_both_ways=True,
    forces=False,
    adopts=False,
    to_keep="annotate the live object with helm.sh/resource-policy=keep first",
)
HELM_3 = replace(HELM, has_both_ways=False, strict=False, crds="created")
HELM_4 = replace(HELM, server_side=True)
# Most tools that delete heed Helm's marks.
UNKNOWN = Helm(None, "the tool that applies them", prunes=None)
