"""What to do about a manifest that the server refuses."""

from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.facts.admission.refusals import Refuser
from kdoctor.facts.installations.applier import ARGO_OPTIONS, FLUX
from kdoctor.model.findings import Fix
from kdoctor.model.refusal import Fault, Refusal, classify
from kdoctor.model.snapshot import Snapshot

HOLDS_DATA = ("PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition", "Namespace")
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
_RECREATING = {
    "argocd": f"annotate it with {ARGO_OPTIONS}=Force=true,Replace=true",
    "flux": f"annotate it with {FLUX}/force=enabled",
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
    return Fix.manual(next(cures, "Correct the field that it names"))


def _for_immutable(snapshot: Snapshot, item: Incoming) -> Fix:
    keep, ref = "Keep the field as it is in the cluster", item.ref
    if ref.kind in HOLDS_DATA or not (item.resource and item.resource.built_in):
        look = snapshot.options.kubectl("get", ref, "-o", "yaml")
        summary = f"{keep}; deleting the object may destroy data"
        return Fix.manual(summary, look)
    is_stateful = ref.kind == "StatefulSet"
    delete = snapshot.options.kubectl("delete", ref, *["--cascade=orphan"] * is_stateful)
    costs = {
        "StatefulSet": "Its pods and claims stay, and the same selector adopts the pods.",
        "Deployment": "Its pods stop until it is applied again.",
        "DaemonSet": "Its pods stop until it is applied again.",
        "Service": "It loses its addresses, and any load balancer.",
        "Job": "The new Job then runs. Giving it a new name does the same.",
    }
    notes = [costs[ref.kind]] if ref.kind in costs else []
    if way := _RECREATING.get(applier_of(snapshot, item).tool or ""):
        notes.append(f"To have it recreated whenever that is needed, {way}.")
    summary = f"{keep}, or delete the object just before you apply it"
    return Fix.manual(summary, delete, notes=tuple(notes))
