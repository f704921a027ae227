"""Objects whose namespace was forced away."""

from collections.abc import Iterator

from kdoctor.analysis.deletion.collateral import collected_with
from kdoctor.analysis.deletion.stripping import recreate_namespace
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP, Objects, Query
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations import DeleteObject
from kdoctor.resources.namespaces import NAMESPACES, is_missing
from kdoctor.resources.sweep import by_namespace, content_of

CODES = {
    "orphaned-object": Code(
        "The object's namespace no longer exists, usually because it was forced away through "
        "/finalize. The object comes back to life, with any access that it grants, when a "
        "namespace of that name is created.",
        "Delete the object. If it has finalizers, create the namespace again and delete that.",
    ),
}


def _candidates(
    snapshot: Snapshot,
) -> Iterator[tuple[Entry, Objects[KubeObject], Objects[KubeObject]]]:
    """Each with two fresh reads: namespaces come and go while the sweep runs."""
    for name in by_namespace(snapshot):
        if name and is_missing(snapshot, name):
            for entry in content_of(snapshot, name):
                namespace = Objects("namespaces", KubeObject, name=name, fresh=True)
                yield entry, namespace, Objects(entry.resource.name, KubeObject, name, fresh=True)


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    for _, namespace, siblings in _candidates(snapshot):
        yield from (namespace, siblings)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for entry, namespace, siblings in _candidates(snapshot):
        still_there = any(
            each.metadata.uid == entry.metadata.uid for each in snapshot.objects(siblings)
        )
        if still_there and snapshot.has(namespace) and not snapshot.objects(namespace):
            yield Finding(
                code="orphaned-object",
                severity="warning",
                object=entry.ref,
                message=f"{entry.ref} outlived its namespace, and returns if the name is reused.",
                evidence=(f"Namespace {entry.metadata.namespace} does not exist",),
                fix=_fix(snapshot, entry),
            )


def _fix(snapshot: Snapshot, entry: Entry) -> Fix:
    meta = entry.metadata
    if meta.finalizers:
        return recreate_namespace(snapshot, entry)
    dependents = [each.ref for each in collected_with(snapshot, entry)]
    reach = [f"The garbage collector will then delete {some(dependents)}."] if dependents else []
    return Fix(
        safety="risky",
        summary="Delete the orphan",
        operation=DeleteObject(entry.ref, meta.resource_version),
        notes=("Afterwards the backup is its only copy.", *reach),
    )


CHECK = Check(
    name="orphans",
    summary="Objects in namespaces that no longer exist.",
    codes=CODES,
    inputs=(SWEEP, NAMESPACES),
    follow_up=follow_up,
    run=run,
)
