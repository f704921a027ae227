"""What `why` may say of finalizers when it has found no cause."""

from collections.abc import Iterator, Sequence

from kdoctor.model.findings import Finding, Untested
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.subject import subject_entry


def ruled_out(snapshot: Snapshot, said: Sequence[Finding | Untested]) -> Iterator[str]:
    verdicts = {each.details["controller"] for each in said if isinstance(each, Finding)}
    if subject_entry(snapshot) and verdicts <= {"running"}:
        yield "finalizers whose controller is missing" if verdicts else "finalizers"
