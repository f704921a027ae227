"""What to do about a manifest that the server refuses."""

from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.facts.admission.refusals import Refuser
from kdoctor.model.chart import HelmCommand
from kdoctor.model.findings import Fix
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import Fault, Refusal, classify
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.data_kinds import Holding, data_in, holds_data

# Each completes "Delete it, which ...".
_LOSS_BY_HOLDING: dict[Holding | None, str] = {
    "storage": "deletes the data that it stores, unless that is retained",
    "objects": "deletes all the objects that it holds, with their data",
    "credentials": "loses the values that it holds now",
    None: "loses whatever it holds now",
}
_LOSS_BY_KIND = {
    "Deployment": "deletes its pods until it is applied again",
    "DaemonSet": "deletes its pods until it is applied again",
    "StatefulSet": "deletes its pods until it is applied again",
    "Service": "loses its addresses and any load balancer",
    "Job": "deletes its pods and their logs, and runs the Job again",
}
_TRAP = (
    "All that it owns goes with it. Take the mark off afterwards, or any invalid change deletes it."
)
_OLD_DEFAULTS = (
    "But first try --reset-then-reuse-values, since --reuse-values leaves out the new chart's "
    "defaults"
)
_BY_FAULT: dict[Fault, str] = {
    "unknown-field": "Remove that field, or correct its spelling",
    "quota": "Raise the ResourceQuota, or change what the object requests",
    "pod-security": "Meet the namespace's Pod Security level, or relax its label",
    "allocated": "Choose another port or IP address, or free the one that is in use",
    "bad-managed-fields": "Run `kdoctor fix upgrade`, which clears its managedFields",
    "required": "Add the field that it names",
    "not-found": "Create what it names first, or add that to the manifests",
    "exclusive-fields": "Set that field to null, so that the merge removes it",
}


def cure_for(
    snapshot: Snapshot, item: Incoming, reason: Refusal | str, who: Refuser | None = None
) -> Fix:
    """A reason that is a string is one of kdoctor's own static errors, and never redacted text."""
    if who and who.blocker:
        look = snapshot.options.kubectl("get", who.blocker.object, "-o", "yaml")
        summary = f"Change the manifest as {who.name} asks, or have its owner exempt it"
        return Fix.manual(summary, look)
    faults = (classify(reason) if isinstance(reason, str) else reason).faults
    if "immutable" in faults:
        return _for_immutable(snapshot, item)
    cures = (cure for fault, cure in _BY_FAULT.items() if fault in faults)
    cure, command = next(cures, "Correct the field that it names"), snapshot.options.change.command
    if isinstance(command, HelmCommand) and command.keeps_old_defaults:
        cure += f". {_OLD_DEFAULTS}"
    return Fix.manual(cure)


def may_be_recreated(item: Incoming) -> bool:
    return bool(item.resource and item.resource.built_in) and not holds_data(item.ref)


def _for_immutable(snapshot: Snapshot, item: Incoming) -> Fix:
    keep, ref = "Keep the field as it is in the cluster", item.ref
    if not may_be_recreated(item):
        look = snapshot.options.kubectl("get", ref, "-o", "yaml")
        summary = f"{keep}; deleting the object may destroy data"
        return Fix.manual(summary, look)
    flags, loss = [], loss_by_deleting(ref)
    if ref.kind == "StatefulSet":
        flags, loss = ["--cascade=orphan"], "deletes neither its pods nor its claims"
    way = applier_of(snapshot, item).to_recreate
    return Fix.manual(
        f"{keep}, or delete the object just before you apply it, which {loss}",
        snapshot.options.kubectl("delete", ref, *flags),
        notes=(f"To have it deleted and created anew instead, {way}. {_TRAP}",) if way else (),
    )


def loss_by_deleting(ref: ObjectRef) -> str:
    return _LOSS_BY_KIND.get(ref.kind) or _LOSS_BY_HOLDING[data_in(ref)]
