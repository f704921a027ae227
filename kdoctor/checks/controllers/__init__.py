"""Operators that do not work."""

from kdoctor.checks.controllers import failing, subject
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, for_each

_PARTS = (failing,)
CODES = {code: each for part in (*_PARTS, subject) for code, each in part.CODES.items()}


def run(snapshot: Snapshot) -> list[Result]:
    parts = for_each(lambda part: part.findings(snapshot), _PARTS)
    return subject.with_readiness(snapshot, (each for found in parts for each in found))


CHECK = Check(
    name="controllers",
    summary="Operators that crash, keep restarting, cannot start, or lack a right or a CRD.",
    codes=CODES,
    run=run,
    explains=lambda _: CODES,
    reads_ahead=subject.read_ahead,
)
