"""Operators that do not work, and the causes that keep all pods from starting."""

from kdoctor.checks.controllers import blocked, failing, gitops, subject, upgrades
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, for_each

_PARTS = (failing, gitops, upgrades)
CODES = {code: each for part in (*_PARTS, subject, blocked) for code, each in part.CODES.items()}


def run(snapshot: Snapshot) -> list[Result]:
    readers = (*(part.findings for part in _PARTS), blocked.read_ahead)
    parts = for_each(lambda read: read(snapshot), readers)
    results = subject.with_readiness(snapshot, (each for found in parts for each in found))
    return blocked.with_blockages(snapshot, results)


CHECK = Check(
    name="controllers",
    summary="Operators that crash, keep restarting, cannot start, or lack a right or a CRD; "
    "failures that GitOps tools report; Helm upgrades whose new pods fail; and what keeps all "
    "pods from starting.",
    codes=CODES,
    run=run,
    instead_of_fix="Run `kdoctor check controllers`, which says what to do by hand.",
    explains=lambda _: CODES,
)
