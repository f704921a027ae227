"""CRDs whose objects may still be stored in an old version."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import is_older, join_api_version, split_api_version
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.operations import MigrateStorage
from kdoctor.resources.crds import CONVERSION, CRDS, Crd
from kdoctor.resources.sweep import listing

CODES = {
    "stale-stored-versions": Code(
        "status.storedVersions lists a version other than the storage version. A later CRD that "
        "drops that version is rejected.",
        "Send every object an empty patch, and only then trim status.storedVersions.",
    ),
    "stale-managed-fields": Code(
        "The managedFields of some objects name an old version of their CRD. Once the CRD drops "
        "that version, server-side apply to them fails.",
        "Change the apiVersion of those entries to the storage version.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    crds = (crd for crd in snapshot.objects(CRDS) if not crd.terminating)
    yield from filter(None, for_each(lambda crd: _finding(snapshot, crd), crds))


def _finding(snapshot: Snapshot, crd: Crd) -> Finding | None:
    stored = [each for each in crd.status.stored_versions if each != crd.storage_version]
    named = _in_managed_fields(snapshot, crd)
    if not (stored or named):
        return None
    dropped = [each for each in named if each not in {v.name for v in crd.spec.versions}]
    says = f"may still have objects stored as {some(stored)}"
    if dropped or not stored:
        says = f"has objects whose managedFields still name {some(dropped or named)}"
        says += ", which it has dropped; server-side apply to them fails" * bool(dropped)
    stale = tuple(join_api_version(crd.spec.group, each) for each in named)
    move = MigrateStorage(crd.object, crd.storage_version, crd.metadata.resource_version, stale)
    fix = Fix(safety="routine", operation=move, needs=(Blocker(crd.object, CONVERSION),))
    return Finding(
        code="stale-stored-versions" if stored else "stale-managed-fields",
        severity="warning" if dropped else "info",
        object=crd.object,
        message=f"{crd.object} {says}.",
        evidence=(f"its storage version is {crd.storage_version}",),
        fix=fix if crd.served_versions else None,
    )


def _in_managed_fields(snapshot: Snapshot, crd: Crd) -> list[str]:
    """The versions that are not served, or are older than the one that is stored."""
    resource = snapshot.discovery.named(crd.name)
    if not resource or crd.storage_version not in crd.served_versions:
        return []
    query = listing(snapshot, resource, snapshot.options.namespace)
    objects = snapshot.objects(replace(query, optional="old versions in managedFields"))
    used = {each.api_version for obj in objects for each in obj.metadata.managed_fields}
    versions = sorted(split_api_version(each)[1] for each in used if each)
    return [v for v in versions if v not in crd.served_versions or is_older(v, crd.storage_version)]
