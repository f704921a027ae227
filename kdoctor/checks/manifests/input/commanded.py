"""What the user's own command, or a hook's, says about how the manifests are applied."""

from dataclasses import replace

from kdoctor.checks.manifests.input.outlines import LAST_APPLIED
from kdoctor.checks.manifests.input.pairing import default_home
from kdoctor.checks.manifests.input.placing import given
from kdoctor.facts.installations.applier import KUBECTL, SERVER_SIDE, Applier
from kdoctor.facts.installations.helm.applying import HELM_3
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.chart import HelmCommand, KubectlApply, Pruning
from kdoctor.model.manifest import CrdHook
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.selectors import parse_selector
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived

# From kubectl's pkg/util/prune/prune.go.
_PRUNED_BY_DEFAULT = {
    *(("", kind) for kind in ("ConfigMap", "Endpoints", "PersistentVolumeClaim", "Pod", "Secret")),
    *(("", kind) for kind in ("ReplicationController", "Service", "Namespace", "PersistentVolume")),
    *(("apps", kind) for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")),
    *(("batch", kind) for kind in ("CronJob", "Job")),
    ("networking.k8s.io", "Ingress"),
}
_APPLY_SET = "applyset.kubernetes.io"


def as_commanded(command: HelmCommand | KubectlApply, inferred: Applier) -> Applier:
    """`inferred` tells how the release was applied so far."""
    if isinstance(command, KubectlApply):
        return _kubectl(command)
    is_install = command.action == "install"
    server_side = command.server_side
    if server_side is None:
        server_side = is_install or inferred.server_side
    server_side = server_side and command.major >= 4
    helm = replace(
        HELM_3,
        server_side=server_side,
        strict=server_side,
        actions=() if command.no_hooks else (command.action,),
        adopts=command.take_ownership,
        forces=command.force_conflicts,
        replaces=command.force_replace and not server_side,
        takes_its_old_fields=server_side and not (is_install or inferred.server_side),
        creates_namespace=command.namespace if is_install and command.create_namespace else "",
    )
    if command.skip_crds or not is_install:
        helm = replace(helm, crds="skipped")
    elif server_side:
        helm = replace(helm, crds="applied")
    if command.undoes_a_failure:
        helm = replace(helm, after_a_failure="uninstalls" if is_install else "rolls back")
    return helm


def _kubectl(command: KubectlApply) -> Applier:
    kubectl = replace(KUBECTL, strict=command.strict)
    if command.server_side:  # which refuses an unknown field whatever --validate says
        manager = command.field_manager or SERVER_SIDE.manager
        kubectl = replace(SERVER_SIDE, manager=manager, forces=command.force_conflicts)
    if command.force:
        kubectl = replace(kubectl, recreates="if-invalid", to_stop_recreating="Leave out --force")
    if command.pruning:
        mark = f"the annotation {LAST_APPLIED}"
        if command.pruning.applyset:
            mark = f"the label {_APPLY_SET}/part-of"
        kubectl = replace(kubectl, prunes=True, to_keep=f"take {mark} off the live object first")
    return kubectl


def as_its_hook_applies(hook: CrdHook) -> Applier:
    way = replace(SERVER_SIDE, forces=hook.forces) if hook.server_side else KUBECTL
    return replace(
        way,
        title=f"the hook {hook}",
        replaces=hook.verb == "replace",
        annotates=way.annotates and hook.verb == "apply",
        to_apply_server_side="Turn that hook off, and apply the CRDs server-side yourself",
    )


@derived
def prunable(snapshot: Snapshot) -> Installation | None:
    """What `kubectl apply --prune` deletes, unless the manifests have it."""
    command = snapshot.options.change.command
    pruning = command.pruning if isinstance(command, KubectlApply) else None
    if not pruning or snapshot.options.change.offline:
        return None
    snapshot.need(SWEEP)
    members = _in_apply_set(snapshot, pruning) if pruning.applyset else _selected(snapshot, pruning)
    return Installation(
        ref=ObjectRef("", "Manifests", None, "--prune"),
        title="what --prune selects",
        noun="change",
        members=frozenset(members),
    )


def _selected(snapshot: Snapshot, pruning: Pruning) -> set[Key]:
    """kubectl looks only in the namespaces of the manifests, and at what it has applied."""
    listed = (each.split("/") for each in pruning.allowlist)
    kinds = {("" if words[0] == "core" else words[0], words[-1]) for words in listed}
    kinds = {(group, kind.lower()) for group, kind in kinds or _PRUNED_BY_DEFAULT}
    selector = parse_selector(pruning.selector)
    homes = {None, *(each.ref.namespace for each in given(snapshot))}
    return {
        each.ref.key
        for each in snapshot.entries
        if (each.ref.group, each.ref.kind.lower()) in kinds and each.metadata.namespace in homes
        if LAST_APPLIED in each.metadata.annotations
        if selector.matches(each.metadata.labels)
    }


def _in_apply_set(snapshot: Snapshot, pruning: Pruning) -> set[Key]:
    written, _, name = pruning.applyset.rpartition("/")
    resource = snapshot.discovery.spelled(written or "secrets")
    home = default_home(snapshot)

    def is_its_parent(entry: Entry) -> bool:
        meta = entry.metadata
        is_of_its_type = resource is not None and entry.resource.name == resource.name
        return is_of_its_type and meta.name == name and meta.namespace in (None, home)

    parents = filter(is_its_parent, snapshot.entries)
    ids = {each.metadata.labels.get(f"{_APPLY_SET}/id") for each in parents} - {None}
    members = (e for e in snapshot.entries if e.metadata.labels.get(f"{_APPLY_SET}/part-of") in ids)
    return {each.ref.key for each in members}
