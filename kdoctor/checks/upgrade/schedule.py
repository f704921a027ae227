"""When a piece of work is due."""

from kdoctor.model.findings import Due
from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot


def due(snapshot: Snapshot, minor: int) -> tuple[Due]:
    """Before that minor version. What is overdue comes before the upgrade's first step."""
    first = (minor_of(snapshot.cluster.version) or 0) + 1
    return (Due(min(max(minor, first), snapshot.options.change.target_minor or minor)),)
