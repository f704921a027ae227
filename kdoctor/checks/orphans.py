"""Objects whose namespace was forced away."""

from collections.abc import Iterator

from kdoctor.facts.deletion.holds import recreate_namespace
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP, Objects
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.operations import DeleteObject
from kdoctor.resources.namespaces import NAMESPACES, is_missing
from kdoctor.resources.sweep import by_namespace, content_of

CODES = {
    "orphaned-object": Code(
        "The object's namespace no longer exists, usually because it was forced away through "
        "/finalize. The object becomes active again, with any access that it grants, when a "
        "namespace of that name is created.",
        "Delete the object. If it has finalizers, create the namespace again and delete that.",
    ),
}


def run(snapshot: Snapshot) -> list[Finding]:
    missing = (name for name in by_namespace(snapshot) if name and is_missing(snapshot, name))
    return all_of(
        _orphan(snapshot, each) for name in missing for each in content_of(snapshot, name)
    )


def _orphan(snapshot: Snapshot, entry: Entry) -> Iterator[Finding]:
    # Namespaces come and go while the sweep runs, so both are read again.
    home = entry.metadata.namespace
    namespace = Objects("namespaces", KubeObject, name=home, fresh=True)
    siblings = Objects(entry.resource.name, KubeObject, home, fresh=True)
    if not snapshot.has(namespace, siblings) or snapshot.objects(namespace):
        return
    if any(each.metadata.uid == entry.metadata.uid for each in snapshot.objects(siblings)):
        yield Finding(
            code="orphaned-object",
            severity="warning",
            object=entry.ref,
            message=f"{entry.ref} outlived its namespace, and returns if the name is reused.",
            evidence=(f"Namespace {home} does not exist",),
            fix=_fix(snapshot, entry),
        )


def _fix(snapshot: Snapshot, entry: Entry) -> Fix:
    meta = entry.metadata
    if meta.finalizers:
        return recreate_namespace(snapshot, entry)
    return Fix(
        safety="risky",
        summary="Delete the object, whose namespace is gone",
        operation=DeleteObject(entry.ref, meta.resource_version),
        notes=("Afterwards the backup is its only copy.",),
    )


CHECK = Check(
    name="orphans",
    summary="Objects in namespaces that no longer exist.",
    codes=CODES,
    inputs=(SWEEP, NAMESPACES),
    run=run,
)
