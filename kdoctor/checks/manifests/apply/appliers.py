"""What goes wrong, or is left out, because of the tool that applies the manifests."""

from collections.abc import Iterator

from kdoctor.checks.manifests.apply.cures import loss_by_deleting
from kdoctor.checks.manifests.apply.submissions import ANNOTATIONS_LIMIT, size_when_annotated
from kdoctor.checks.manifests.input.incoming import applier_of, incoming
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Fix
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

CODES = {
    "manifest-conflict": Code(
        "The manifest sets a field that another field manager owns, and server-side apply does "
        "not take it over unless it is forced. Helm 4 applies server-side.",
        "Leave the field out of the manifest, or apply with --force-conflicts.",
    ),
    "manifest-too-large": Code(
        "Client-side apply copies the whole object into an annotation, and annotations may hold "
        "only 256 KiB.",
        "Use server-side apply for it.",
    ),
    "manifest-hook-exists": Code(
        "A Helm hook exists from an earlier run, and its delete policy lacks before-hook-creation, "
        "so Helm cannot create it.",
        "Delete it, and add before-hook-creation to its helm.sh/hook-delete-policy.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for item in incoming(snapshot):
        tests = _too_large, _hook_in_the_way, _refused_by_its_tool
        yield from filter(None, (test(snapshot, item) for test in tests))


def conflict(snapshot: Snapshot, item: Incoming, trial: DryRunResult) -> Finding:
    managers, fields = trial.refusal.managers, list(trial.refusal.owned)
    quoted = some(f'"{each}"' for each in managers)
    applier = applier_of(snapshot, item)
    says = f"would fail in {applier.title}: the field manager {quoted} owns {some(fields)}"
    command = "helm upgrade" if applier.tool == "helm" else "kubectl apply --server-side"
    cure = f"Take it over with `{command} --force-conflicts`"
    if item.manifest.applied_by:
        cure = "Have the hook apply it with --force-conflicts, for which the chart may have a value"
    return item.finding(
        "manifest-conflict",
        "error",
        says,
        trial.message,
        details={"managers": list(managers), "fields": fields},
        advice=(Advice("If that manager is meant to set it, leave it out of the manifest"),),
        fix=Fix.manual(cure),
    )


def _refused_by_its_tool(snapshot: Snapshot, item: Incoming) -> Finding | None:
    applier = applier_of(snapshot, item)
    if not applier.refuses:
        return None
    why, cure = applier.refuses
    says = f"would be rejected by {applier.title}: {why}"
    return item.finding("manifest-rejected", "error", says, part="tool", fix=Fix.manual(cure))


def _too_large(snapshot: Snapshot, item: Incoming) -> Finding | None:
    applier = applier_of(snapshot, item)
    if applier.tool and not applier.annotates:
        return None
    if (size := size_when_annotated(item)) <= ANNOTATIONS_LIMIT:
        return None
    who = applier.title if applier.tool else "plain kubectl apply"
    return item.finding(
        "manifest-too-large",
        "error" if applier.tool else "info",
        f"is too large for client-side apply, which {who} uses",
        f"its last-applied-configuration annotation takes {size // 1024} KiB, and 256 are allowed",
        fix=Fix.manual(applier.to_apply_server_side),
    )


def _hook_in_the_way(snapshot: Snapshot, item: Incoming) -> Finding | None:
    applier = applier_of(snapshot, item)
    hook = applier.hook
    if not (applier.tool and hook and hook.is_created and live_metadata(snapshot, item)):
        return None
    if hook.deleted_first or item.is_reinstalled:
        return None
    says = "is a hook that is left from an earlier run, so Helm cannot create it"
    if item.ref.is_crd:
        fix = Fix.manual("Make it a hook of the install only, or no hook at all")
        why = "Helm never deletes a CRD that is a hook, whatever its delete policy is"
        return item.finding("manifest-hook-exists", "error", says, why, fix=fix)
    delete = snapshot.options.kubectl("delete", item.ref)
    fix = Fix.manual(f"Delete it first, which {loss_by_deleting(item.ref)}", delete)
    why = "its helm.sh/hook-delete-policy lacks before-hook-creation"
    return item.finding("manifest-hook-exists", "error", says, why, fix=fix)
