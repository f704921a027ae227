"""An object that a controller or a webhook says that it cannot find, and that is really gone."""

from dataclasses import replace

from kdoctor.facts.workloads.missing_inputs import is_absent
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import classify
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import is_terminating


def with_what_is_gone(
    snapshot: Snapshot, cause: Cause, held: ObjectRef, last_resort: str | None = None
) -> Cause:
    """For the cause of a stuck deletion, whose words may name what was deleted too early."""
    gone = _gone(snapshot, cause.says, held)
    if gone is None:
        return cause
    summary = (
        f"Create {gone.kind} {gone.name} again as it was, from Git, its chart or a backup, and "
        f"keep it until {held} has gone"
    )
    look = snapshot.options.listing(gone)
    advice = Advice(summary, look if held.namespace else None)
    if is_terminating(snapshot, gone.namespace):
        summary = (
            f"{gone} cannot be created again while its namespace is being deleted. Unless the "
            f"controller looks for it elsewhere, do the cleanup of {held} yourself, and take the "
            "last resort"
        )
        advice = Advice(summary, last_resort)
    evidence = (f"{gone} does not exist", *cause.evidence)
    return replace(cause, advice=(advice, *cause.advice[1:]), evidence=evidence)


def _gone(snapshot: Snapshot, text: str, held: ObjectRef) -> ObjectRef | None:
    """The words give no namespace. The held object's is the likeliest."""
    for written, name in classify(text.replace("\\", "")).missing:
        if not (resource := snapshot.discovery.spelled(written)):
            continue
        home = held.namespace if resource.namespaced else None
        ref = ObjectRef(resource.group, resource.kind, home, name)
        if is_absent(snapshot, ref):
            return ref
    return None
