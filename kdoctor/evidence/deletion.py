"""Whether an object is being deleted, by itself or along with its namespace or CRD."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from kdoctor.evidence.crds import CRDS, Crd, crds_by_name
from kdoctor.evidence.namespaces import NAMESPACES, Namespace, namespaces_by_name
from kdoctor.model.findings import Severity
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import show_duration

DELETION_INPUTS = (NAMESPACES, CRDS)


@dataclass(frozen=True)
class Deletion:
    since: datetime
    age: timedelta
    overdue: bool
    supposed: bool = False  # `why` asks what would happen
    along_with: ObjectRef | None = None  # the object has no deletionTimestamp of its own yet

    @property
    def severity(self) -> Severity:
        """For a deletion with no known cause."""
        return "error" if self.overdue else "info"

    @property
    def state(self) -> str:
        """Completes "Widget shop/a ..."."""
        if self.supposed:
            return "would be deleted"
        if self.along_with:
            return f"is due for deletion with {self.along_with}"
        return f"has been terminating for {show_duration(self.age)}"

    def held(self, by: str) -> str:
        return f"would be held by {by}" if self.supposed else f"{self.state}, held by {by}"


def own_deletion(
    snapshot: Snapshot, meta: Metadata, along_with: ObjectRef | None = None
) -> Deletion | None:
    if meta.deletion_timestamp:
        age = snapshot.age(meta.deletion_timestamp)
        # A pod's timestamp lies in the future until its grace period ends.
        overdue = age >= snapshot.options.stuck_after and not in_grace(snapshot, meta)
        return Deletion(meta.deletion_timestamp, age, overdue, along_with=along_with)
    subject = snapshot.options.subject
    if subject and meta.uid and subject.uid == meta.uid:
        return Deletion(snapshot.now, timedelta(), False, supposed=True, along_with=along_with)
    return None


def deletion_of(snapshot: Snapshot, entry: Entry) -> Deletion | None:
    if deletion := own_deletion(snapshot, entry.metadata):
        return deletion
    namespace = namespaces_by_name(snapshot).get(entry.metadata.namespace)
    # Once the controller has let go of a namespace, it deletes nothing more in it.
    containers: list[Namespace | Crd] = [namespace] if namespace and not namespace.emptied else []
    if crd := crds_by_name(snapshot).get(entry.resource.name):
        containers.append(crd)
    found = [
        deletion
        for container in containers
        if (deletion := own_deletion(snapshot, container.metadata, container.object))
    ]
    return min(found, key=lambda deletion: deletion.since, default=None)


def in_grace(snapshot: Snapshot, meta: Metadata) -> bool:
    # Both clocks are cut to whole seconds, and ours was read first.
    slack = timedelta(seconds=2)
    return meta.deletion_timestamp is not None and meta.deletion_timestamp > snapshot.now + slack
