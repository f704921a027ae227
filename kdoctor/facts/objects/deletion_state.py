"""Whether an object is being deleted, by itself or along with its namespace or CRD."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from kdoctor.model.findings import Severity
from kdoctor.model.refs import ObjectRef, minor_of
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration
from kdoctor.resources.crds import CRDS, Crd
from kdoctor.resources.namespaces import NAMESPACES, Namespace, is_terminating
from kdoctor.resources.sweep import by_resource

DELETION_INPUTS = (NAMESPACES, CRDS)
_PODS_FIRST_SINCE = 33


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


_ByName = dict[str | None, Deletion | None]


def own_deletion(
    snapshot: Snapshot, meta: Metadata, along_with: ObjectRef | None = None
) -> Deletion | None:
    if meta.deletion_timestamp:
        age = snapshot.age(meta.deletion_timestamp)
        # A pod's timestamp lies in the future until its grace period ends.
        overdue = age >= snapshot.options.stuck_after and not in_grace(snapshot, meta)
        return Deletion(meta.deletion_timestamp, age, overdue, along_with=along_with)
    subject = snapshot.options.inquiry.subject
    if subject and meta.uid and subject.uid == meta.uid:
        return Deletion(snapshot.now, timedelta(), False, supposed=True, along_with=along_with)
    return None


def deletion_of(snapshot: Snapshot, entry: Entry) -> Deletion | None:
    if deletion := own_deletion(snapshot, entry.metadata):
        return deletion
    namespaces, crds = _containers_going(snapshot)
    with_namespace = namespaces.get(entry.metadata.namespace)
    with_crd = crds.get(entry.resource.name)
    if not with_namespace or waits_for_pods(snapshot, entry):
        return with_crd
    return with_crd if with_crd and with_crd.since < with_namespace.since else with_namespace


def waits_for_pods(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether the object's namespace is being emptied, and has not got past its pods."""
    if entry.resource.name == "pods" or entry.metadata.deletion_timestamp:
        return False
    return entry.metadata.namespace in _held_by_pods(snapshot)


@derived
def _held_by_pods(snapshot: Snapshot) -> set[str | None]:
    if (minor_of(snapshot.cluster.version) or 0) < _PODS_FIRST_SINCE:
        return set()
    homes = {pod.metadata.namespace for pod in by_resource(snapshot).get("pods", ())}
    return {home for home in homes if is_terminating(snapshot, home)}


@derived
def _containers_going(snapshot: Snapshot) -> tuple[_ByName, _ByName]:
    def going(containers: Iterable[Namespace | Crd]) -> _ByName:
        return {
            each.name: own_deletion(snapshot, each.metadata, each.object) for each in containers
        }

    # Once the controller has let go of a namespace, it deletes nothing more in it.
    namespaces = (each for each in snapshot.objects(NAMESPACES) if not each.emptied)
    return going(namespaces), going(snapshot.objects(CRDS))


def in_grace(snapshot: Snapshot, meta: Metadata) -> bool:
    # Both clocks are cut to whole seconds, and ours was read first.
    slack = timedelta(seconds=2)
    return meta.deletion_timestamp is not None and meta.deletion_timestamp > snapshot.now + slack
