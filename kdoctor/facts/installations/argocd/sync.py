"""How Argo CD applies manifests: its sync options and its hooks."""

from dataclasses import dataclass, replace

from kdoctor.facts.installations.applier import (
    Applier,
    Fate,
    Hook,
    Marks,
    Subject,
    ignored_in,
    listed_in,
)
from kdoctor.facts.installations.argocd.project import is_denied
from kdoctor.facts.installations.argocd.tracking import DOMAIN, LABELS, TRACKING_ID
from kdoctor.facts.installations.helm.applying import HELM_HOOK, HOOK_POLICY
from kdoctor.facts.installations.versions import is_at_least
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot

OPTIONS = f"{DOMAIN}/sync-options"
_HOOK = f"{DOMAIN}/hook"
# It cannot tell an install from an upgrade, so it runs the hooks of both in every sync.
_PHASES = {"PreSync", "Sync", "PostSync"}
_HELMS_PHASES = {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}
_OTHER_PHASES = {"Skip", "SyncFail", "PreDelete", "PostDelete"}
_CHECKS_OPTIONS = (3, 0)
_READS_LIVE_OPTIONS = (3, 3)
_HAS_DEFAULTS = (3, 4)  # Prune and Delete count on the Application too


@dataclass(frozen=True)
class Sync(Applier):
    project: tuple[str | None, str] = (None, "")  # its namespace and name
    managed_namespace: str = ""  # which it never prunes
    prune_option: str = ""  # for objects that have none
    labels: tuple[str, ...] = LABELS  # by which it may track objects

    def for_object(self, snapshot: Snapshot, subject: Subject) -> Applier:
        own = listed_in(subject.annotations, OPTIONS)
        live = listed_in(subject.live.annotations, OPTIONS) if subject.live else []
        left_over = {"Replace=true", "Force=true"}.intersection(live).difference(own)
        if left_over and is_at_least(snapshot, "argocd", _READS_LIVE_OPTIONS) is not False:
            own += left_over
        replaces = self.replaces or "Replace=true" in own
        server_side = (
            (self.server_side or "ServerSideApply=true" in own)
            and "ServerSideApply=false" not in own
            and not replaces
        )
        applier = replace(
            self,
            replaces=replaces,
            server_side=server_side,
            strict=server_side,
            ignored=ignored_in(self.ignore_rules, subject),
            annotates=not (server_side or replaces),
            # With Replace=true, force would delete it at every sync.
            to_recreate="" if server_side or replaces else f"annotate it with {OPTIONS}=Force=true",
        )
        if is_denied(snapshot, *self.project, subject.ref.key):
            why = f"the project {self.project[1]} does not allow its kind"
            applier = replace(applier, refuses=(why, "Allow the kind in that AppProject"))
        elif "Force=true" in own and server_side:
            if is_at_least(snapshot, "argocd", _CHECKS_OPTIONS) is not False:
                why = "Force=true cannot be combined with server-side apply"
                applier = replace(applier, refuses=(why, self.to_stop_recreating))
        elif "Force=true" in own:
            is_spared = subject.ref.is_crd or subject.ref.is_namespace
            if not (replaces and is_spared):
                applier = replace(applier, recreates="always" if replaces else "if-invalid")
        return _as_a_hook(applier, subject.annotations)

    def fate_if_dropped(self, ref: ObjectRef, labels: Marks, annotations: Marks) -> Fate:
        # It puts its mark on no CRD, but a chart may.
        is_marked = TRACKING_ID in annotations or any(each in labels for each in self.labels)
        option = option_in(listed_in(annotations, OPTIONS), "Prune") or self.prune_option
        if option == "false" or _is_a_hook(annotations) or (ref.is_crd and not is_marked):
            return "kept"
        if ref.is_namespace and ref.name == self.managed_namespace:
            return "kept"
        return "deleted-once-confirmed" if option == "confirm" else "deleted"


def _is_a_hook(annotations: Marks) -> bool:
    if _HOOK in annotations:
        return annotations[_HOOK] != "Skip"
    return annotations.get(HELM_HOOK) not in (None, "crd-install")


def _as_a_hook(applier: Applier, annotations: Marks) -> Applier:
    if not _is_a_hook(annotations):
        return replace(applier, skips=_HOOK in annotations)
    phases = set(listed_in(annotations, _HOOK)) & (_PHASES | _OTHER_PHASES)
    runs = phases & _PHASES if phases else _HELMS_PHASES & {*listed_in(annotations, HELM_HOOK)}
    given = *listed_in(annotations, f"{_HOOK}-delete-policy"), *listed_in(annotations, HOOK_POLICY)
    known = {"beforehookcreation", "hooksucceeded", "hookfailed"}
    policies = known & {each.replace("-", "").lower() for each in given} or {"beforehookcreation"}
    # A failed sync deletes even those hooks that have not run in it.
    on_failure = bool(runs and "hookfailed" in policies) or "SyncFail" in phases
    hook = Hook(
        deleted_first="beforehookcreation" in policies,
        deleted_afterwards="hooksucceeded" in policies,
        deleted_on_failure=on_failure,
    )
    return replace(applier, skips=not runs, hook=hook)


def option_in(options: list[str] | tuple[str, ...], key: str) -> str:
    return next((each.partition("=")[2] for each in options if each.startswith(f"{key}=")), "")


def default_option(snapshot: Snapshot, options: tuple[str, ...], key: str) -> str:
    """An Application's Prune or Delete. Older versions ignore them, and delete."""
    value = option_in(options, key)
    return value if value and is_at_least(snapshot, "argocd", _HAS_DEFAULTS) else ""


APPLIER = Sync(
    "argocd",
    "Argo CD",
    "argocd-controller",
    has_both_ways=True,
    annotates=True,
    prunes=None,
    to_keep=f"annotate it with {OPTIONS}=Prune=false, and sync that first",
    to_stop_recreating=f"Remove Force=true from its {OPTIONS}, in Git and on the live object",
    to_apply_server_side=f"Annotate it with {OPTIONS}=ServerSideApply=true, for server-side apply",
)
