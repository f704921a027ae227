"""An object that a controller or a webhook says that it cannot find, and that is really gone."""

from dataclasses import replace

from kdoctor.facts.workloads.missing_inputs import is_absent
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import classify
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import is_terminating
from kdoctor.resources.sweep import by_resource


def with_what_is_gone(snapshot: Snapshot, cause: Cause, held: ObjectRef) -> Cause:
    """For the cause of a stuck deletion, whose words may name what was deleted too early."""
    gone = _gone(snapshot, cause.says, held)
    if gone is None:
        return cause
    summary = (
        f"Create {gone} again as it was, from Git, its chart or a backup, and keep it until "
        f"{held} has gone"
    )
    kind = gone.argument.partition("/")[0]
    look = snapshot.options.command("kubectl", "get", kind, namespace=gone.namespace)
    advice = Advice(summary, look)
    if is_terminating(snapshot, gone.namespace):
        advice = Advice(
            f"{gone} cannot be created again while its namespace is being deleted. Do the cleanup "
            f"of {held} yourself, and then take the last resort"
        )
    return replace(cause, advice=(advice,), evidence=(f"{gone} does not exist", *cause.evidence))


def _gone(snapshot: Snapshot, text: str, held: ObjectRef) -> ObjectRef | None:
    """The words give no namespace, so a namesake in any other leaves it open."""
    for written, name in classify(text.replace("\\", "")).missing:
        resource = snapshot.discovery.spelled(written)
        if resource is None or (resource.namespaced and not held.namespace):
            continue
        home = held.namespace if resource.namespaced else None
        ref = ObjectRef(resource.group, resource.kind, home, name)
        others = by_resource(snapshot).get(resource.name, ())
        if all(each.metadata.name != name for each in others) and is_absent(snapshot, ref):
            return ref
    return None
