"""CRDs whose objects may still be stored in an old version."""

from collections.abc import Iterator

from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations import MigrateStorage
from kdoctor.resources.crds import CONVERSION, CRDS

CODES = {
    "stale-stored-versions": Code(
        "status.storedVersions lists a version other than the storage version. A later CRD that "
        "drops that version is rejected.",
        "Send every object an empty patch, and only then trim status.storedVersions.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for crd in snapshot.objects(CRDS):
        stale = [each for each in crd.status.stored_versions if each != crd.storage_version]
        if stale and not crd.terminating:
            move = MigrateStorage(crd.object, crd.storage_version, crd.metadata.resource_version)
            fix = Fix(safety="routine", operation=move, needs=(Blocker(crd.object, CONVERSION),))
            yield Finding(
                code="stale-stored-versions",
                severity="info",
                object=crd.object,
                message=f"{crd.object} may still have objects stored as {some(stale)}.",
                evidence=(f"its storage version is {crd.storage_version}",),
                fix=fix if crd.served_versions else None,
            )
