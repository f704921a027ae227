"""Sets of objects, and the tools that manage them. Each tool has a file, and is listed here."""

from collections.abc import Callable

from kdoctor.analysis.installations import helm
from kdoctor.analysis.installations.installation import Installation
from kdoctor.model.errors import KdoctorError
from kdoctor.model.snapshot import Snapshot

_FINDERS: dict[str, Callable[[Snapshot, str], Installation | None]] = {"helm": helm.find}


def find(snapshot: Snapshot, written: str) -> Installation | None:
    """By `KIND/NAME`, or a Helm release by `NAME`. None if it may be among what is unread."""
    kind, _, name = written.rpartition("/")
    if not (name and (finder := _FINDERS.get(kind or "helm"))):
        forms = " or ".join(f"{each}/NAME" for each in _FINDERS)
        raise KdoctorError(f"{written!r} is not NAME or {forms}; give its namespace with -n.")
    return finder(snapshot, name)
